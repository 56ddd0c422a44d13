/* One process's trace file: its header, and an index of its segments. A cut or damaged file is
 * read as far as it is sound, and so is one that is still being written. */
#ifndef ANALYZER_TRACE_TRACE_H
#define ANALYZER_TRACE_TRACE_H

#include <alloctrace/format.h>

#include "base/fail.h"

struct segment {
    struct trace_chunk chunk;
    uint64_t offset; /* of the stored bytes */
    GBytes *ring;    /* instead of them, if the segment was still in its ring */
};

struct trace {
    char *path;
    int fd;
    uint64_t base, size; /* of the part of the file that it is; all offsets are within that */
    struct trace_header header;
    GArray *event_segments, *catalog_segments; /* of struct segment, by stream and sequence */
    bool running;                              /* its writer lives */
    uint64_t missing_bytes;                    /* by which the file is shorter than it was */
    uint64_t damaged_parts;
    uint64_t first_damage; /* an offset */
    struct ZSTD_DCtx_s *decompressor;
};

struct trace *trace_open(const char *path, GError **error);

/* One of those in a bundle. */
struct trace *trace_open_part(const char *path, uint64_t base, uint64_t size, GError **error);

void trace_close(struct trace *trace);

/* The segment's bytes; or NULL, with the damage counted. */
GBytes *trace_load(struct trace *trace, const struct segment *segment);

void trace_count_damage(struct trace *trace, uint64_t offset);

/* Whether that many bytes of a catalog, or of a bundle's records, may come from those stored. */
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
