/* A cache, shared by all threads, of each code address that a stack has passed through. It holds
 * the address's site, which is its id in the trace, and its rule, which says how to find the
 * caller's frame (see elf/rule.h). */
#ifndef PRELOAD_RULES_H
#define PRELOAD_RULES_H

#include "base/table.h"
#include "elf/eh_frame.h"
#include "elf/rule.h"

/* This bit is set in a frame's pc if a signal interrupted the code there. Otherwise the pc is a
 * return address. */
#define PC_INTERRUPTED ((uintptr_t)1 << 63)

/* What the cache holds for one address. The site is 0 if it could not be announced. */
struct landmark {
    uint32_t rule, site;
};

extern struct table rules_table;

bool rules_reset(void);

/* Drops the landmarks of code that has gone or changed, and makes every thread forget the stacks
 * that it remembers. Call it under the catalog's lock. */
void rules_forget(uintptr_t start, size_t size);

/* Finds the unwind table (FDE) of the function that holds `address`, in a module or in a JIT's
 * code. */
bool rules_find_fde(uintptr_t address, struct fde *fde);

/* Returns only the rule for `pc`. Unlike rules_find, this also works while tracing is off. */
uint32_t rules_peek(uintptr_t pc);

/* True for code in a module whose rule comes from its instructions, as it has no unwind table. */
bool rules_is_without_table(uintptr_t pc);

/* Like rules_find, but tells no source of the code, so it is safe while other threads are stopped.
 * The site may be 0 unless `needs_site` is set. */
struct landmark rules_find_quietly(uintptr_t pc, bool needs_site);

struct landmark rules_learn(uintptr_t pc);

INLINE struct landmark rules_unpack(uint64_t value) {
    return (struct landmark){(uint32_t)value, (uint32_t)(value >> 32)};
}

INLINE struct landmark rules_find(uintptr_t pc) {
    uint64_t value = table_find(&rules_table, pc, hash_word(pc));
    return likely(value) ? rules_unpack(value) : rules_learn(pc);
}

#endif
