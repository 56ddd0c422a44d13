#include "profile/suppressions.h"

static GRegex *compile(const char *pattern) {
    bool has_start = pattern[0] == '^', has_end = g_str_has_suffix(pattern, "$");
    g_autofree char *middle = g_strndup(pattern + has_start, strlen(pattern) - has_start - has_end);
    g_autofree char *escaped = g_regex_escape_string(middle, -1);
    g_autoptr(GString) regex = g_string_new(escaped);
    g_string_replace(regex, "\\*", ".*", 0);
    g_string_append(g_string_prepend(regex, has_start ? "^" : ""), has_end ? "$" : "");
    return g_regex_new(regex->str, G_REGEX_RAW, 0, NULL);
}

/* Windows saves text as UTF-16 too. */
static char *decode(const char *bytes, size_t size) {
    bool is_wide =
        size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
    if (is_wide)
        return g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, NULL, NULL);
    size_t mark = size >= 3 && memcmp(bytes, "\uFEFF", 3) == 0 ? 3 : 0;
    return memchr(bytes, 0, size) ? NULL : g_utf8_make_valid(bytes + mark, (gssize)(size - mark));
}

bool suppressions_parse(const char *name, const char *bytes, size_t size, GPtrArray *patterns,
                        GError **error) {
    g_autofree char *decoded = decode(bytes, size);
    if (!decoded)
        return FAIL(error,
                    "--suppressions: %s is not text. It should have a leak:PATTERN on each line.",
                    name);
    g_autoptr(GString) text = g_string_new(decoded);
    g_string_replace(text, "\r\n", "\n", 0);
    g_string_replace(text, "\u00A0", " ", 0);
    g_auto(GStrv) lines = g_strsplit_set(text->str, "\r\n", -1);
    for (int i = 0; lines[i]; i++) {
        char *line = g_strstrip(lines[i]);
        if (!*line || *line == '#')
            continue;
        const char *pattern =
            g_str_has_prefix(line, "leak:") ? g_strchug(line + strlen("leak:")) : "";
        GRegex *regex = *pattern ? compile(pattern) : NULL;
        if (!regex)
            return FAIL(
                error,
                "%s:%d: '%.60s' is no suppression. Write leak:PATTERN, or begin a comment with #.",
                name, i + 1, line);
        g_ptr_array_add(patterns, regex);
    }
    return true;
}

GPtrArray *suppressions_read(char *const *paths, GError **error) {
    g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    for (; *paths; paths++) {
        g_autofree char *bytes = NULL;
        size_t size;
        if (!g_file_get_contents(*paths, &bytes, &size, error)) {
            g_prefix_error(error, "--suppressions: ");
            return NULL;
        }
        if (!suppressions_parse(*paths, bytes, size, patterns, error))
            return NULL;
    }
    return g_steal_pointer(&patterns);
}

static bool suppresses(const GPtrArray *patterns, const struct frame *frame) {
    const char *const texts[] = {frame->function, frame->name, frame->file, frame->module};
    for (guint i = 0; i < patterns->len; i++)
        for (size_t n = 0; n < G_N_ELEMENTS(texts); n++)
            if (texts[n] && g_regex_match(patterns->pdata[i], texts[n], 0, NULL))
                return true;
    return false;
}

void suppressions_apply(struct profile *profile, const GPtrArray *patterns) {
    g_autoptr(GHashTable) answers = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->entries->len; i++) {
        struct entry *entry = &g_array_index(profile->entries, struct entry, i);
        for (uint32_t at = entry->path; at && entry->counts.leaked_bytes;
             at = path_at(profile->paths, at)->parent) {
            gpointer key = (gpointer)path_at(profile->paths, at)->frame->function_key, answer;
            if (!g_hash_table_lookup_extended(answers, key, NULL, &answer))
                g_hash_table_insert(answers, key,
                                    answer = GINT_TO_POINTER(suppresses(patterns, key)));
            if (answer) {
                entry->counts.suppressed_bytes = entry->counts.leaked_bytes;
                entry->counts.leaked_bytes = 0;
            }
        }
    }
}
