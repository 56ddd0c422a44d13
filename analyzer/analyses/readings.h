/* Remembers the figures of a growing trace's buckets, so that a later profile of the same trace can
 * be compared with them. A bucket is known by its process and its cell, which stay the same even
 * if its frames get better names. */
#ifndef ANALYZER_ANALYSES_READINGS_H
#define ANALYZER_ANALYSES_READINGS_H

#include "profile/profile.h"

struct bucket_id {
    const char *trace;
    uint64_t start_unix_ns; /* tells apart the processes of a bundle */
    uint32_t cell;
};

struct bucket_id bucket_id_of(const struct bucket *bucket);
bool bucket_has_id(const struct bucket *bucket, struct bucket_id id);

struct amounts {
    double allocations, bytes, live_bytes;
};

struct reading {
    double seconds;
    GArray *processes;
};

/* With no profile, it is the reading of a program that has done nothing yet. */
struct reading *reading_new(const struct profile *profile, double seconds);
void reading_free(struct reading *reading);

/* What the bucket had at the reading. All is 0 if the bucket is newer, or `reading` is NULL. */
struct amounts reading_get(const struct reading *reading, const struct bucket *bucket);

#endif
