/* Code that lies in no module: what JITs have said of it, through whichever interface.
 *
 * Each object or symbol gets a new code id, and whatever was known of its addresses is dropped, so
 * a reused address never takes an old name. */
#ifndef PRELOAD_JIT_H
#define PRELOAD_JIT_H

#include "base/spans.h"
#include <link.h>

#include "elf/eh_frame.h"

/* An ELF object that a JIT keeps for debuggers, as the GDB interface lays it out. */
struct jit_object {
    const struct jit_object *next, *previous;
    const uint8_t *bytes;
    uint64_t size;
};

/* Each of these takes the catalog's lock. */
void jit_add_object(const struct jit_object *object);
void jit_remove_object(const struct jit_object *object);

/* Copies a module's optimized IR into the trace. Returns its hash. */
uint64_t jit_add_ir(const char *text, size_t size);

/* The next object that this thread adds is compiled from the IR with that hash; 0 if not known. */
void jit_expect_object_of(uint64_t ir_hash);

/* `bytes` is a whole .eh_frame, or one FDE. */
void jit_add_tables(const uint8_t *bytes);
void jit_remove_tables(const uint8_t *bytes);

/* Those of a module that was linked with no index of them, as Julia links its packages. */
void jit_add_module_tables(const struct link_map *module);

/* The rest is under the catalog's lock. */

/* `lines` holds a jitdump's debug entries, as it has them. The caller drops the old rules. */
void jit_add_symbol(uintptr_t start, size_t size, const char *name, size_t name_size,
                    const void *lines, size_t lines_size);

/* Its code id, announced if it has to be; 0 if nothing is known of the address. */
uint32_t jit_code_at(uintptr_t address);

bool jit_find_fde(uintptr_t address, struct fde *fde);

/* Whether a symbol's code can be seen to set up a frame pointer before it reaches `address`. */
bool jit_has_frame_pointer(uintptr_t address);

#endif
