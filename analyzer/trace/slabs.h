/* Reads the log and the base of a trace that was recorded with --keep, as if each lay in one piece.
 * <alloctrace/slabs.h> has the layout. */
#ifndef ANALYZER_TRACE_SLABS_H
#define ANALYZER_TRACE_SLABS_H

#include <alloctrace/slabs.h>
#include <glib.h>

/* The base is read at offsets from this one on. The log's offsets are all below it. */
#define BASE_START ((uint64_t)1 << 62)

struct slabs {
    int fd;
    uint64_t file_start, file_size; /* the trace's part of the file */
    bool copies;                    /* slabs are copied to memory, since a fold may reuse them */
    struct trace_keep keep;         /* as it was at the last slabs_update */
    struct trace_fold fold;         /* the one that counted at the first slabs_update */
    uint64_t generation;            /* of that fold */
    uint64_t log_end;               /* as far as the file can be holding the log */
    GHashTable *pieces;             /* the slabs that were found, by their first offset */
};

/* Returns NULL if what follows the header is damaged. */
struct slabs *slabs_new(int fd, uint64_t file_start, uint64_t file_size, bool copies);
void slabs_free(struct slabs *slabs);

/* Finds the log from `from` up to its present end, which it stores in `end`. With `from` 0, it
 * begins anew with the latest base and all of the log behind that. Returns false if a fold has
 * taken some of it away. */
bool slabs_update(struct slabs *slabs, uint64_t from, uint64_t *end);

bool slabs_read(const struct slabs *slabs, void *into, size_t size, uint64_t offset);

/* Whether a process has locked that byte of the file: LOCK_OF_TRACER or LOCK_OF_STEWARD. */
bool slabs_is_locked(int fd, int byte);

#endif
