/* Keeps track of code that lies in no module, from what JITs report through any of their
 * interfaces: object files, symbols and unwind tables.
 *
 * Each object or symbol gets a new code id, and whatever was known of its addresses is dropped. So
 * an address that is used again never takes an old name. */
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

/* The object's section headers. `*count` is 0 if it is no ELF file. */
const Elf64_Shdr *jit_sections_of(const struct jit_object *object, size_t *count);

/* The functions from here to jit_add_module_tables take the catalog's lock themselves. */
void jit_add_object(const struct jit_object *object);
void jit_remove_object(const struct jit_object *object);

/* Copies a module's optimized IR into the trace. Returns its hash. */
uint64_t jit_add_ir(const char *text, size_t size);

/* Says that the next object which this thread adds was compiled from the IR with that hash. 0 means
 * that its IR is not known. */
void jit_expect_object_of(uint64_t ir_hash);

/* Add and remove unwind tables. `bytes` is a whole .eh_frame section, or one FDE (the table of one
 * function). */
void jit_add_tables(const uint8_t *bytes);
void jit_remove_tables(const uint8_t *bytes);

/* Adds the unwind tables of a module that was linked with no index of them, as Julia's packages
 * are. */
void jit_add_module_tables(const struct link_map *module);

/* Call the functions below under the catalog's lock. */

/* Names a range of code. `lines` holds debug entries in the format of a jitdump. The caller must
 * call rules_forget for the range. */
void jit_add_symbol(uintptr_t start, size_t size, const char *name, size_t name_size,
                    const void *lines, size_t lines_size);

/* The code id of the object or symbol at `address`; 0 if there is none. In a forked child, this
 * announces an inherited object anew. */
uint32_t jit_code_at(uintptr_t address);

bool jit_find_fde(uintptr_t address, struct fde *fde);

/* True if `address` lies in a symbol whose code visibly sets up a frame pointer before that
 * address. */
bool jit_has_frame_pointer(uintptr_t address);

#endif
