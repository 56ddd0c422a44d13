/* Works out the size of an alloca. The sizes of basic types are in arch/machine.h. */
#ifndef ANALYZER_IR_LAYOUT_H
#define ANALYZER_IR_LAYOUT_H

#include "ir/ir.h"

struct alloca_size {
    enum { SIZE_KNOWN, SIZE_DYNAMIC, SIZE_UNKNOWN } kind;
    uint64_t bytes;
    uint64_t alignment; /* 0 if the text does not say */
};

struct alloca_size layout_alloca(const struct ir_module *module,
                                 const struct ir_instruction *alloca);

#endif
