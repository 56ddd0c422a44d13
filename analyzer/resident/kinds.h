/* Tells which part of resident memory a mapping belongs to. */
#ifndef ANALYZER_RESIDENT_KINDS_H
#define ANALYZER_RESIDENT_KINDS_H

#include "resident/sweep.h"
#include "trace/catalog.h"
#include "trace/snapshot.h"

/* Returns the snapshot's resident pages, labelled as struct sweep needs them. `sees_all_blocks`
 * says that the heap of brk can hold no block that the trace lacks. */
GArray *kinds_of_pages(const struct snapshot *snapshot, const struct catalog *catalog,
                       bool sees_all_blocks);

/* Returns the part for a block of the mmap heap that has that stack, unless it is one of Python's
 * arenas. */
enum memory_part kind_of_mmap(const struct catalog *catalog, uint32_t node);

#endif
