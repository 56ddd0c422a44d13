/* Names a module's global, thread-local and local variables, from its symbols and its debug data,
 * or from what a bundle holds of them. */
#ifndef ANALYZER_SYMBOLS_VARIABLES_H
#define ANALYZER_SYMBOLS_VARIABLES_H

#include "symbols/locals.h"
#include "symbols/symbolizer.h"

struct module;

/* It lasts as long as the symbolizer. Its texts are interned. */
struct variable {
    const char *symbol;
    struct module *module;
    bool was_found; /* a lookup has returned it, so a bundle must hold it */
    /* variable_describe sets these. The file is NULL where the debug data does not have it. */
    const char *name, *file;
    uint32_t line;
};

/* The variable around an offset in the module; or NULL. */
struct variable *variable_at(struct symbolizer *symbolizer, const struct code *code,
                             uint64_t offset);

/* The variable around an offset in the module's thread-local block; or NULL. */
struct variable *variable_in_thread(struct symbolizer *symbolizer, const struct code *code,
                                    uint64_t offset);

/* Fills in the name, the file and the line. The first call for a module reads all its debug data.
 */
void variable_describe(struct symbolizer *symbolizer, struct variable *variable);

/* The interned name of the local variable in a slot of the frame that is at that site; or NULL. */
const char *variable_in_frame(struct symbolizer *symbolizer, const struct catalog *catalog,
                              uint32_t site, struct frame_slot slot);

/* Appends a bundle's records for the variables that lookups have returned. */
void variables_pack(struct symbolizer *symbolizer, GByteArray *records);

#endif
