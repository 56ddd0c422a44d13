#include "profile/rows.h"

#include "runtimes/runtimes.h"

/* Only the members that the query groups by are set. */
struct row_key {
    const void *place, *caller, *module, *type, *process;
    uint64_t stack, size, tid, requested;
};

struct link {
    uint64_t parent;
    const struct frame *line;
};

static guint hash_row_key(gconstpointer key) { return trace_checksum(key, sizeof(struct row_key)); }
static guint hash_link(gconstpointer link) { return trace_checksum(link, sizeof(struct link)); }

static gboolean row_keys_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(struct row_key)) == 0;
}

static gboolean links_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(struct link)) == 0;
}

/* For each path, the first that reads the same: two calls on one line, or two processes, give
 * different paths. */
static uint32_t *find_twins(const GArray *paths) {
    uint32_t *twins = g_new0(uint32_t, paths->len);
    g_autofree struct link *links = g_new(struct link, paths->len);
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_link, links_equal);
    for (guint i = 1; i < paths->len; i++) {
        links[i] =
            (struct link){twins[path_at(paths, i)->parent], path_at(paths, i)->frame->line_key};
        const struct link *first = g_hash_table_lookup(seen, &links[i]);
        twins[i] = first ? (uint32_t)(first - links) : i;
        if (!first)
            g_hash_table_add(seen, &links[i]);
    }
    return twins;
}

const struct frame *entry_caller(const struct profile *profile, const struct entry *entry) {
    const GArray *paths = profile->paths;
    const struct path *path = path_at(paths, path_charged(paths, entry->path));
    if (!path->frame || !(path->frame->traits & FRAME_KERNEL))
        return NULL;
    while (path->frame && !path->frame->line)
        path = path_at(paths, path_at(paths, path->parent)->own);
    return path->frame ? path->frame->line_key : NULL;
}

static struct row_key key_of(const struct profile *profile, const struct entry *entry,
                             unsigned keys, const uint32_t *twins) {
    const struct frame *frame =
        path_at(profile->paths, path_charged(profile->paths, entry->path))->frame;
    struct row_key key = {
        .stack = twins ? twins[entry->path] : 0,
        .type = keys & BY_TYPE ? (entry->type ? entry->type : entry->heap) : NULL,
        .process = keys & (BY_PROCESS | BY_THREAD) ? entry->process : NULL,
        .size = keys & BY_SIZE ? entry->size : 0,
        .requested = entry->alignment.requested,
        .tid = entry->thread.tid,
    };
    if (frame) {
        key.place = keys & BY_LINE       ? frame->line_key
                    : keys & BY_FUNCTION ? frame->function_key
                                         : NULL;
        key.caller = keys & BY_LINE ? entry_caller(profile, entry) : NULL;
        key.module = keys & BY_MODULE ? frame->module : NULL;
    }
    return key;
}

/* Whether the same functions lie between the charged frame and the allocator. */
static bool same_way_down(const GArray *paths, uint32_t a, uint32_t b) {
    uint32_t a_top = path_charged(paths, a), b_top = path_charged(paths, b);
    for (; a > a_top && b > b_top; a = path_at(paths, a)->parent, b = path_at(paths, b)->parent)
        if (path_at(paths, a)->frame->name != path_at(paths, b)->frame->name)
            return false;
    return a <= a_top && b <= b_top;
}

static void row_add(struct row *row, const struct entry *entry, const GArray *paths,
                    enum metric metric) {
    counts_add(&row->counts, &entry->counts);
    row->heap = row->heap == entry->heap ? row->heap : NULL;
    row->type = row->type == entry->type ? row->type : NULL;
    row->several_paths =
        row->several_paths || !same_way_down(paths, row->leader->path, entry->path);
    if (counts_compare(&entry->counts, &row->leader->counts, metric) < 0) {
        const struct entry *beaten = row->leader;
        row->leader = entry;
        entry = beaten;
        if (row->runner_up && row->runner_up->type == row->leader->type)
            row->runner_up = NULL;
    }
    if (entry->type && entry->type != row->leader->type &&
        (!row->runner_up || counts_compare(&entry->counts, &row->runner_up->counts, metric) < 0))
        row->runner_up = entry;
}

const char *entry_cause(const struct profile *profile, const struct entry *entry) {
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    uint32_t charged = path_charged(profile->paths, entry->path);
    for (uint32_t at = entry->path; at > charged; at = path_at(profile->paths, at)->parent)
        g_ptr_array_insert(frames, 0, (gpointer)path_at(profile->paths, at)->frame);
    struct evidence evidence = {(const void *)frames->pdata, frames->len, entry->wrapper,
                                entry->type};
    return runtimes_explain(entry->heap, &evidence);
}

static int compare_rows(gconstpointer a, gconstpointer b, gpointer metric) {
    return counts_compare(&((const struct row *)a)->counts, &((const struct row *)b)->counts,
                          *(const enum metric *)metric);
}

void rows_sort(GArray *rows, enum metric metric) {
    g_array_sort_with_data(rows, compare_rows, &metric);
}

GArray *rows_gather(const struct profile *profile, unsigned keys, enum metric metric,
                    guint *row_of_entry) {
    GArray *rows = g_array_new(false, false, sizeof(struct row));
    g_autofree uint32_t *twins = keys & BY_STACK ? find_twins(profile->paths) : NULL;
    g_autoptr(GHashTable) numbers =
        g_hash_table_new_full(hash_row_key, row_keys_equal, g_free, NULL);
    for (guint i = 0; i < profile->entries->len; i++) {
        const struct entry *entry = &g_array_index(profile->entries, struct entry, i);
        struct row_key key = key_of(profile, entry, keys, twins);
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, &key));
        if (row_of_entry)
            row_of_entry[i] = number ? number - 1 : rows->len;
        if (number) {
            row_add(&g_array_index(rows, struct row, number - 1), entry, profile->paths, metric);
            continue;
        }
        struct row row = {entry->counts, entry, entry->heap, entry->type};
        g_array_append_val(rows, row);
        g_hash_table_insert(numbers, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(rows->len));
    }
    return rows;
}

GArray *rows_group(const struct profile *profile, unsigned keys, enum metric metric) {
    GArray *rows = rows_gather(profile, keys, metric, NULL);
    rows_sort(rows, metric);
    while (rows->len && !counts_get(&g_array_index(rows, struct row, rows->len - 1).counts, metric))
        g_array_set_size(rows, rows->len - 1);
    return rows;
}
