/* What an event says beyond its address, size and stack. */
#ifndef PRELOAD_ATTRIBUTES_H
#define PRELOAD_ATTRIBUTES_H

#include <alloctrace/format.h>
#include <stdbool.h>

/* Each member is the value of one TAG_ in <alloctrace/format.h>. Zeros are not written. */
struct attributes {
    uint32_t heap, type, argument;
    size_t alignment, usable, length, padding, offset, unpooled;
    uint64_t sample;
    enum region_mark mark;
    bool moved, all, survives;
};

#define NO_ATTRIBUTES ((struct attributes){0})

#endif
