#include "analyses/changes.h"

#include "base/intern.h"
#include "frames/names.h"
#include "profile/explain.h"
#include "runtimes/runtimes.h"

const char *changes_name(const struct frame *frame) {
    if (!frame->function)
        return intern(frame->module && strchr(frame->module, '/') ? strrchr(frame->module, '/') + 1
                                                                  : "?");
    bool is_numbered = frame->traits & FRAME_MACHINERY ||
                       (!frame->file && g_strcmp0(frame->module, JIT_MODULE) == 0);
    return name_without_numbers(frame->function, is_numbered);
}

/* Returns a key made of everything that the row is grouped by, except its line. Threads and
 * processes go by their names, since their ids differ in each run. */
static char *key_of(const struct profile *profile, unsigned keys, const struct row *row) {
    const GArray *paths = profile->paths;
    const struct bucket *bucket = row->leader;
    const struct frame *frame = path_charged_frame(paths, bucket->path);
    const char *module =
        keys & BY_MODULE && frame && frame->module ? strrchr(frame->module, '/') : NULL;
    GString *key = g_string_new("");
    g_string_printf(
        key, "%p %p %p %p %p %u %" G_GUINT64_FORMAT,
        keys & (BY_LINE | BY_FUNCTION) && frame ? changes_name(frame) : NULL,
        keys & BY_TYPE ? name_without_numbers(bucket->type ? bucket->type : bucket->heap, false)
                       : NULL,
        intern(module), bucket->region,
        keys & BY_THREAD    ? bucket->thread.name
        : keys & BY_PROCESS ? bucket->process->program
                            : NULL,
        keys & BY_PROCESS ? bucket->process->rank : 0, keys & BY_SIZE ? bucket->size : 0);
    const struct cause *cause = keys & BY_CAUSE ? bucket_cause(profile, bucket) : NULL;
    g_string_append_printf(key, " %p", cause ? cause->name : NULL);
    for (uint32_t at = keys & BY_STACK ? bucket->path : 0; at; at = path_at(paths, at)->parent)
        g_string_append_printf(key, "%p", changes_name(path_at(paths, at)->frame));
    return g_string_free(key, false);
}

/* The rows of one key, on each side. */
struct group {
    GArray *rows[SIDES];
};

static void group_free(gpointer group) {
    for (int side = 0; side < SIDES; side++)
        g_array_unref(((struct group *)group)->rows[side]);
    g_free(group);
}

static const struct frame *charged(const struct profile *profile, const struct row *row) {
    static const struct frame none;
    const struct frame *frame = path_charged_frame(profile->paths, row->leader->path);
    return frame ? frame : &none;
}

static int compare_lines(gconstpointer a, gconstpointer b, gpointer profile) {
    return (int)charged(profile, a)->line - (int)charged(profile, b)->line;
}

static bool counts_equal(const struct counts *a, const struct counts *b, enum metric metric) {
    return counts_compare(a, b, metric) == 0;
}

static void add_change(struct comparison *comparison, struct change change) {
    /* A side that lacks the row has lost nothing there, if it has a snapshot. */
    for (int side = 0; side < SIDES; side++)
        if (!counts_any(&change.rows[side].counts))
            change.rows[side].counts.has_snapshot = comparison->profiles[side]->has_snapshot;
    if (counts_equal(&change.rows[OLD].counts, &change.rows[NEW].counts, comparison->metric))
        comparison->unchanged++;
    else
        g_array_append_val(comparison->changes, change);
}

/* An edit shifts lines, so a function's old and new lines are paired by these signs, strongest
 * first. */
enum sign { SAME_COUNTS, SAME_PLACE, SAME_ORDER, SIGNS };

static bool is_same_line(const struct comparison *comparison, const struct group *group,
                         enum sign sign, const struct row *old, const struct row *new) {
    const struct frame *before = charged(comparison->profiles[OLD], old),
                       *after = charged(comparison->profiles[NEW], new);
    return sign == SAME_COUNTS ? counts_equal(&old->counts, &new->counts, comparison->metric)
           : sign == SAME_PLACE
               ? before->line - before->function_line == after->line - after->function_line &&
                     group->rows[OLD]->len != group->rows[NEW]->len
               : group->rows[OLD]->len == group->rows[NEW]->len;
}

static void pair_lines(struct comparison *comparison, struct group *group) {
    GArray *olds = group->rows[OLD], *news = group->rows[NEW];
    for (int side = 0; side < SIDES; side++)
        g_array_sort_with_data(group->rows[side], compare_lines,
                               (gpointer)comparison->profiles[side]);
    for (enum sign sign = 0; sign < SIGNS; sign++) {
        for (guint i = 0, n = 0; i < olds->len;) {
            const struct row *old = &g_array_index(olds, struct row, i);
            for (n = 0; n < news->len && !is_same_line(comparison, group, sign, old,
                                                       &g_array_index(news, struct row, n));)
                n++;
            if (n == news->len) {
                i++;
                continue;
            }
            add_change(comparison, (struct change){{*old, g_array_index(news, struct row, n)}});
            g_array_remove_index(olds, i);
            g_array_remove_index(news, n);
        }
    }
    for (int side = 0; side < SIDES; side++) {
        for (guint i = 0; i < group->rows[side]->len; i++) {
            struct change change = {0};
            change.rows[side] = g_array_index(group->rows[side], struct row, i);
            add_change(comparison, change);
        }
    }
}

static void merge_group(struct comparison *comparison, const struct group *group) {
    struct change change = {0};
    for (int side = 0; side < SIDES; side++) {
        const struct row *rows = (const void *)group->rows[side]->data;
        for (guint i = 0; i < group->rows[side]->len; i++) {
            if (i == 0)
                change.rows[side] = rows[0];
            else
                counts_add(&change.rows[side].counts, &rows[i].counts);
        }
    }
    add_change(comparison, change);
}

static double distance(const struct change *change, enum metric metric) {
    double old = counts_get(&change->rows[OLD].counts, metric),
           new = counts_get(&change->rows[NEW].counts, metric);
    return MAX(old, new) - MIN(old, new);
}

static int compare_changes(gconstpointer a, gconstpointer b, gpointer metric) {
    const enum metric order[] = {*(const enum metric *)metric, METRIC_BYTES};
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        if (distance(a, order[i]) != distance(b, order[i]))
            return distance(a, order[i]) > distance(b, order[i]) ? -1 : 1;
    return 0;
}

static void add_own_packages(GHashTable *packages, const GArray *paths) {
    for (guint i = 1; i < paths->len; i++) {
        const struct path *path = path_at(paths, i);
        const char *package = path->own == i ? runtimes_package_of(path->frame->file) : NULL;
        if (package)
            g_hash_table_add(packages, (gpointer)package);
    }
}

static void adopt_packages(GArray *paths, GHashTable *packages) {
    for (guint i = 1; i < paths->len; i++) {
        struct path *path = &g_array_index(paths, struct path, i);
        bool is_own = path->own == i ||
                      g_hash_table_contains(packages, runtimes_package_of(path->frame->file));
        path->own = is_own ? i : path_at(paths, path->parent)->own;
    }
}

void changes_share_own_packages(struct profile *const profiles[SIDES]) {
    g_autoptr(GHashTable) packages = g_hash_table_new(NULL, NULL);
    for (int side = 0; side < SIDES; side++)
        add_own_packages(packages, profiles[side]->paths);
    for (int side = 0; side < SIDES && g_hash_table_size(packages); side++)
        adopt_packages(profiles[side]->paths, packages);
}

void comparison_init(struct comparison *comparison, const struct profile *old,
                     const struct profile *new, unsigned keys, enum metric metric) {
    *comparison = (struct comparison){
        {old, new}, keys, metric, g_array_new(false, false, sizeof(struct change))};
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);
    for (int side = 0; side < SIDES; side++) {
        g_autoptr(GArray) rows = rows_group(comparison->profiles[side], keys, metric);
        for (guint i = 0; i < rows->len; i++) {
            char *key =
                key_of(comparison->profiles[side], keys, &g_array_index(rows, struct row, i));
            struct group *group = g_hash_table_lookup(by_key, key);
            if (!group) {
                group = g_new(struct group, 1);
                for (int each = 0; each < SIDES; each++)
                    group->rows[each] = g_array_new(false, false, sizeof(struct row));
                g_ptr_array_add(groups, group);
            }
            g_hash_table_insert(by_key, key, group);
            g_array_append_vals(group->rows[side], &g_array_index(rows, struct row, i), 1);
        }
    }
    for (guint i = 0; i < groups->len; i++)
        if (keys & BY_LINE && !(keys & BY_STACK))
            pair_lines(comparison, groups->pdata[i]);
        else
            merge_group(comparison, groups->pdata[i]);
    g_array_sort_with_data(comparison->changes, compare_changes, &metric);
}

void comparison_deinit(struct comparison *comparison) { g_array_unref(comparison->changes); }

const char *change_kind(const struct change *change, enum metric metric) {
    return !change->rows[OLD].leader   ? "came"
           : !change->rows[NEW].leader ? "went"
           : counts_compare(&change->rows[NEW].counts, &change->rows[OLD].counts, metric) < 0
               ? "grew"
               : "shrank";
}
