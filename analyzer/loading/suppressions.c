#include "loading/suppressions.h"

#include "base/patterns.h"
#include "base/texts.h"
#include "loading/valgrind.h"

/* Exactly one of the first three members is set. */
struct suppression {
    GRegex *pattern;
    GPtrArray *frames; /* the lines of a valgrind suppression */
    char *warning;
    bool spares_lost; /* its match-leak-kinds names neither definite nor indirect leaks */
};

struct parser {
    const char *name;
    GPtrArray *list;
    char **lines;
    int at;
    unsigned problems;
};

enum { MOST_WARNINGS = 10 };

static void suppression_free(gpointer pointer) {
    struct suppression *suppression = pointer;
    g_clear_pointer(&suppression->pattern, g_regex_unref);
    g_clear_pointer(&suppression->frames, g_ptr_array_unref);
    g_free(suppression->warning);
    g_free(suppression);
}

GPtrArray *suppressions_new(void) { return g_ptr_array_new_with_free_func(suppression_free); }

static void add(struct parser *parser, struct suppression suppression) {
    g_ptr_array_add(parser->list, g_memdup2(&suppression, sizeof suppression));
}

static void warn(struct parser *parser, int index, const char *problem) {
    g_autofree char *start =
        g_utf8_substring(parser->lines[index], 0, MIN(g_utf8_strlen(parser->lines[index], -1), 60));
    if (++parser->problems <= MOST_WARNINGS)
        add(parser, (struct suppression){.warning = g_strdup_printf("%s:%d: '%s' %s", parser->name,
                                                                    index + 1, start, problem)});
}

static GRegex *compile(const char *pattern) {
    bool has_start = pattern[0] == '^', has_end = g_str_has_suffix(pattern, "$");
    g_autofree char *middle = g_strndup(pattern + has_start, strlen(pattern) - has_start - has_end);
    g_autofree char *escaped = g_regex_escape_string(middle, -1);
    g_autoptr(GString) regex = g_string_new(escaped);
    g_string_replace(regex, "\\*", ".*", 0);
    g_string_append(g_string_prepend(regex, has_start ? "^" : ""), has_end ? "$" : "");
    return g_regex_new(regex->str, G_REGEX_RAW, 0, NULL);
}

/* Returns the file's text as UTF-8, or NULL if it is not text. Windows may have saved it as
 * UTF-16. */
static char *decode(const char *bytes, size_t size) {
    if (text_is_utf16(bytes, size))
        return g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, NULL, NULL);
    size_t mark = size >= 3 && memcmp(bytes, "\uFEFF", 3) == 0 ? 3 : 0;
    return memchr(bytes, 0, size) ? NULL : g_utf8_make_valid(bytes + mark, (gssize)(size - mark));
}

static void read_pattern(struct parser *parser, char *line) {
    g_autofree char *pattern =
        g_strdup(g_str_has_prefix(line, "leak:") ? line + strlen("leak:") : "");
    GRegex *regex = *g_strchug(pattern) ? compile(pattern) : NULL;
    if (regex)
        add(parser, (struct suppression){regex});
    else
        warn(parser, parser->at,
             "is no suppression, and is ignored. Write leak:PATTERN, or begin a comment with #.");
}

/* Moves to the next line that is neither empty nor a comment. Returns NULL at the end. */
static char *next_line(struct parser *parser) {
    while (parser->lines[parser->at + 1]) {
        char *line = g_strstrip(parser->lines[++parser->at]);
        if (*line && *line != '#')
            return line;
    }
    return NULL;
}

/* A valgrind suppression has a name, a kind and frames. If it has a bad line it is ignored whole,
 * since the remaining frames would suppress more than was meant. */
static void read_valgrind_suppression(struct parser *parser) {
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(g_free);
    int opening = parser->at;
    unsigned earlier_problems = parser->problems;
    bool is_leak = false, spares_lost = false;
    const char *line;
    for (int n = 0; (line = next_line(parser)) && !patterns_match("{|}", line); n++) {
        if (n > 0 && g_str_has_prefix(line, "leak:"))
            break;
        if (n == 1)
            is_leak = patterns_match("*Memcheck*:Leak", line);
        if (n == 1 && (!strchr(line, ':') || valgrind_is_frame(line)))
            warn(parser, parser->at,
                 "is no kind of error, so its entry is ignored. Put a name and then Memcheck:Leak "
                 "after the {.");
        else if (is_leak && valgrind_is_frame(line))
            g_ptr_array_add(frames, g_strdup(line));
        else if (n > 1 && g_str_has_prefix(line, "match-leak-kinds:"))
            spares_lost = !patterns_match("*definite*|*indirect*|*all*", line);
        else if (is_leak && n > 1)
            warn(parser, parser->at,
                 "is no frame, so its entry is ignored. Write fun:, obj:, src: or three dots.");
    }
    if (g_strcmp0(line, "}") != 0) {
        warn(parser, opening, "is never closed, so its entry is ignored. Add a line with }.");
        parser->at -= line != NULL;
    } else if (is_leak && parser->problems == earlier_problems && !frames->len) {
        warn(parser, opening, "begins an entry with no frames, which is ignored. Add a fun: line.");
    } else if (is_leak && parser->problems == earlier_problems) {
        add(parser,
            (struct suppression){.frames = g_steal_pointer(&frames), .spares_lost = spares_lost});
    }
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
    struct parser parser = {name, patterns, lines, -1};
    for (char *line; (line = next_line(&parser));) {
        if (strcmp(line, "{") == 0)
            read_valgrind_suppression(&parser);
        else if (!patterns_match("==*==*", line)) /* valgrind's log, around --gen-suppressions */
            read_pattern(&parser, line);
    }
    if (parser.problems > MOST_WARNINGS)
        add(&parser, (struct suppression){.warning = g_strdup_printf(
                                              "%s has %u more bad lines, which are ignored too.",
                                              name, parser.problems - MOST_WARNINGS)});
    return true;
}

GPtrArray *suppressions_read(char *const *paths, GError **error) {
    g_autoptr(GPtrArray) patterns = suppressions_new();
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
    for (guint i = 0; i < patterns->len; i++) {
        const GRegex *pattern = ((const struct suppression *)patterns->pdata[i])->pattern;
        for (size_t n = 0; pattern && n < G_N_ELEMENTS(texts); n++)
            if (texts[n] && g_regex_match(pattern, texts[n], 0, NULL))
                return true;
    }
    return false;
}

enum excuse suppressions_match(const GArray *paths, uint32_t path, const GPtrArray *patterns,
                               GHashTable *answers) {
    for (uint32_t at = path; at; at = path_at(paths, at)->parent) {
        gpointer key = (gpointer)path_at(paths, at)->frame->function_key, answer;
        if (!g_hash_table_lookup_extended(answers, key, NULL, &answer))
            g_hash_table_insert(answers, key, answer = GINT_TO_POINTER(suppresses(patterns, key)));
        if (answer)
            return EXCUSES_ALL;
    }
    enum excuse excuse = EXCUSES_NOTHING;
    for (guint i = 0; i < patterns->len && excuse != EXCUSES_ALL; i++) {
        const struct suppression *entry = patterns->pdata[i];
        if (entry->frames && valgrind_matches(entry->frames, paths, path))
            excuse = entry->spares_lost ? EXCUSES_ALL_BUT_LOST : EXCUSES_ALL;
    }
    return excuse;
}

static void excuse_leaks(struct counts *counts, enum excuse excuse) {
    if (excuse == EXCUSES_ALL) {
        counts->suppressed_bytes = counts_excuse_leaks(counts);
    } else if (excuse == EXCUSES_ALL_BUT_LOST) {
        counts->suppressed_bytes = counts->leaked_bytes - counts->lost_bytes;
        counts->leaked_bytes = counts->lost_bytes;
        counts->live_blocks = counts->lost_blocks;
        counts->possibly_lost_bytes = 0;
    }
}

void suppressions_apply(struct profile *profile, const GPtrArray *patterns) {
    for (guint i = 0; i < patterns->len; i++) {
        const char *warning = ((const struct suppression *)patterns->pdata[i])->warning;
        if (warning)
            profile_note(profile, "%s", warning);
    }
    g_autoptr(GHashTable) answers = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->buckets->len; i++) {
        struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        if (bucket->counts.leaked_bytes)
            excuse_leaks(&bucket->counts,
                         suppressions_match(profile->paths, bucket->path, patterns, answers));
    }
}
