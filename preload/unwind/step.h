/* Steps from a frame to its caller by a rule of elf/rule.h, without ever touching memory that
 * cannot be read. */
#ifndef PRELOAD_STEP_H
#define PRELOAD_STEP_H

#include "unwind/rules.h"

/* A cache of the pages that were found readable. Checking against the thread's stack would not do,
 * since fibers have stacks of their own. */
struct readable_pages {
    uintptr_t last_byte[256];
};

/* True if the word at `address` can be read. It must be aligned, so that it lies on one page. */
INLINE bool readable(struct readable_pages *pages, uintptr_t address) {
    uintptr_t *known = &pages->last_byte[(address >> PAGE_BITS) % COUNT_OF(pages->last_byte)];
    uintptr_t last_byte = (address | (PAGE_BYTES - WORD)) + (WORD - 1);
    if (likely(*known == last_byte))
        return true;
    if (address % WORD || !sys_readable(address))
        return false;
    *known = last_byte;
    return true;
}

/* Like `readable`, but faster if `address` is on the page of `known`, an aligned word that is
 * readable. Most frames end on the page where they begin. */
INLINE bool readable_beside(struct readable_pages *pages, uintptr_t address, uintptr_t known) {
    return likely(!((address ^ known) & ~(uintptr_t)(PAGE_BYTES - WORD))) ||
           readable(pages, address);
}

INLINE uintptr_t word_at(uintptr_t address) { return *(const uintptr_t *)address; }

/* Moves `frame` to its caller. The word just below its stack pointer must be readable. Returns
 * false if the rule gives no way to step, or leads to a bad address; `frame` may then hold
 * garbage. */
INLINE bool step(struct readable_pages *pages, struct frame *frame, uint32_t rule) {
    uintptr_t cfa, fp_slot = 0;
    enum rule_kind kind = rule_kind(rule);
    if (likely(kind <= RULE_FP)) {
        cfa = (kind == RULE_SP ? frame->sp : frame->fp) + rule_size(rule);
        /* With no saved fp, read the return slot and drop it: cheaper than a branch. */
        fp_slot = cfa - (rule_fp_slot(rule) ? rule_fp_slot(rule) : RETURN_SLOT);
    } else if (kind == RULE_REALIGNED && readable(pages, frame->fp - rule_size(rule))) {
        cfa = word_at(frame->fp - rule_size(rule));
        fp_slot = frame->fp;
    } else if (kind == RULE_SIGNAL && readable(pages, frame->sp + SIGNAL_FP_SLOT) &&
               readable(pages, frame->sp + SIGNAL_SP_SLOT) &&
               readable(pages, frame->sp + SIGNAL_PC_SLOT)) {
        *frame = (struct frame){.pc = word_at(frame->sp + SIGNAL_PC_SLOT) | PC_INTERRUPTED,
                                .sp = word_at(frame->sp + SIGNAL_SP_SLOT),
                                .fp = word_at(frame->sp + SIGNAL_FP_SLOT)};
        return readable(pages, frame->sp - RETURN_SLOT);
    } else {
        return false;
    }
    uintptr_t pc_slot = cfa - RETURN_SLOT;
    if (unlikely(cfa <= frame->sp) || !readable_beside(pages, pc_slot, frame->sp - RETURN_SLOT) ||
        !readable_beside(pages, fp_slot, pc_slot))
        return false;
    uintptr_t saved_fp = word_at(fp_slot);
    *frame = (struct frame){
        .pc = word_at(pc_slot), .sp = cfa, .fp = fp_slot == pc_slot ? frame->fp : saved_fp};
    return true;
}

#endif
