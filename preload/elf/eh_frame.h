/* Parses unwind tables: the section .eh_frame and its index, .eh_frame_hdr. The section holds one
 * FDE (frame description entry) for each function. What several FDEs share is in a CIE (common
 * information entry). */
#ifndef PRELOAD_EH_FRAME_H
#define PRELOAD_EH_FRAME_H

#include "base/sys.h"

/* A cursor over bytes. A read past `end` returns 0 and sets `failed`. */
struct reader {
    const uint8_t *at, *end;
    bool failed;
};

uint64_t reader_fixed(struct reader *reader, size_t size);
uint64_t reader_unsigned(struct reader *reader);
int64_t reader_signed(struct reader *reader);
/* Reads a length, and returns a reader of that many bytes after it. */
struct reader reader_block(struct reader *reader);
/* Reads an address in one of the DW_EH_PE encodings. */
uintptr_t reader_pointer(struct reader *reader, uint8_t encoding);

/* A parsed FDE, together with the fields of its CIE. */
struct fde {
    const uint8_t *bytes;
    uintptr_t start, size;
    struct reader common_instructions, instructions;
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t return_column;
    uint8_t pointer_encoding;
    bool signal_frame;
};

/* Sorted pairs of a function's start and its FDE, both as distances from `base`. */
struct fde_index {
    uintptr_t base;
    const struct fde_index_entry { int32_t start, fde; } * entries;
    size_t count;
};

/* Returns the entry after this CIE or FDE, or NULL if `entry` is the mark that ends the table. */
const uint8_t *eh_frame_next(const uint8_t *entry);

/* Returns false if the entry is a CIE, or is damaged. */
bool fde_parse(const uint8_t *bytes, struct fde *fde);

/* Reads a module's .eh_frame_hdr, which may be NULL. */
bool fde_index_init(struct fde_index *index, const uint8_t *header);

/* Finds and parses the FDE that covers `address`. */
bool fde_index_find(const struct fde_index *index, uintptr_t address, struct fde *fde);

#endif
