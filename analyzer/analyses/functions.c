#include "analyses/functions.h"

#include "base/containers.h"
#include "frames/names.h"

enum { SUGGESTIONS = 5 };

struct candidate {
    const char *name;
    unsigned distance;
};

static int compare_candidates(gconstpointer left, gconstpointer right) {
    const struct candidate *a = left, *b = right;
    return a->distance != b->distance ? (int)a->distance - (int)b->distance
                                      : strcmp(a->name, b->name);
}

static void add_functions_on_stacks(GHashTable *names, const GArray *paths) {
    for (guint i = 1; i < paths->len; i++)
        if (path_at(paths, i)->frame->function)
            g_hash_table_add(names, (gpointer)path_at(paths, i)->frame->function);
}

static void add_matches(GPtrArray *matches, GHashTable *names, const char *wanted) {
    g_autofree const char **all = (const char **)g_hash_table_get_keys_as_array(names, NULL);
    for (const char **name = all; *name; name++)
        if (name_matches(*name, wanted))
            g_ptr_array_add(matches, (gpointer)*name);
}

char *functions_near(GHashTable *known, GHashTable *on_stacks, const char *wanted) {
    g_autoptr(GArray) near = g_array_new(false, false, sizeof(struct candidate));
    g_autofree const char **all = (const char **)g_hash_table_get_keys_as_array(known, NULL);
    unsigned farthest = (unsigned)strlen(wanted) / 3 + 1;
    for (const char **name = all; *name; name++) {
        bool allocated = g_hash_table_contains(on_stacks, *name);
        struct candidate candidate = {name_shorten(*name), name_distance(*name, wanted)};
        if (allocated && strstr(candidate.name, wanted))
            candidate.distance = MIN(candidate.distance, farthest);
        if (candidate.distance > farthest)
            continue;
        candidate.distance += allocated ? 0 : farthest;
        g_array_append_val(near, candidate);
    }
    g_array_sort(near, compare_candidates);
    g_autoptr(GString) list = g_string_new("");
    const struct candidate *best = (const void *)near->data;
    for (guint i = 0; i < MIN(near->len, SUGGESTIONS); i++)
        if (i == 0 || best[i].name != best[i - 1].name)
            g_string_append_printf(list, "%s%s", i ? ", " : "Near matches: ", best[i].name);
    return list->len ? g_strdup(list->str) : NULL;
}

GPtrArray *functions_find(const struct profile *profile, const char *wanted, GError **error) {
    g_autoptr(GPtrArray) matches = g_ptr_array_new();
    g_autoptr(GHashTable) on_stacks = g_hash_table_new(NULL, NULL);
    add_functions_on_stacks(on_stacks, profile->paths);
    add_matches(matches, on_stacks, wanted);
    if (matches->len == 0) {
        g_autoptr(GHashTable) known = symbolizer_list_functions(profile->symbolizer);
        add_matches(matches, known, wanted);
        add_functions_on_stacks(known, profile->paths);
        if (matches->len == 0) {
            g_autofree char *near = functions_near(known, on_stacks, wanted);
            g_set_error(error, ALLOCTRACE_ERROR, 0, "the trace knows no function '%s'. %s.", wanted,
                        near ? near : "List them with: alloctrace report TRACE --by function");
            return NULL;
        }
    }
    g_ptr_array_sort(matches, compare_texts);
    return g_steal_pointer(&matches);
}

bool functions_focus(struct profile *profile, const char *wanted, GError **error) {
    g_autoptr(GPtrArray) functions = functions_find(profile, wanted, error);
    if (!functions)
        return false;
    g_autofree bool *is_under = g_new0(bool, profile->paths->len);
    for (guint i = 1; i < profile->paths->len; i++) {
        const struct path *path = path_at(profile->paths, i);
        is_under[i] =
            is_under[path->parent] || g_ptr_array_find(functions, path->frame->function, NULL);
    }
    profile_keep_paths(profile, is_under);
    return true;
}
