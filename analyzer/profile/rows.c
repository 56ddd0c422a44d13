#include "profile/rows.h"

#include "runtimes/runtimes.h"

/* Only the members that the query groups by are set. */
struct row_key {
    const void *place, *caller, *module, *type, *process, *region;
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
        .region = entry->region,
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

static void row_add(struct row *row, struct member *member, enum metric metric) {
    const struct entry *entry = member->entry;
    member->next = row->members;
    row->members = member;
    row->metric = metric;
    counts_add(&row->counts, &entry->counts);
    if (entry->counts.allocations || !row->leader) {
        bool is_first = row->counts.allocations == entry->counts.allocations;
        row->heap = is_first || row->heap == entry->heap ? entry->heap : NULL;
        row->type = is_first || row->type == entry->type ? entry->type : NULL;
    }
    if (!row->leader || counts_compare(&entry->counts, &row->leader->counts, metric) < 0)
        row->leader = entry;
}

/* Why the entry's allocations happened, where its stack proves that; or NULL. */
static const char *entry_cause(const struct profile *profile, const struct entry *entry) {
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    uint32_t charged = path_charged(profile->paths, entry->path);
    for (uint32_t at = entry->path; at > charged; at = path_at(profile->paths, at)->parent)
        g_ptr_array_insert(frames, 0, (gpointer)path_at(profile->paths, at)->frame);
    struct evidence evidence = {(const void *)frames->pdata, frames->len, entry->wrapper,
                                entry->type};
    return runtimes_explain(entry->heap, &evidence);
}

static void share_deinit(gpointer share) { g_ptr_array_unref(((struct share *)share)->entries); }

static struct share *share_for(GArray *shares, const char *cause) {
    guint index = 0;
    while (index < shares->len && g_array_index(shares, struct share, index).cause != cause)
        index++;
    if (index == shares->len)
        g_array_append_vals(shares, &(struct share){cause, .entries = g_ptr_array_new()}, 1);
    return &g_array_index(shares, struct share, index);
}

GArray *row_shares(const struct profile *profile, const struct row *row) {
    GArray *shares = g_array_new(false, false, sizeof(struct share));
    g_array_set_clear_func(shares, share_deinit);
    for (const struct member *member = row->members; member; member = member->next) {
        const struct entry *entry = member->entry;
        if (row->counts.allocations ? !entry->counts.allocations : !entry->counts.nanoseconds)
            continue;
        struct share *share = share_for(shares, entry_cause(profile, entry));
        counts_add(&share->counts, &entry->counts);
        g_ptr_array_add(share->entries, (gpointer)entry);
    }
    enum metric metric = row->metric;
    sort_by_counts(shares, offsetof(struct share, counts), metric);
    for (guint i = 0; i < shares->len; i++)
        sort_pointers_by_counts(g_array_index(shares, struct share, i).entries,
                                offsetof(struct entry, counts), metric);
    return shares;
}

static int compare_rows(gconstpointer left, gconstpointer right, gpointer metric) {
    const struct row *a = left, *b = right;
    if (*(const enum metric *)metric == METRIC_CPU &&
        a->counts.nanoseconds == b->counts.nanoseconds)
        return (a->inclusive_ns < b->inclusive_ns) - (a->inclusive_ns > b->inclusive_ns);
    return counts_compare(&a->counts, &b->counts, *(const enum metric *)metric);
}

void rows_sort(GArray *rows, enum metric metric) {
    g_array_sort_with_data(rows, compare_rows, &metric);
}

struct gatherer {
    const struct profile *profile;
    unsigned keys;
    const uint32_t *twins;
    GArray *rows;
    GHashTable *numbers;
};

/* A new row has no leader. */
static guint row_for(struct gatherer *gatherer, const struct entry *entry) {
    struct row_key key = key_of(gatherer->profile, entry, gatherer->keys, gatherer->twins);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(gatherer->numbers, &key));
    if (!number) {
        number = g_array_set_size(gatherer->rows, gatherer->rows->len + 1)->len;
        g_hash_table_insert(gatherer->numbers, g_memdup2(&key, sizeof key),
                            GUINT_TO_POINTER(number));
    }
    return number - 1;
}

/* Each of the user's frames on a sample's stack has that time under it, once however it recurses.
 * One that has no time of its own gets a row all the same, led by an entry that ends there. */
static void add_inclusive_time(struct gatherer *gatherer, const struct entry *entry) {
    const GArray *paths = gatherer->profile->paths;
    struct entry outer = *entry;
    outer.counts = (struct counts){0};
    do {
        guint index = row_for(gatherer, &outer);
        struct row *row = &g_array_index(gatherer->rows, struct row, index);
        if (!row->leader) {
            row->leader = g_memdup2(&outer, sizeof outer);
            g_ptr_array_add(gatherer->profile->owned, (gpointer)row->leader);
        }
        row->inclusive_ns += row->last == entry ? 0 : entry->counts.nanoseconds;
        row->last = entry;
        outer.path = path_at(paths, path_at(paths, path_charged(paths, outer.path))->parent)->own;
    } while (outer.path && !gatherer->twins);
}

GArray *rows_gather(const struct profile *profile, unsigned keys, enum metric metric,
                    guint *row_of_entry) {
    g_autofree uint32_t *twins = keys & BY_STACK ? find_twins(profile->paths) : NULL;
    g_autoptr(GHashTable) numbers =
        g_hash_table_new_full(hash_row_key, row_keys_equal, g_free, NULL);
    struct gatherer gatherer = {profile, keys, twins, g_array_new(false, true, sizeof(struct row)),
                                numbers};
    const struct entry *entries = (const void *)profile->entries->data;
    struct member *members = g_new(struct member, profile->entries->len + 1);
    g_ptr_array_add(profile->owned, members);
    for (guint i = 0; i < profile->entries->len; i++) {
        guint index = row_for(&gatherer, &entries[i]);
        members[i].entry = &entries[i];
        row_add(&g_array_index(gatherer.rows, struct row, index), &members[i], metric);
        if (row_of_entry)
            row_of_entry[i] = index;
    }
    for (guint i = 0; i < profile->entries->len; i++)
        if (entries[i].counts.nanoseconds)
            add_inclusive_time(&gatherer, &entries[i]);
    return gatherer.rows;
}

static bool counts_for(const struct row *row, enum metric metric) {
    return metric == METRIC_CPU ? row->inclusive_ns : counts_get(&row->counts, metric);
}

GArray *rows_group(const struct profile *profile, unsigned keys, enum metric metric) {
    GArray *rows = rows_gather(profile, keys, metric, NULL);
    struct row *all = (struct row *)rows->data;
    guint kept = 0;
    for (guint i = 0; i < rows->len; i++)
        if (counts_for(&all[i], metric))
            all[kept++] = all[i];
    rows_sort(g_array_set_size(rows, kept), metric);
    return rows;
}
