/* What each bucket allocated and freed in each slice of a run's time, so that the page can show any
 * range of time. Only slices in which a bucket did something are kept. Where that is still too
 * much, the slices are made longer. */
#ifndef ANALYZER_ANALYSES_SLICES_H
#define ANALYZER_ANALYSES_SLICES_H

#include <glib.h>
#include <stdint.h>

struct slice_entry {
    uint32_t bucket, slice;
    double allocations, bytes, live_change;
};

struct slices {
    GArray *entries; /* of struct slice_entry; those of one bucket are in the order of time */
    unsigned shift;  /* a slice is 1 << shift steps */
    guint most_entries, bucket_count;
    uint32_t *latest; /* by bucket: 1 + the index of its last entry */
};

void slices_init(struct slices *slices, guint bucket_count);
void slices_deinit(struct slices *slices);

/* The entry to add to. A bucket's steps must not go down. It lasts until the next call. */
struct slice_entry *slices_entry(struct slices *slices, uint32_t bucket, unsigned step);

#endif
