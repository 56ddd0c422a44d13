/* Names what the instructions of a function call or refer to, by following PLT stubs, slots of the
 * GOT, a JIT's relocations, and addresses that wait in registers. */
#ifndef ANALYZER_MAPPING_CALLEES_H
#define ANALYZER_MAPPING_CALLEES_H

#include "arch/disassembler.h"
#include "symbols/machine_code.h"

enum route { ROUTE_DIRECT, ROUTE_PLT, ROUTE_GOT, ROUTE_REGISTER, ROUTE_POINTER };

struct reference {
    const char *symbol; /* interned; NULL if it has no name */
    uint64_t address;   /* in the module, or 0 */
    enum route route;   /* with ROUTE_POINTER, the symbol is that of a variable which holds it */
};

/* Returns a reference for each instruction. `instructions` are one function's, its entry first.
 * The caller frees the array. */
struct reference *callees_find(const struct module_code *code, const GArray *instructions);

#endif
