/* The few x86-64 instructions that the tracer recognizes in other code, or writes into it. */
#ifndef PRELOAD_INSTRUCTIONS_H
#define PRELOAD_INSTRUCTIONS_H

#include "arch/arch.h"

enum { NEAR_JUMP_SIZE = 5, FAR_JUMP_SIZE = 14, NEAR_REACH = 1 << 30 };

/* Writes into `bytes` a jump that will lie at `from`. */
static inline void arch_near_jump(uint8_t *bytes, uintptr_t from, uintptr_t to) {
    int32_t distance = (int32_t)(to - from - NEAR_JUMP_SIZE);
    bytes[0] = 0xe9;
    memcpy(bytes + 1, &distance, sizeof distance);
}

static inline void arch_far_jump(uint8_t *bytes, uintptr_t to) {
    static const uint8_t through_next_word[] = {0xff, 0x25, 0, 0, 0, 0};
    memcpy(mempcpy(bytes, through_next_word, sizeof through_next_word), &to, sizeof to);
}

/* The length of an instruction that prologues use and that runs anywhere; otherwise 0. */
static inline size_t arch_movable_instruction(const uint8_t *code) {
    if (memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 || memcmp(code, "\x48\x83\xec", 3) == 0)
        return 4; /* endbr64; sub $imm8, %rsp */
    if (code[0] == 0xb8)
        return 5; /* mov $imm32, %eax */
    if (memcmp(code, "\x48\xc7\xc0", 3) == 0)
        return 7; /* mov $imm32, %rax */
    if (memcmp(code, "\x64\x48\x8b\x04\x25", 5) == 0)
        return 9; /* mov %fs:offset, %rax */
    size_t prefix = (code[0] & 0xf0) == 0x40;
    if ((code[prefix] & 0xf0) == 0x50 || code[prefix] == 0x90)
        return prefix + 1; /* push, pop, nop */
    if (code[prefix] == 0x8d && (code[prefix + 1] & 0xc0) == 0x40 && (code[prefix + 1] & 7) != 4)
        return prefix + 3; /* lea from a register and a byte */
    bool is_between_registers = code[prefix] == 0x89 && code[prefix + 1] >= 0xc0;
    return is_between_registers ? prefix + 2 : 0;
}

/* How many bytes of a function must move to make room for a near jump; 0 if they cannot. */
static inline size_t arch_movable_prologue(const uint8_t *code) {
    enum { RET = 0xc3 };
    size_t size = 0;
    for (size_t length; size < NEAR_JUMP_SIZE; size += length) {
        /* After a return, padding up to the next multiple of 16 may be overwritten too. */
        if (code[size] == RET && (uintptr_t)code % 16 == 0)
            return size + 1 == NEAR_JUMP_SIZE || code[size + 1] == 0xcc || code[size + 1] == 0x66 ||
                           memcmp(code + size + 1, "\x0f\x1f", 2) == 0 ||
                           memcmp(code + size + 1, "\x90\x90\x90\x90", 4) == 0
                       ? NEAR_JUMP_SIZE
                       : 0;
        length = arch_movable_instruction(code + size);
        if (!length)
            return 0;
    }
    return size;
}

/* The address that four bytes name as a distance, in an instruction that ends `rest` after them. */
static inline uintptr_t arch_relative(const uint8_t *field, size_t rest) {
    int32_t distance;
    memcpy(&distance, field, sizeof distance);
    return (uintptr_t)field + sizeof distance + rest + (uintptr_t)(intptr_t)distance;
}

/* These look at bytes that need not begin an instruction, so their finds must be confirmed. Each
 * returns an address, or 0. */
enum { LONGEST_PATTERN = 10 };

static inline uintptr_t arch_call_target(const uint8_t *code) {
    return code[0] == 0xe8 ? arch_relative(code + 1, 0) : 0;
}

/* The variable that a load or a lea names. */
static inline uintptr_t arch_loaded_variable(const uint8_t *code) {
    return (code[0] == 0x8b || code[0] == 0x8d) && (code[1] & 0xc7) == 5
               ? arch_relative(code + 2, 0)
               : 0;
}

/* The int that the instruction sets to 0. That 0 lies STORED_INT bytes into it. */
enum { STORED_INT = 6 };

static inline uintptr_t arch_cleared_int(const uint8_t *code) {
    return memcmp(code, "\xc7\x05", 2) == 0 && memcmp(code + STORED_INT, "\0\0\0", 4) == 0
               ? arch_relative(code + 2, sizeof(int))
               : 0;
}

/* Whether these first bytes of a function set up a frame pointer. */
static inline bool arch_sets_frame_pointer(const void *code, size_t size) {
    return memmem(code, size, "\x55\x48\x89\xe5", 4) || memmem(code, size, "\x55\x48\x8b\xec", 4);
}

/* In such a frame: the distance from fp to the CFA, and from there back to the caller's fp. */
enum { FRAME_RECORD_SIZE = 2 * WORD };

#endif
