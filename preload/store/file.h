/* Creates the trace file and appends chunks to it, or to its spool (store/spool.h). The file has a
 * lock, which tells other processes that it is being written, and which lasts as long as the header
 * is mapped. */
#ifndef PRELOAD_FILE_H
#define PRELOAD_FILE_H

#include <alloctrace/format.h>

#include "base/sys.h"

/* The trace's header, mapped from the file; NULL while the process has no trace. */
extern struct trace_header *file_header;

/* Creates this process's trace, or after exec continues it. Returns 0 or an error number. */
int file_open(bool forked, bool is_paused);

/* Keeps a descriptor of the trace open from now on. Call it before the process drops its rights or
 * changes its root, after which it may be unable to open the path. */
void file_hold(void);

/* Call in a forked child, to let go of the parent's trace. */
void file_abandon(void);

const char *file_path(void);

static inline uint32_t file_next_id(enum trace_id kind) {
    return ADD(file_header->last_id[kind], 1);
}

/* How many more bytes ALLOCTRACE_MAX_SIZE allows. */
uint64_t file_room(void);

/* Appends a chunk, after filling in its magic number and checksums. Call it with signals blocked.
 * On failure it stops the tracer. */
bool file_append(struct trace_chunk *chunk, const void *payload);
/* Like file_append, but the payload is zeros and is returned as a shared mapping. The zeros are
 * really written, so that a full disk is an error now and not a SIGBUS later. */
void *file_append_mapped(struct trace_chunk *chunk);

/* If the trace has a spool, brings the trace up to date with it. Nothing is recorded after the last
 * shipment. */
void file_ship(bool is_last);

void file_unmap(void *payload, size_t size);

#endif
