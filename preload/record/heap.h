/* A heap that a runtime declares, with a fixed list of types. */
#ifndef PRELOAD_HEAPS_H
#define PRELOAD_HEAPS_H

#include "store/tracer.h"

enum { HEAP_TYPES_MAX = 2 };

struct declared_heap {
    const char *name, *type_names[HEAP_TYPES_MAX];
    uint32_t id, types[HEAP_TYPES_MAX];
    uint32_t generation; /* a forked child has a trace, and so ids, of its own */
};

bool heap_declare(struct declared_heap *heap);

/* Whether its ids may be used. */
INLINE bool heap_ready(struct declared_heap *heap) {
    return likely(LOAD(heap->generation) == tracer.generation && heap->generation) ||
           heap_declare(heap);
}

#endif
