/* Writes numbers as the trace holds them: seven bits in a byte, the lowest first. */
#ifndef PRELOAD_VARINT_H
#define PRELOAD_VARINT_H

#include "base/sys.h"

INLINE uint8_t *put_varint(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

#endif
