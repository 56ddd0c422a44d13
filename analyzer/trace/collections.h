/* Reads what a trace says of the runs of a garbage collector. */
#ifndef ANALYZER_TRACE_COLLECTIONS_H
#define ANALYZER_TRACE_COLLECTIONS_H

#include <alloctrace/format.h>

#include "trace/cursor.h"

struct collection {
    uint64_t stamp, end_stamp; /* when all threads had stopped, and when finalizers had run */
    uint64_t pause_ns;         /* by the runtime's own account, without the tracer's share */
    uint64_t tracer_ns;        /* that share */
    uint32_t heap;
    bool is_full;  /* by the runtime's own account */
    bool sees_old; /* it examined old objects too, so nothing dead has survived it by its age */
};

/* Appends a RECORD_COLLECTION to an array of struct collection. */
static inline void collections_read(GArray *collections, struct cursor *fields) {
    struct collection collection = {.heap = (uint32_t)cursor_varint(fields)};
    collection.stamp = cursor_varint(fields);
    collection.end_stamp = cursor_varint(fields);
    collection.pause_ns = cursor_varint(fields);
    collection.tracer_ns = cursor_varint(fields);
    uint64_t flags = cursor_varint(fields);
    collection.is_full = flags & COLLECTION_FULL;
    collection.sees_old = flags & COLLECTION_SEES_OLD;
    if (!fields->failed)
        g_array_append_val(collections, collection);
}

#endif
