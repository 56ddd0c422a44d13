/* A routine is the machine code of one function: its main range, and the cold parts that the
 * compiler moved elsewhere. This finds and disassembles them. */
#ifndef ANALYZER_MAPPING_ROUTINE_H
#define ANALYZER_MAPPING_ROUTINE_H

#include "mapping/callees.h"

struct routine {
    struct module_code *code;
    GArray *parts;                /* spans of symbols, which may be NULL; the main range is first */
    GArray *instructions;         /* part after part */
    struct reference *references; /* one for each instruction */
};

/* Reads the routine around `address`. Returns false if no symbol or unwind table covers that
 * address, or the module lacks the bytes. */
bool routine_init(struct routine *routine, struct module_code *code, uint64_t address);
void routine_deinit(struct routine *routine);

/* The index of the instruction that has a byte at `address`, or -1. */
int routine_find(const struct routine *routine, uint64_t address);

#endif
