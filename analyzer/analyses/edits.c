#include "analyses/edits.h"

#include "base/intern.h"
#include "profile/explain.h"
#include "profile/source_text.h"

/* Edits follow one another from the start of a remedy, joined by "and" or the like. A condition may
 * come after them, but no further step. */
#define EDIT_PATTERN                                                                               \
    "\\G(?:^|[,;]?(?: and| then)* )replace `(.+?)` with `(.*?)` \\(([^`]+?):(\\d+)\\)"
#define FURTHER_STEP_PATTERN "^(?:[,;.]? (?:and|then|after|once|with)\\b|;(?! or))"

enum { GROUP_OLD = 1, GROUP_NEW, GROUP_FILE, GROUP_LINE };

static bool is_in_file_named(const struct frame *frame, const char *name) {
    const char *slash = frame->file ? strrchr(frame->file, '/') : NULL;
    return g_strcmp0(slash ? slash + 1 : frame->file, name) == 0;
}

/* An edit names its file without the folder. Returns a frame in that file: `near` if it is in one
 * of that name, or else NULL unless just one file of the user's has the name. */
static const struct frame *find_file(const GArray *paths, const struct frame *near,
                                     const char *name) {
    if (is_in_file_named(near, name))
        return near;
    const struct frame *found = NULL;
    for (guint i = 1; i < paths->len; i++) {
        const struct path *path = path_at(paths, i);
        if (path->own != i || !is_in_file_named(path->frame, name))
            continue;
        if (found && found->file != path->frame->file)
            return NULL;
        found = path->frame;
    }
    return found;
}

static bool is_unchanged(const struct profile *profile, const struct query *query,
                         const struct frame *frame) {
    struct source source = source_read(profile, query, frame->file, frame->version);
    g_autofree char *text = source.text;
    return text && !source.has_changed && !source.is_earlier && !source_typed(profile, frame->file);
}

static bool overlaps(const GArray *edits, const struct edit *edit) {
    size_t start = strlen(edit->before);
    for (guint i = 0; i < edits->len; i++) {
        const struct edit *other = &g_array_index(edits, struct edit, i);
        if (other->file == edit->file && other->line == edit->line &&
            strlen(other->before) < start + strlen(edit->old) &&
            start < strlen(other->before) + strlen(other->old))
            return true;
    }
    return false;
}

static bool add_edit(GArray *edits, const struct profile *profile, const struct query *query,
                     const struct frame *near, const GMatchInfo *match) {
    g_auto(GStrv) groups = g_match_info_fetch_all(match);
    const struct frame *in_file = find_file(profile->paths, near, groups[GROUP_FILE]);
    if (!in_file || !is_unchanged(profile, query, in_file))
        return false;
    struct frame place = *in_file;
    place.line = (uint32_t)g_ascii_strtoull(groups[GROUP_LINE], NULL, 10);
    const char *text = profile_line_text(profile, &place);
    const char *found = text ? strstr(text, groups[GROUP_OLD]) : NULL;
    if (!found || strstr(found + 1, groups[GROUP_OLD]))
        return false;
    struct edit edit = {place.file, place.line, intern_printf("%.*s", (int)(found - text), text),
                        intern(groups[GROUP_OLD]), intern(groups[GROUP_NEW])};
    if (overlaps(edits, &edit))
        return false;
    g_array_append_val(edits, edit);
    return true;
}

GArray *edits_of_remedy(const struct profile *profile, const struct query *query,
                        const struct frame *frame, const char *remedy) {
    GArray *edits = g_array_new(false, false, sizeof(struct edit));
    g_autoptr(GRegex) pattern = g_regex_new(EDIT_PATTERN, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;
    for (g_regex_match(pattern, remedy, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        if (!add_edit(edits, profile, query, frame, match))
            return g_array_set_size(edits, 0);
        g_match_info_fetch_pos(match, 0, NULL, &end);
    }
    bool needs_more = g_regex_match_simple(FURTHER_STEP_PATTERN, remedy + end, G_REGEX_RAW, 0);
    return needs_more ? g_array_set_size(edits, 0) : edits;
}
