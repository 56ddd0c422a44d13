/* Finds Python's arenas from the addresses of its objects. While objects are recorded, an arena is
 * mapped inside a hooked call, and so is not in the mmap heap. */
#ifndef ANALYZER_RESIDENT_PYMALLOC_H
#define ANALYZER_RESIDENT_PYMALLOC_H

#include "resident/footprint.h"

struct pymalloc {
    GTree *arenas; /* of struct area, by its start: the pages that each arena has used so far */
    struct area *recent;
};

void pymalloc_init(struct pymalloc *pymalloc);
void pymalloc_deinit(struct pymalloc *pymalloc);

/* Notes a new block of Python's heap. Returns false if it lies in no arena, and so came from
 * malloc, whose footprint so far is `others`. */
bool pymalloc_note(struct pymalloc *pymalloc, struct area block, const struct footprint *others);

/* Appends the arena of a live block to the array of struct area, unless it is the last there.
 * Python has unmapped the arenas with no live block. */
void pymalloc_list(struct pymalloc *pymalloc, struct area block, GArray *arenas);

#endif
