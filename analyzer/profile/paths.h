/* Paths are stacks as the user reads them: a tree of frames, with inlined calls spelt out,
 * machinery folded away, and tasks inside the stacks that made them. A path is an index into an
 * array, and its parent has a lower index. Path 0 is empty. */
#ifndef ANALYZER_PROFILE_PATHS_H
#define ANALYZER_PROFILE_PATHS_H

#include <glib.h>

#include "frames/frame.h"

struct path {
    const struct frame *frame;
    uint32_t parent;
    uint32_t own; /* the path that ends in the innermost frame of the user's own code, or 0 */
    /* For a frame that views leave out, or that is in an allocation wrapper: the nearest path that
     * may be charged. Otherwise 0. */
    uint32_t shown;
};

static inline const struct path *path_at(const GArray *paths, uint32_t index) {
    return &g_array_index(paths, struct path, index);
}

/* Returns the path that ends in the charged frame: the innermost frame of the user's own code, or
 * else the allocator's caller. */
static inline uint32_t path_charged(const GArray *paths, uint32_t index) {
    const struct path *path = path_at(paths, index);
    return path->own ? path->own : path->shown ? path->shown : index;
}

/* The frame that a path is charged to; NULL for the empty path. */
static inline const struct frame *path_charged_frame(const GArray *paths, uint32_t index) {
    return path_at(paths, path_charged(paths, index))->frame;
}

static inline GArray *paths_new(void) {
    return g_array_set_size(g_array_new(false, true, sizeof(struct path)), 1);
}

#endif
