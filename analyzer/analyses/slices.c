#include "analyses/slices.h"

#include <stdbool.h>
#include <string.h>

void slices_init(struct slices *slices, guint bucket_count) {
    enum { FEW = 100000 };
    *slices = (struct slices){.entries = g_array_new(false, false, sizeof(struct slice_entry)),
                              .most_entries = MAX(FEW, 2 * bucket_count),
                              .bucket_count = bucket_count,
                              .latest = g_new0(uint32_t, bucket_count + 1)};
}

void slices_deinit(struct slices *slices) {
    g_array_unref(slices->entries);
    g_free(slices->latest);
}

static struct slice_entry *latest_if_in(const struct slices *slices, uint32_t bucket,
                                        uint32_t slice) {
    uint32_t number = slices->latest[bucket];
    struct slice_entry *entry =
        number ? &g_array_index(slices->entries, struct slice_entry, number - 1) : NULL;
    return entry && entry->slice == slice ? entry : NULL;
}

static void join_pairs(struct slices *slices) {
    struct slice_entry *entries = (void *)slices->entries->data;
    guint count = 0;
    memset(slices->latest, 0, slices->bucket_count * sizeof *slices->latest);
    for (guint i = 0; i < slices->entries->len; i++) {
        struct slice_entry entry = entries[i];
        entry.slice /= 2;
        struct slice_entry *sum = latest_if_in(slices, entry.bucket, entry.slice);
        if (sum) {
            sum->allocations += entry.allocations;
            sum->bytes += entry.bytes;
            sum->live_change += entry.live_change;
        } else {
            entries[count] = entry;
            slices->latest[entry.bucket] = ++count;
        }
    }
    g_array_set_size(slices->entries, count);
    slices->shift++;
}

struct slice_entry *slices_entry(struct slices *slices, uint32_t bucket, unsigned step) {
    struct slice_entry *entry = latest_if_in(slices, bucket, step >> slices->shift);
    if (entry)
        return entry;
    if (slices->entries->len >= slices->most_entries) {
        join_pairs(slices);
        return slices_entry(slices, bucket, step);
    }
    g_array_append_vals(slices->entries, &(struct slice_entry){bucket, step >> slices->shift}, 1);
    slices->latest[bucket] = slices->entries->len;
    return latest_if_in(slices, bucket, step >> slices->shift);
}
