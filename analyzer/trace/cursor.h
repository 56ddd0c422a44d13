/* The one way to read bytes that came from a file. A read past the end gives 0 and sets `failed`,
 * which stays set, so a caller checks once after a whole record. */
#ifndef ANALYZER_TRACE_CURSOR_H
#define ANALYZER_TRACE_CURSOR_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/intern.h"

struct cursor {
    const uint8_t *at, *end;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size) {
    bytes = size ? bytes : "";
    return (struct cursor){bytes, (const uint8_t *)bytes + size, false};
}

static inline size_t cursor_left(const struct cursor *cursor) {
    return (size_t)(cursor->end - cursor->at);
}

static inline uint64_t cursor_fail(struct cursor *cursor) {
    cursor->at = cursor->end;
    cursor->failed = true;
    return 0;
}

/* A little-endian integer of 0 to 8 bytes. */
static inline uint64_t cursor_fixed(struct cursor *cursor, unsigned size) {
    if (size > cursor_left(cursor))
        return cursor_fail(cursor);
    uint64_t value = 0;
    memcpy(&value, cursor->at, size);
    cursor->at += size;
    return value;
}

static inline uint64_t cursor_varint(struct cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return cursor_fail(cursor);
}

/* The next `size` bytes, as a cursor of their own. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size) {
    if (size > cursor_left(cursor))
        size = cursor_fail(cursor);
    cursor->at += size;
    return (struct cursor){cursor->at - size, cursor->at, cursor->failed};
}

/* A varint length and that many bytes. */
static inline struct cursor cursor_block(struct cursor *cursor) {
    return cursor_take(cursor, cursor_varint(cursor));
}

/* Reads a block, and returns it as an interned text. */
static inline const char *cursor_text(struct cursor *cursor) {
    struct cursor text = cursor_block(cursor);
    g_autofree char *copy = g_strndup((const char *)text.at, cursor_left(&text));
    return intern(copy);
}

#endif
