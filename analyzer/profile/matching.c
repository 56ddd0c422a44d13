#include "profile/matching.h"

#include "base/patterns.h"
#include "frames/names.h"
#include "runtimes/runtimes.h"

static bool text_matches(const GRegex *pattern, const char *text) {
    if (!text)
        return false;
    g_autofree char *mended = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    return g_regex_match(pattern, mended ? mended : text, 0, NULL);
}

bool function_matches(const GRegex *pattern, const struct frame *frame) {
    return text_matches(pattern, frame->function) ||
           (frame->name != frame->function && text_matches(pattern, frame->name));
}

static bool place_matches(const GRegex *pattern, const struct frame *frame) {
    /* A Julia package's cache may be named after it, but holds Base's code too. */
    bool is_cache = frame->file && patterns_match("*/compiled/v1.*", frame->module);
    const char *places[] = {frame->file, is_cache ? NULL : frame->module,
                            runtimes_package_of(frame->file)};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        const char *slash = places[i] ? strrchr(places[i], '/') : NULL;
        bool whole = !slash || strchr(g_regex_get_pattern(pattern), '/');
        if (text_matches(pattern, whole ? places[i] : slash + 1))
            return true;
    }
    return false;
}

bool frame_matches(const GRegex *pattern, const struct frame *frame) {
    return function_matches(pattern, frame) || place_matches(pattern, frame);
}

static bool mark_matches(const GArray *paths, const GRegex *pattern,
                         bool (*matches)(const GRegex *, const struct frame *), bool *marks) {
    g_autoptr(GHashTable) answers = g_hash_table_new(NULL, NULL);
    bool any = false;
    for (guint i = 1; i < paths->len; i++) {
        const struct path *path = path_at(paths, i);
        gpointer key = (gpointer)path->frame->function_key, answer;
        if (!g_hash_table_lookup_extended(answers, key, NULL, &answer)) {
            answer = GINT_TO_POINTER(matches(pattern, path->frame));
            g_hash_table_insert(answers, key, answer);
        }
        marks[i] = marks[path->parent] || answer;
        any |= marks[i];
    }
    return any;
}

bool *paths_matching(const GArray *paths, const GRegex *pattern) {
    bool *marks = g_new0(bool, paths->len);
    if (g_str_has_prefix(g_regex_get_pattern(pattern), "(?#list)"))
        mark_matches(paths, pattern, frame_matches, marks);
    else if (!mark_matches(paths, pattern, function_matches, marks))
        mark_matches(paths, pattern, place_matches, marks);
    return marks;
}

bool pattern_names_something(const struct profile *profile, const GRegex *pattern) {
    g_autofree bool *marks = paths_matching(profile->paths, pattern);
    if (memchr(marks, true, profile->paths->len))
        return true;
    g_autoptr(GHashTable) known = symbolizer_list_functions(profile->symbolizer);
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(known, NULL);
    for (const char **name = names; *name; name++)
        if (text_matches(pattern, *name) || text_matches(pattern, name_shorten(*name)))
            return true;
    return false;
}
