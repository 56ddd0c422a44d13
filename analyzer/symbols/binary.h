/* Reads what a disassembler needs from an ELF file, or from a JIT's image of one: its bytes, its
 * relocations, the names of its data, and the ranges of its unwind tables. Addresses are those of
 * the section headers. */
#ifndef ANALYZER_SYMBOLS_BINARY_H
#define ANALYZER_SYMBOLS_BINARY_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct binary;

/* Returns NULL unless the bytes are an ELF file for x86-64. */
struct binary *binary_new(GBytes *bytes);
void binary_free(struct binary *binary);

/* Returns the bytes from `address` to the end of its section; NULL if the file lacks them. */
const uint8_t *binary_bytes_at(const struct binary *binary, uint64_t address, size_t *size);

/* The name of the section around `address`, or NULL. */
const char *binary_section_at(const struct binary *binary, uint64_t address);

/* What a linker or a loader fills in at some place: a symbol, or else an address in this file. */
struct relocation {
    const char *symbol;
    uint64_t address;
    bool is_slot; /* it gives the symbol's slot in the GOT, and not the symbol itself */
};

/* The first relocation in the `size` bytes at `address`, or NULL. */
const struct relocation *binary_relocation_in(const struct binary *binary, uint64_t address,
                                              size_t size);

/* The symbol of the variable around `address`, or NULL. */
const char *binary_variable_at(const struct binary *binary, uint64_t address);

/* Finds the range of code that the unwind table around `address` describes. */
bool binary_unwind_range(const struct binary *binary, uint64_t address, uint64_t *start,
                         uint64_t *end);

/* True if the unwind tables say that a frame is set up at `address`, so no function begins there.
 */
bool binary_has_frame_at(const struct binary *binary, uint64_t address);

#endif
