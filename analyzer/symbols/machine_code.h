/* Finds the machine code of the modules that a profile's frames lie in. A file is read from the
 * disk, also for a bundle, and only if it is the one that ran. A JIT's object is in the trace. */
#ifndef ANALYZER_SYMBOLS_MACHINE_CODE_H
#define ANALYZER_SYMBOLS_MACHINE_CODE_H

#include "symbols/binary.h"
#include "symbols/spans.h"
#include "symbols/symbolizer.h"

/* The code of one module. Its addresses are the offsets in the module's frames. */
struct module_code {
    const char *name;      /* as in a frame */
    struct binary *binary; /* NULL if the bytes are not at hand */
    const char *problem;   /* then the cause and the remedy */
    GArray *functions;     /* spans of interned symbols */
    struct object *object;
    struct module *module;
    struct symbolizer *symbolizer;
};

struct code_address {
    struct module_code *code;
    uint64_t address;
};

/* Opens each module when it is first asked for, and owns its struct module_code. */
struct machine_code;

struct machine_code *machine_code_new(struct symbolizer *symbolizer);
void machine_code_free(struct machine_code *all);

/* Identifies the module of a frame on a stack, without opening it. NULL for a frame that stands for
 * no machine code, such as a script's. */
struct module *machine_code_module_of(const struct machine_code *all, const struct frame *frame);
struct module_code *machine_code_open(struct machine_code *all, struct module *module);

/* Appends a struct code_address for the start of each function whose name is in the set. With
 * `inlined`, it appends one for each place where such a function was inlined instead. */
void machine_code_find(struct machine_code *all, GHashTable *functions, bool inlined,
                       GArray *addresses);

/* The code of the module whose file has that name, without its folder; or NULL. */
struct module_code *machine_code_of_file(struct machine_code *all, const char *file_name);

/* Sets `frames` to those of the instruction at `address`, outermost first; at least one. */
void module_code_frames(const struct module_code *code, uint64_t address, GArray *frames);

/* Finds the range of the function around `address`, by its symbol or else by its unwind table. The
 * span's value is the symbol or NULL, and the span is empty if there is no such function. */
struct span module_code_function_at(const struct module_code *code, uint64_t address);

/* The symbol of the function, in any file, that began at that address in the running process; or
 * NULL. Only a JIT's code holds such addresses. */
const char *module_code_outside_symbol(const struct module_code *code, uint64_t address);

#endif
