/* Judges what an instruction means for the heap, from its IR and from what was measured at it. */
#ifndef ANALYZER_MAPPING_CLASSES_H
#define ANALYZER_MAPPING_CLASSES_H

#include "ir/layout.h"
#include "mapping/mapping.h"

enum ir_class {
    CLASS_NONE,
    CLASS_STACK,
    CLASS_HEAP,
    CLASS_HIDDEN,
    CLASS_MAY_ALLOCATE,
    CLASS_UNKNOWN
};

struct judgement {
    enum ir_class class;
    const struct measurement *measurement; /* or NULL */
    struct alloca_size stack;
    uint64_t assumed;   /* the alignment that the code assumes of what an allocator returns, or 0 */
    bool only_throwing; /* whatever it allocates is on the way to a throw */
    char *explanation;  /* the caller's to free; NULL with CLASS_NONE */
};

const char *class_name(enum ir_class class);

struct judgement classes_judge(const struct mapping *mapping,
                               const struct mapped_function *function,
                               const struct ir_instruction *instruction,
                               const struct profile *profile);

#endif
