/* The steward's side of a trace that is recorded with --keep: it walks the chunks, and replaces the
 * start of the log with a new base. <alloctrace/slabs.h> says why that is safe at any moment. */
#ifndef ANALYZER_TRACE_REWRITER_H
#define ANALYZER_TRACE_REWRITER_H

#include "trace/slabs.h"
#include "trace/trace.h"

struct rewriter {
    char *path; /* the name that it had when it was opened; an exec may change that */
    int fd;
    struct trace_header *header; /* mapped, as is the next */
    struct trace_keep *keep;
};

/* Returns NULL unless a running program is recording there with --keep, and has no other steward.
 */
struct rewriter *rewriter_open(const char *path);
void rewriter_free(struct rewriter *rewriter);

static inline struct trace_fold rewriter_fold(const struct rewriter *rewriter) {
    return rewriter->keep->folds[rewriter->keep->generation % 2];
}

/* Makes `base` the trace's base, and frees the log before `log_start`. Stores the number of the
 * slab after the last that it wrote in `extent`. After an error the trace is as it was. */
bool rewriter_replace(struct rewriter *rewriter, const GByteArray *base, uint64_t log_start,
                      uint64_t *extent, GError **error);

/* Reads the head of the chunk at `*offset`, and advances that to the next chunk. */
bool rewriter_read_head(const struct slabs *slabs, uint64_t *offset, struct segment *segment);

/* Appends a chunk to a base. `chunk` gives the kind, the stream and the sequence number. */
void base_add(GByteArray *base, struct trace_chunk chunk, const void *bytes, size_t size);

/* Appends a chunk to a base as it is. */
bool base_copy(GByteArray *base, const struct slabs *slabs, const struct segment *segment);

#endif
