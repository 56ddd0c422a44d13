/* Opens one process's trace file, reads its header and indexes its segments. A cut or damaged file
 * is read as far as it is sound, and so is one that is still being written. */
#ifndef ANALYZER_TRACE_TRACE_H
#define ANALYZER_TRACE_TRACE_H

#include <alloctrace/format.h>

#include "base/fail.h"

struct segment {
    struct trace_chunk chunk;
    uint64_t offset; /* of the stored bytes */
    GBytes *ring;    /* the bytes themselves, if the segment was still in its ring */
};

struct trace {
    char *path;
    int fd;
    int spool;           /* the descriptor of its spool, or -1: see <alloctrace/spool.h> */
    uint64_t base, size; /* the trace's part of the file; all offsets count from `base` */
    struct trace_header header;
    GArray *event_segments, *catalog_segments; /* of struct segment, by stream and sequence */
    GArray *snapshot_segments;                 /* the same; see trace/snapshot.h */
    GArray *checkpoint_segments;               /* the same; its pieces, if events were folded */
    struct slabs *slabs;                       /* NULL unless it was recorded with --keep */
    bool running;                              /* the traced process is still alive */
    uint64_t missing_bytes; /* how much shorter the file is than its header says */
    uint64_t damaged_parts;
    uint64_t first_damage; /* an offset */
    struct ZSTD_DCtx_s *decompressor;
    /* Where trace_refresh goes on: the offset of the next chunk, and the rings before it. */
    uint64_t indexed;
    GArray *rings;
    bool has_lost_place; /* chunks were folded away before a refresh had seen them */
};

struct trace *trace_open(const char *path, GError **error);

/* Opens a trace that is a part of a file, as in a bundle. */
struct trace *trace_open_part(const char *path, uint64_t base, uint64_t size, GError **error);

/* Opens the trace that the caller folds, which therefore does not change under it. */
struct trace *trace_open_as_steward(int fd, const char *path, GError **error);

void trace_close(struct trace *trace);

/* Reads the header and the rings again, and adds the new chunks to the segments. The caller may
 * have removed segments that it is done with; the latest of those may be listed again. */
void trace_refresh(struct trace *trace);

/* The payload of the trace's checkpoint, which replay/checkpoint.h reads; NULL if it has none. */
GBytes *trace_load_checkpoint(struct trace *trace);

/* The segment's bytes; or NULL, with the damage counted. */
GBytes *trace_load(struct trace *trace, const struct segment *segment);

void trace_count_damage(struct trace *trace, uint64_t offset);

/* A catalog, or a bundle's records, never unpacks to more than about this many times its stored
 * size. trace_growth_is_plausible checks that. */
enum { MOST_GROWTH = 200 };
static inline bool trace_growth_is_plausible(uint64_t size, uint64_t stored) {
    return size <= (64 << 20) + MOST_GROWTH * stored;
}

bool trace_is_being_written(int fd);

/* Whether the file, which may be gzipped, begins with a sound header of a version that we read. */
bool trace_peek_header(const char *path, struct trace_header *header);

/* Reads just the header. */
bool trace_read_header(int fd, const char *path, struct trace_header *header, GError **error);

#endif
