/* What is known of each language and runtime. A new one is a file here and a line in runtimes.c. */
#ifndef ANALYZER_RUNTIMES_H
#define ANALYZER_RUNTIMES_H

#include "symbols/frame.h"
#include "trace/catalog.h"

enum frame_part {
    PART_NAME,
    PART_NAME_WITHOUT_FILE, /* the name, if there is no file to go by */
    PART_SYSTEM_NAME,       /* the name, if an earlier rule gave FRAME_SYSTEM */
    PART_FILE,
    PART_MODULE,
};

/* A frame gets `traits` if that part of it matches any of the patterns, which are separated by
 * '|'. A pattern may begin or end with '*'. */
struct frame_rule {
    enum frame_part part;
    unsigned traits;
    const char *patterns;
};

struct runtime {
    const struct frame_rule *rules; /* ends with one that has no patterns */
};

extern const struct runtime native_runtime, rust_runtime;

/* Sets the frame's traits. */
void runtimes_classify(struct frame *frame, const struct code *code);

#endif
