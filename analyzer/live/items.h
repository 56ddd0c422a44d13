/* Groups the buckets of a watch into the rows that `top` lists, filtered and in order. */
#ifndef ANALYZER_LIVE_ITEMS_H
#define ANALYZER_LIVE_ITEMS_H

#include "live/watch.h"
#include "profile/rows.h"

/* A row with the figures of `top`. It lasts as long as the watch's profile. */
struct item {
    struct row row;
    struct figures figures;
};

/* The keys that items are grouped by. */
unsigned items_keys(const struct watch *watch);

/* Returns an array of struct item, greatest first, without those whose figures are all 0. Unless
 * `filter` is empty, only the buckets count that have it in their type, or in a function, file or
 * module on their stack. Case does not matter. */
GArray *items_list(const struct watch *watch, enum figure order, const char *filter);

/* Divides an item into an array of items, one for each of its stacks, greatest first. */
GArray *item_stacks(const struct watch *watch, const struct item *item, enum figure order);

/* The index of the item that holds the bucket, or -1. */
int items_find(const GArray *items, struct bucket_id id);

#endif
