#include "analyses/definitions.h"

#include "analyses/qualified.h"
#include "base/numbers.h"
#include "frames/names.h"
#include "profile/source_text.h"
#include "runtimes/runtimes.h"

static GPtrArray *find_all(const struct profile *profile, const char *function) {
    GPtrArray *found = g_ptr_array_new();
    const char *dot = strrchr(function, '.');
    g_autoptr(GRegex) pattern =
        profile->typed->len ? runtimes_definition_of(dot ? dot + 1 : function) : NULL;
    for (guint i = 0; pattern && i < profile->typed->len; i++) {
        struct typed_source *source = &g_array_index(profile->typed, struct typed_source, i);
        g_autofree char *text = g_utf8_make_valid(source->text, -1);
        if (!source->is_hidden && g_regex_match(pattern, text, 0, NULL))
            g_ptr_array_add(found, source);
    }
    return found;
}

/* Returns the typed source of the bucket's innermost frame in that function, or NULL. */
static const struct typed_source *
definition_under(const struct profile *profile, const struct bucket *bucket, const char *function) {
    for (uint32_t at = bucket->path; at; at = path_at(profile->paths, at)->parent) {
        const struct frame *frame = path_at(profile->paths, at)->frame;
        if (frame->function && frame->file && name_matches(frame->function, function))
            return source_typed(profile, frame->file);
    }
    return NULL;
}

static void drop_hidden(struct profile *profile, const char *function) {
    struct bucket *buckets = (struct bucket *)profile->buckets->data;
    guint remaining = 0;
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct typed_source *source = definition_under(profile, &buckets[i], function);
        if (!source || !source->is_hidden)
            buckets[remaining++] = buckets[i];
    }
    g_array_set_size(profile->buckets, remaining);
}

static bool show_those_that_ran(struct profile *profile, const char *function) {
    bool any = false;
    for (guint i = 0; i < profile->buckets->len; i++) {
        struct typed_source *source = (struct typed_source *)definition_under(
            profile, &g_array_index(profile->buckets, struct bucket, i), function);
        any |= source != NULL;
        if (source)
            source->is_hidden = false;
    }
    return any;
}

bool definitions_choose(struct profile *profile, const struct query *query, char *subject,
                        GError **error) {
    char *mark = profile->typed->len ? strrchr(subject, '@') : NULL;
    guint64 number = 0;
    bool wants_all = mark && strcmp(mark, "@all") == 0;
    if (mark && (wants_all || strcmp(mark, "@last") == 0 ||
                 g_ascii_string_to_unsigned(mark + 1, 10, 1, G_MAXUINT, &number, NULL)))
        *mark = '\0';
    qualified_choose(profile, subject);
    g_autoptr(GPtrArray) all = find_all(profile, subject);
    if (number > all->len)
        return FAIL(error, "%s has only %u definition%s that were typed. They count from 1.",
                    subject, all->len, plural(all->len));
    if (all->len == 0 || wants_all)
        return true;
    for (guint i = 0; i < all->len; i++)
        ((struct typed_source *)all->pdata[i])->is_hidden = true;
    if (number || !query->filter.region_entry || !show_those_that_ran(profile, subject)) {
        number = number ? number : all->len;
        struct typed_source *chosen = all->pdata[number - 1];
        chosen->is_hidden = false;
        profile->definition = chosen;
        if (all->len > 1 && !query->show.is_inline)
            profile_note(profile,
                         "This is definition %u of %u, in %s. For others, say %s@1 or %s@all.",
                         (guint)number, all->len, chosen->label, subject, subject);
    }
    drop_hidden(profile, subject);
    return true;
}

bool definitions_hide(const struct profile *profile, const char *file) {
    const struct typed_source *source = profile ? source_typed(profile, file) : NULL;
    return source && source->is_hidden;
}
