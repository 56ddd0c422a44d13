#include "analyses/packages.h"

#include "runtimes/runtimes.h"

enum { FEW_ALLOCATIONS = 10 };

struct candidate {
    struct package_share share;
    const struct bucket *last;
    const struct frame *line; /* the innermost line in the package, on the first stack */
    bool has_several_lines;
    uint32_t outermost; /* the lowest of its paths; a caller's path is lower than its callee's */
};

static void add_bucket(GHashTable *candidates, const GArray *paths, const struct bucket *bucket) {
    for (uint32_t at = bucket->path; at > path_at(paths, bucket->path)->own;
         at = path_at(paths, at)->parent) {
        const struct frame *frame = path_at(paths, at)->frame;
        const char *name = runtimes_package_of(frame->file);
        if (!name || g_ascii_strcasecmp(name, "alloctrace") == 0)
            continue;
        struct candidate *candidate = g_hash_table_lookup(candidates, name);
        if (!candidate) {
            candidate = g_new(struct candidate, 1);
            *candidate =
                (struct candidate){{name, frame->file}, .line = frame->line_key, .outermost = at};
            g_hash_table_insert(candidates, (gpointer)name, candidate);
        }
        candidate->outermost = MIN(candidate->outermost, at);
        if (candidate->last == bucket)
            continue;
        candidate->last = bucket;
        candidate->share.allocations += bucket->counts.allocations;
        candidate->has_several_lines |= candidate->line != frame->line_key;
    }
}

struct package_share package_leading(const struct profile *profile) {
    g_autoptr(GHashTable) candidates = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        if (bucket->counts.allocations && path_at(profile->paths, bucket->path)->own)
            add_bucket(candidates, profile->paths, bucket);
    }
    struct candidate best = {0};
    g_autoptr(GList) all = g_hash_table_get_values(candidates);
    for (const GList *each = all; each; each = each->next) {
        const struct candidate *next = each->data;
        if (next->share.allocations > best.share.allocations ||
            (next->share.allocations == best.share.allocations && next->outermost < best.outermost))
            best = *next;
    }
    bool leads = 2 * best.share.allocations > profile->totals.allocations &&
                 (best.has_several_lines || best.share.allocations >= FEW_ALLOCATIONS);
    return leads ? best.share : (struct package_share){0};
}
