/* Evidence is all that is known of the allocations in one bucket, from which their cause is worked
 * out. */
#ifndef ANALYZER_CAUSES_EVIDENCE_H
#define ANALYZER_CAUSES_EVIDENCE_H

#include <stddef.h>

#include "causes/cause.h"
#include "causes/memo.h"
#include "frames/frame.h"
#include "query/counts.h"
#include "query/sizes.h"

struct evidence {
    /* The whole stack from the outermost frame on, without a runtime's machinery. */
    const struct frame *const *stack;
    size_t depth;
    /* The charged frame, or NULL; and the frames inside it, which are the end of `stack`. */
    const struct frame *charged, *const *frames;
    size_t count;

    const struct frame *wrapper; /* the entry wrapper that made the allocations, or NULL */
    const struct frame *entry;   /* the function of a runtime that was called for them, or NULL */
    const char *heap, *type;
    const struct counts *counts;
    struct typed_code *typed_code; /* see typed/typed.h */
    const struct sizes *sizes;

    /* Use evidence_line or evidence_line_at. */
    const char *(*read_line)(void *reader, const char *file, const struct file_version *version,
                             uint32_t line);
    void *reader;
    struct memo *memo; /* see causes/memo.h; may be NULL */
};

/* Returns a line of a source file without its line break, or NULL. It lasts as long as the profile.
 * `version` may be NULL. A file that has changed since the run has no lines. */
static inline const char *evidence_line_at(const struct evidence *evidence, const char *file,
                                           const struct file_version *version, uint32_t line) {
    return file && line ? evidence->read_line(evidence->reader, file, version, line) : NULL;
}

/* As evidence_line_at, for the line of a frame, which may be NULL. */
static inline const char *evidence_line(const struct evidence *evidence,
                                        const struct frame *frame) {
    return frame ? evidence_line_at(evidence, frame->file, frame->version, frame->line) : NULL;
}

#endif
