/* The trace file.
 *
 * Normally no descriptor is kept, since programs close, replace and count descriptors that they do
 * not own: each append opens the path and checks that it is still the same file. The header's
 * mapping keeps a lock on the file alive, which tells others that it is being written. */
#ifndef PRELOAD_FILE_H
#define PRELOAD_FILE_H

#include <alloctrace/format.h>

#include "base/sys.h"

/* Mapped from the file; NULL until there is one. */
extern struct trace_header *file_header;

/* Creates this process's trace, or after exec continues it. Returns 0 or an error number. */
int file_open(bool forked, bool is_paused);

/* Before the process may lose the right or the way to the file: from now on a descriptor is kept.
 */
void file_hold(void);

/* In a forked child: lets go of the parent's header. */
void file_abandon(void);

const char *file_path(void);

static inline uint32_t file_next_id(enum trace_id kind) {
    return ADD(file_header->last_id[kind], 1);
}

/* These need signals blocked. They complete the chunk's header; on failure they stop the tracer. */
bool file_append(struct trace_chunk *chunk, const void *payload);
/* Appends a payload of zeros, so that its blocks exist, and maps it. */
void *file_append_mapped(struct trace_chunk *chunk);

void file_unmap(void *payload, size_t size);

#endif
