/* Keeps Python's arenas off the user's lines. An arena is mapped by whichever small allocation
 * finds the last one full, which says nothing of the objects that come to fill it. */
#ifndef ANALYZER_LOADING_ARENAS_H
#define ANALYZER_LOADING_ARENAS_H

#include "loading/path_builder.h"
#include "replay/replay.h"

struct arena_finder {
    const struct path_builder *builder;
    GHashTable *callers; /* the nodes of the stacks from which pymalloc asked for an arena */
    uint32_t path;       /* of the arenas' row, or 0 until it is needed */
};

void arena_finder_init(struct arena_finder *finder, const struct path_builder *builder,
                       const struct replay_result *result);
void arena_finder_deinit(struct arena_finder *finder);

/* Returns the path of the arenas' own row if the cell has arenas, or the tables that pymalloc keeps
 * of them. Otherwise it returns `path`. */
uint32_t arena_finder_path(struct arena_finder *finder, const struct cell *cell, uint32_t path);

#endif
