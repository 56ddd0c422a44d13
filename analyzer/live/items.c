#include "live/items.h"

unsigned items_keys(const struct watch *watch) {
    return watch->query->show.keys ? watch->query->show.keys : BY_LINE;
}

static int compare_figures(const struct figures *a, const struct figures *b, enum figure order) {
    const enum figure turns[] = {order, FIGURE_LIVE, FIGURE_BYTES};
    for (size_t i = 0; i < G_N_ELEMENTS(turns); i++)
        if (a->values[turns[i]] != b->values[turns[i]])
            return a->values[turns[i]] > b->values[turns[i]] ? -1 : 1;
    return 0;
}

static int compare_items(gconstpointer a, gconstpointer b, gpointer order) {
    return compare_figures(&((const struct item *)a)->figures, &((const struct item *)b)->figures,
                           *(const enum figure *)order);
}

static bool is_idle(const struct figures *figures) {
    return !figures->values[FIGURE_LIVE] && !figures->values[FIGURE_GROWTH] &&
           !figures->values[FIGURE_ALLOCATIONS];
}

/* Groups copies of some of the profile's buckets. The profile takes over their memory. */
static GArray *group(const struct watch *watch, GArray *buckets, unsigned keys, enum figure order) {
    static const enum metric metric_of[FIGURE_COUNT] = {[FIGURE_LIVE] = METRIC_LEAKED,
                                                        [FIGURE_GROWTH] = METRIC_LEAKED,
                                                        [FIGURE_ALLOCATIONS] = METRIC_ALLOCATIONS,
                                                        [FIGURE_BYTES] = METRIC_BYTES};
    struct profile part = *watch->profile;
    part.buckets = buckets;
    g_autoptr(GArray) rows = rows_gather(&part, keys, metric_of[order], NULL);
    g_ptr_array_add(part.owned, g_array_free(buckets, false));
    GArray *items = g_array_sized_new(false, false, sizeof(struct item), rows->len);
    for (guint i = 0; i < rows->len; i++) {
        struct item item = {g_array_index(rows, struct row, i)};
        for (const struct member *member = item.row.members; member; member = member->next)
            watch_add_figures(watch, member->bucket, &item.figures);
        if (item.row.members)
            g_array_append_val(items, item);
    }
    g_array_sort_with_data(items, compare_items, &order);
    return items;
}

static bool contains(const char *text, const char *part) { return text && strcasestr(text, part); }

/* Returns, for each path, whether one of its frames has the text. */
static bool *find_paths(const GArray *paths, const char *text) {
    bool *found = g_new0(bool, paths->len);
    for (guint i = 1; *text && i < paths->len; i++) {
        const struct frame *frame = path_at(paths, i)->frame;
        found[i] = found[path_at(paths, i)->parent] || contains(frame->function, text) ||
                   contains(frame->file, text) || contains(frame->module, text);
    }
    return found;
}

GArray *items_list(const struct watch *watch, enum figure order, const char *filter) {
    const struct profile *profile = watch->profile;
    g_autofree bool *found = find_paths(profile->paths, filter);
    GArray *buckets = g_array_new(false, false, sizeof(struct bucket));
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        struct figures figures = {0};
        watch_add_figures(watch, bucket, &figures);
        if (!is_idle(&figures) &&
            (!*filter || found[bucket->path] || contains(bucket->type, filter)))
            g_array_append_vals(buckets, bucket, 1);
    }
    return group(watch, buckets, items_keys(watch), order);
}

GArray *item_stacks(const struct watch *watch, const struct item *item, enum figure order) {
    GArray *buckets = g_array_new(false, false, sizeof(struct bucket));
    for (const struct member *member = item->row.members; member; member = member->next)
        g_array_append_vals(buckets, member->bucket, 1);
    return group(watch, buckets, BY_STACK, order);
}

int items_find(const GArray *items, struct bucket_id id) {
    for (guint i = 0; i < items->len; i++) {
        const struct member *member = g_array_index(items, struct item, i).row.members;
        for (; member; member = member->next)
            if (bucket_has_id(member->bucket, id))
                return (int)i;
    }
    return -1;
}
