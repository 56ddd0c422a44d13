/* How a runtime adds frames that the machine's stack does not show, such as an interpreter's own or
 * those of the code that made a task. */
#ifndef PRELOAD_ANNOTATIONS_H
#define PRELOAD_ANNOTATIONS_H

#include "unwind/walk.h"

/* Where annotators remember the last stack. Each lane has its own, which starts as zeros. */
struct annotator_memory {
    struct last_line {
        const char *file;
        uint32_t line, site;
    } last_line;                                /* for a runtime that tells only of one line */
    uintptr_t interpreter[6 * TRACE_MAX_DEPTH]; /* for one that has a whole stack of its own */
};

/* Returns the node that stands for the machine frames of `node` together with the runtime's.
 * `walker` has just walked those machine frames. */
typedef uint32_t annotator(struct walker *walker, struct annotator_memory *memory, uint32_t node);

/* From now on `annotate` adds an interpreter's frames to the stacks of all threads. False if
 * another interpreter's annotator does so already. */
bool stacks_annotate_all_with(annotator *annotate);

/* Has `poll` called before each stack is walked, or with NULL no longer. `poll` returns whether any
 * code has got a new name. */
void stacks_poll_code_with(bool (*poll)(void));

#endif
