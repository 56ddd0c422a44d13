/* Reads what a trace says of the runs of a garbage collector. */
#ifndef ANALYZER_TRACE_COLLECTIONS_H
#define ANALYZER_TRACE_COLLECTIONS_H

#include <alloctrace/format.h>

#include "trace/cursor.h"

struct collection {
    uint64_t stamp, end_stamp;  /* when all threads had stopped, and when finalizers had run */
    uint64_t pause_ns;          /* by the runtime's own account, without the tracer's share */
    uint64_t tracer_ns;         /* that share */
    uint64_t count, full_count; /* a fold joins old collections, and the rest is then the last's */
    uint32_t heap;
    bool is_full;  /* by the runtime's own account */
    bool sees_old; /* it examined old objects too, so nothing dead has survived it by its age */
};

static inline struct collection collection_read(struct cursor *fields) {
    struct collection collection = {.heap = (uint32_t)cursor_varint(fields)};
    collection.stamp = cursor_varint(fields);
    collection.end_stamp = cursor_varint(fields);
    collection.pause_ns = cursor_varint(fields);
    collection.tracer_ns = cursor_varint(fields);
    uint64_t flags = cursor_varint(fields);
    collection.is_full = flags & COLLECTION_FULL;
    collection.sees_old = flags & COLLECTION_SEES_OLD;
    collection.count = 1 + (cursor_left(fields) ? cursor_varint(fields) : 0);
    collection.full_count = collection.is_full + (cursor_left(fields) ? cursor_varint(fields) : 0);
    return collection;
}

/* Appends a RECORD_COLLECTION to an array of struct collection. */
static inline void collections_read(GArray *collections, struct cursor *fields) {
    struct collection collection = collection_read(fields);
    if (!fields->failed)
        g_array_append_val(collections, collection);
}

#endif
