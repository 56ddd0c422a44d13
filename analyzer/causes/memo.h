/* Remembers what was worked out about frames. A profile may have a million buckets, but they share
 * few frames, and reading a frame's name or source takes regular expressions. */
#ifndef ANALYZER_CAUSES_MEMO_H
#define ANALYZER_CAUSES_MEMO_H

#include <stdint.h>

struct evidence;

/* A question must hold all that its answer depends on, but for the text of source files. */
struct question {
    uintptr_t asker;      /* the address of the function that answers such questions */
    const void *about[3]; /* frames, causes or interned texts */
    uint64_t numbers[2];
};

typedef const void *answer_function(const struct evidence *evidence,
                                    const struct question *question);

struct memo *memo_new(void);
void memo_free(struct memo *memo);

/* Calls `answer` unless the evidence's memo has this question. It fills in `asker` itself. */
const void *memo_ask(const struct evidence *evidence, answer_function *answer,
                     struct question question);

#endif
