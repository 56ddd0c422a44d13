/* Decodes machine code, with Capstone. Only one thread at a time may use these functions. They
 * never use the program's heap. */
#ifndef PRELOAD_DECODER_H
#define PRELOAD_DECODER_H

#include "arch/arch.h"

/* Where execution goes after an instruction. */
enum flow {
    FLOW_NEXT,   /* to the next instruction */
    FLOW_BRANCH, /* to the target or to the next instruction, by a condition */
    FLOW_CALL,
    FLOW_JUMP,
    FLOW_STOP, /* it returns or traps */
};

struct instruction {
    uintptr_t address;
    size_t size;
    enum flow flow;
    uintptr_t target;     /* of a direct branch, call or jump; otherwise 0 */
    uintptr_t variable;   /* the address that an operand names relative to the pc; otherwise 0 */
    uint8_t modrm_offset; /* where the byte that describes the operands lies, or 0 */
    bool is_padding;      /* it is of a kind that fills the space between functions */
    bool is_movable;      /* arch_move_instruction can copy it */
};

static inline bool instruction_falls_through(const struct instruction *instruction) {
    return instruction->flow != FLOW_JUMP && instruction->flow != FLOW_STOP;
}

/* Decodes the instruction at `address`, and reads nothing from `end` on. False if it is unknown. */
bool decoder_read(uintptr_t address, uintptr_t end, struct instruction *instruction);

/* Decodes the instruction at `*cursor` and moves the cursor past it. Bytes that cannot be decoded
 * are skipped. False at `end`. */
bool decoder_next(uintptr_t *cursor, uintptr_t end, struct instruction *instruction);

/* If the function does nothing but set one global int to 0, returns that int. Otherwise NULL. */
int *decoder_find_cleared_int(uintptr_t function, size_t size);

#endif
