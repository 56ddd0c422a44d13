/* Disassembles x86-64 code with Capstone, and says of each instruction what is needed to follow
 * jumps and to name the targets of calls. */
#ifndef ANALYZER_ARCH_DISASSEMBLER_H
#define ANALYZER_ARCH_DISASSEMBLER_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum flow { FLOW_NEXT, FLOW_CALL, FLOW_JUMP, FLOW_BRANCH, FLOW_STOP };

/* The operand that an instruction jumps to, calls, or reads. */
enum operand_kind {
    OPERAND_NONE,
    OPERAND_CONSTANT,    /* `value` itself, which may be an address */
    OPERAND_MEMORY,      /* the word at the address `value` */
    OPERAND_REGISTER,    /* the register with the number `value` */
    OPERAND_AT_REGISTER, /* the word that this register points to */
};

enum { REGISTERS = 16, NO_REGISTER = -1 };

struct instruction {
    uint64_t address;
    const char *text; /* in Intel's syntax; it lasts until the process ends */
    enum flow flow;
    enum operand_kind operand;
    uint64_t value;
    uint32_t size;
    uint32_t stack_bytes; /* what it takes off the stack pointer, if that is a constant */
    int loads;            /* the register that it copies the operand to, or NO_REGISTER */
    uint16_t changes;     /* a bit for each register that it may change */
    bool is_padding;
    bool is_unknown; /* Capstone could not decode it, so the text is its bytes */
    bool is_lost;    /* its size is not known either, so the next ones may be wrong */
};

/* Appends a struct instruction for each instruction in the bytes, which lie at `address`. */
void disassemble(const uint8_t *bytes, size_t size, uint64_t address, GArray *instructions);

/* For other files in this folder: Capstone's handle, and the number of the general register that
 * one of Capstone's names is a part of, or NO_REGISTER. */
size_t disassembler_handle(void);
int register_number(unsigned name);

/* True if a frame whose address is that DWARF register plus `offset` has only just been called. */
static inline bool frame_rule_is_entry(uint64_t dwarf_register, uint64_t offset) {
    enum { DWARF_RSP = 7 };
    return dwarf_register == DWARF_RSP && offset == sizeof(uint64_t);
}

#endif
