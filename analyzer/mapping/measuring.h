/* Adds a bucket's counts to the instruction that one of its calls came from. This is private to
 * mapping.c, which chooses the functions and the calls. */
#ifndef ANALYZER_MAPPING_MEASURING_H
#define ANALYZER_MAPPING_MEASURING_H

#include "mapping/mapping.h"

struct mapping_key {
    const void *first, *second;
    uint64_t number;
};

/* A table whose keys are struct mapping_key. The table frees them. */
GHashTable *mapping_table_new(GDestroyNotify free_value);
/* Empty tables for `matches` in struct mapping, and for `measurements` in struct mapped_function.
 */
GHashTable *matches_new(void);
GHashTable *measurements_new(void);

/* Counts the bucket at the instruction of `function` that `call` matches, and returns the match. If
 * no instruction matches, the call becomes a stray and the result is NULL. `innermost` is true for
 * the bucket's innermost call that is mapped. */
const struct match *measuring_add_call(struct mapping *mapping, struct mapped_function *function,
                                       const struct bucket *bucket, const struct call *call,
                                       bool innermost);
/* Counts the bucket at the instruction that `call` matches, if any does, and among the host's
 * `others` instead of in its total. */
void measuring_add_other_call(struct mapping *mapping, struct mapped_function *host,
                              const struct bucket *bucket, const struct call *call);

#endif
