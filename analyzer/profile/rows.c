#include "profile/rows.h"

#include "base/containers.h"
#include "profile/explain.h"

/* Only the members that the query groups by are set. */
struct row_key {
    const void *place, *caller, *module, *type, *process, *region, *nest, *cause, *subject,
        *variant;
    uint64_t stack, size, tid, requested;
};

struct link {
    uint64_t parent;
    const struct frame *line;
};

DEFINE_KEY_FUNCTIONS(row_key)
DEFINE_KEY_FUNCTIONS(link)

/* Returns, for each path, the first path that has the same lines. Paths can differ and still read
 * the same: two calls on one line do, and so do two processes. */
static uint32_t *find_twins(const GArray *paths) {
    uint32_t *twins = g_new0(uint32_t, paths->len);
    g_autofree struct link *links = g_new(struct link, paths->len);
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_link, equal_link);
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

const struct frame *bucket_caller(const struct profile *profile, const struct bucket *bucket) {
    const GArray *paths = profile->paths;
    const struct path *path = path_at(paths, path_charged(paths, bucket->path));
    if (!path->frame || !(path->frame->traits & FRAME_KERNEL))
        return NULL;
    while (path->frame && !path->frame->line)
        path = path_at(paths, path_at(paths, path->parent)->own);
    return path->frame ? path->frame->line_key : NULL;
}

static struct row_key key_of(const struct profile *profile, const struct bucket *bucket,
                             unsigned keys, const uint32_t *twins) {
    const struct frame *frame = path_charged_frame(profile->paths, bucket->path);
    struct row_key key = {
        .stack = twins ? twins[bucket->path] : 0,
        .type = keys & BY_TYPE ? (bucket->type ? bucket->type : bucket->heap) : NULL,
        .process = keys & (BY_PROCESS | BY_THREAD) ? bucket->process : NULL,
        .size = keys & BY_SIZE ? bucket->size : 0,
        .requested = bucket->alignment.requested,
        .region = bucket->region,
        .nest = keys & BY_TIMED && bucket->nest ? bucket->nest->key : NULL,
        .tid = bucket->thread.tid,
    };
    const struct cause *cause = keys & BY_CAUSE ? bucket_cause(profile, bucket) : NULL;
    if (cause) {
        key.cause = cause->name;
        key.subject = keys & BY_SUBJECT ? cause->subject : NULL;
        key.variant = keys & BY_SUBJECT ? cause->variant : NULL;
    }
    if (frame) {
        key.place = keys & BY_LINE       ? frame->line_key
                    : keys & BY_FUNCTION ? frame->function_key
                                         : NULL;
        key.caller = keys & BY_LINE ? bucket_caller(profile, bucket) : NULL;
        key.module = keys & BY_MODULE ? frame->module : NULL;
    }
    return key;
}

static void row_add(struct row *row, struct member *member, enum metric metric) {
    const struct bucket *bucket = member->bucket;
    member->next = row->members;
    row->members = member;
    row->metric = metric;
    counts_add(&row->counts, &bucket->counts);
    if (bucket->counts.allocations || !row->leader) {
        bool is_first = row->counts.allocations == bucket->counts.allocations;
        row->heap = is_first || row->heap == bucket->heap ? bucket->heap : NULL;
        row->type = is_first || row->type == bucket->type ? bucket->type : NULL;
    }
    if (!row->leader || counts_compare(&bucket->counts, &row->leader->counts, metric) < 0)
        row->leader = bucket;
}

static void share_deinit(gpointer share) {
    g_ptr_array_unref(((struct cause_share *)share)->buckets);
}

static struct cause_share *share_for(GArray *shares, const char *cause) {
    guint index = 0;
    while (index < shares->len && g_array_index(shares, struct cause_share, index).cause != cause)
        index++;
    if (index == shares->len)
        g_array_append_vals(shares, &(struct cause_share){cause, .buckets = g_ptr_array_new()}, 1);
    return &g_array_index(shares, struct cause_share, index);
}

/* A large row's buckets and paths lie far apart in memory, so those of the next members are fetched
 * while one is explained: the bucket of the fourth member ahead, the path of the third, and
 * one parent further for each nearer member. This must be inlined, or gcc drops the call as having
 * no effect. */
__attribute__((always_inline)) static inline void prefetch_after(const GArray *paths,
                                                                 const struct member *member) {
    for (int steps = 3; steps >= 0 && (member = member->next); steps--) {
        if (!steps) {
            for (size_t at = 0; at < sizeof *member->bucket; at += 64)
                __builtin_prefetch((const char *)member->bucket + at);
            continue;
        }
        uint32_t path = member->bucket->path;
        for (int i = 1; i < steps; i++)
            path = path_at(paths, path)->parent;
        __builtin_prefetch(path_at(paths, path));
    }
}

GArray *row_shares(const struct profile *profile, const struct row *row) {
    GArray *shares = g_array_new(false, false, sizeof(struct cause_share));
    g_array_set_clear_func(shares, share_deinit);
    for (const struct member *member = row->members; member; member = member->next) {
        const struct bucket *bucket = member->bucket;
        prefetch_after(profile->paths, member);
        if (row->counts.allocations ? !bucket->counts.allocations : !bucket->counts.nanoseconds)
            continue;
        const struct cause *cause = bucket_cause(profile, bucket);
        struct cause_share *share = share_for(shares, cause ? cause->name : NULL);
        share->is_likely |= cause && cause->is_likely;
        counts_add(&share->counts, &bucket->counts);
        g_ptr_array_add(share->buckets, (gpointer)bucket);
    }
    enum metric metric = row->metric;
    sort_by_counts(shares, offsetof(struct cause_share, counts), metric);
    for (guint i = 0; i < shares->len; i++)
        sort_pointers_by_counts(g_array_index(shares, struct cause_share, i).buckets,
                                offsetof(struct bucket, counts), metric);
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

/* Returns the index of the bucket's row. A row that is added here has no leader yet. */
static guint row_for(struct gatherer *gatherer, const struct bucket *bucket) {
    struct row_key key = key_of(gatherer->profile, bucket, gatherer->keys, gatherer->twins);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(gatherer->numbers, &key));
    if (!number) {
        number = g_array_set_size(gatherer->rows, gatherer->rows->len + 1)->len;
        g_hash_table_insert(gatherer->numbers, g_memdup2(&key, sizeof key),
                            GUINT_TO_POINTER(number));
    }
    return number - 1;
}

/* Adds a bucket's CPU time to the inclusive time of each of the user's frames on its stack, once
 * however the stack recurses. A frame with no time of its own still gets a row, whose leader is an
 * empty bucket that ends at the frame. */
static void add_inclusive_time(struct gatherer *gatherer, const struct bucket *bucket) {
    const GArray *paths = gatherer->profile->paths;
    struct bucket outer = *bucket;
    outer.counts = (struct counts){0};
    do {
        guint index = row_for(gatherer, &outer);
        struct row *row = &g_array_index(gatherer->rows, struct row, index);
        if (!row->leader) {
            row->leader = g_memdup2(&outer, sizeof outer);
            g_ptr_array_add(gatherer->profile->owned, (gpointer)row->leader);
        }
        row->inclusive_ns += row->last == bucket ? 0 : bucket->counts.nanoseconds;
        row->last = bucket;
        outer.path = path_at(paths, path_at(paths, path_charged(paths, outer.path))->parent)->own;
    } while (outer.path && !gatherer->twins);
}

GArray *rows_gather(const struct profile *profile, unsigned keys, enum metric metric,
                    guint *row_of_bucket) {
    g_autofree uint32_t *twins = keys & BY_STACK ? find_twins(profile->paths) : NULL;
    g_autoptr(GHashTable) numbers =
        g_hash_table_new_full(hash_row_key, equal_row_key, g_free, NULL);
    struct gatherer gatherer = {profile, keys, twins, g_array_new(false, true, sizeof(struct row)),
                                numbers};
    const struct bucket *buckets = (const void *)profile->buckets->data;
    struct member *members = g_new(struct member, profile->buckets->len + 1);
    g_ptr_array_add(profile->owned, members);
    for (guint i = 0; i < profile->buckets->len; i++) {
        guint index = row_for(&gatherer, &buckets[i]);
        members[i].bucket = &buckets[i];
        row_add(&g_array_index(gatherer.rows, struct row, index), &members[i], metric);
        if (row_of_bucket)
            row_of_bucket[i] = index;
    }
    for (guint i = 0; i < profile->buckets->len; i++)
        if (buckets[i].counts.nanoseconds)
            add_inclusive_time(&gatherer, &buckets[i]);
    return gatherer.rows;
}

static bool counts_for(const struct row *row, enum metric metric) {
    return metric == METRIC_CPU ? row->inclusive_ns != 0 : counts_get(&row->counts, metric) != 0;
}

GArray *rows_group(const struct profile *profile, unsigned keys, enum metric metric) {
    GArray *rows = rows_gather(profile, keys, metric, NULL);
    struct row *all = (struct row *)rows->data;
    guint remaining = 0;
    for (guint i = 0; i < rows->len; i++)
        if (counts_for(&all[i], metric))
            all[remaining++] = all[i];
    rows_sort(g_array_set_size(rows, remaining), metric);
    return rows;
}
