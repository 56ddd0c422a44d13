/* Decodes debug locations from a module's metadata. Texts are interned, or NULL. */
#ifndef ANALYZER_IR_METADATA_H
#define ANALYZER_IR_METADATA_H

#include "ir/ir.h"

enum { DEEPEST_INLINING = 256 };

struct ir_location {
    uint32_t line, column;
    int32_t scope;
};

/* Fills in the location and those that it is inlined at, outermost first. Returns their number. */
size_t metadata_chain(const struct ir_module *module, int32_t location,
                      struct ir_location chain[DEEPEST_INLINING]);

uint32_t metadata_discriminator(const struct ir_module *module, int32_t scope);
const char *metadata_file(const struct ir_module *module, int32_t scope);

/* The line at which a subprogram begins, or 0. */
uint32_t metadata_line(const struct ir_module *module, int32_t subprogram);

/* Whether a function of that name was inlined into this one. */
bool metadata_inlines(const struct ir_function *function, const char *wanted);

/* True if the instruction comes from an inlined function of that name. */
bool metadata_is_within(const struct ir_module *module, const struct ir_instruction *instruction,
                        const char *wanted);

/* The quoted text after `label` in a node. */
const char *metadata_text(struct slice node, const char *label);

struct ir_place {
    const char *file;
    uint32_t line;
};

/* Returns the instruction's place in its own function's source. `innermost` gets its place in the
 * innermost function that was inlined there. */
struct ir_place metadata_place(const struct ir_module *module,
                               const struct ir_instruction *instruction,
                               struct ir_place *innermost);

#endif
