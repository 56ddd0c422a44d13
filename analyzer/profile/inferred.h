/* Tells which buckets are charged to a line that was inferred, as replay/workers.h explains. */
#ifndef ANALYZER_PROFILE_INFERRED_H
#define ANALYZER_PROFILE_INFERRED_H

#include "profile/rows.h"

static inline bool bucket_is_inferred(const struct profile *profile, const struct bucket *bucket) {
    const GArray *paths = profile->paths;
    uint32_t own = profile->workers->len ? path_at(paths, bucket->path)->own : 0;
    for (uint32_t at = bucket->path; own && at > own; at = path_at(paths, at)->parent) {
        const struct frame *frame = path_at(paths, at)->frame;
        if (frame->traits & FRAME_SPAWN && g_str_equal(frame->name, INFERRED_WORKER))
            return true;
    }
    return false;
}

/* Returns the part of the row's figures that is inferred. */
static inline struct counts row_inferred(const struct profile *profile, const struct row *row) {
    struct counts counts = {0};
    for (const struct member *member = row->members; member; member = member->next)
        if (bucket_is_inferred(profile, member->bucket))
            counts_add(&counts, &member->bucket->counts);
    return counts;
}

#endif
