/* A rule says, in 32 bits, how to get from a frame to its caller. It does so by way of the CFA, the
 * canonical frame address, which is the caller's stack pointer. */
#ifndef PRELOAD_RULE_H
#define PRELOAD_RULE_H

#include "base/sys.h"

enum rule_kind {
    RULE_SP,        /* CFA = sp + size; the caller's fp is at CFA - fp_slot, or is unchanged */
    RULE_FP,        /* like RULE_SP, but CFA = fp + size */
    RULE_REALIGNED, /* the CFA is stored at fp - size, and the caller's fp at fp */
    RULE_SIGNAL,    /* a signal trampoline: the frame holds the interrupted registers */
    RULE_OUTERMOST, /* there is no caller */
    RULE_HARD,      /* no other kind can express the unwind table, so libunwind must read it */
    RULE_NONE,      /* no unwind table covers the code */
};

/* A rule's fields, from the low bits up, are kind, fp_slot and size. The last two count words. */
enum { RULE_KIND_BITS = 3, RULE_SLOT_BITS = 8, RULE_SIZE_BITS = 21 };

INLINE enum rule_kind rule_kind(uint32_t rule) { return rule & ((1 << RULE_KIND_BITS) - 1); }

INLINE uintptr_t rule_fp_slot(uint32_t rule) {
    return (uintptr_t)(rule >> RULE_KIND_BITS & ((1 << RULE_SLOT_BITS) - 1)) * WORD;
}

INLINE uintptr_t rule_size(uint32_t rule) {
    return (uintptr_t)(rule >> (RULE_KIND_BITS + RULE_SLOT_BITS)) * WORD;
}

/* Packs a rule from counts of bytes. Returns RULE_HARD if they do not fit. */
static inline uint32_t rule_make(enum rule_kind kind, int64_t size, int64_t fp_slot) {
    if (size % WORD || fp_slot % WORD || (uint64_t)size / WORD >> RULE_SIZE_BITS ||
        (uint64_t)fp_slot / WORD >> RULE_SLOT_BITS)
        return RULE_HARD;
    return (uint32_t)(kind | fp_slot / WORD << RULE_KIND_BITS |
                      size / WORD << (RULE_KIND_BITS + RULE_SLOT_BITS));
}

#endif
