/* What is known of each address that a stack has passed through: its site, and its rule. All
 * threads share it. */
#ifndef PRELOAD_RULES_H
#define PRELOAD_RULES_H

#include "base/table.h"
#include "elf/eh_frame.h"
#include "elf/rule.h"

/* Set in a frame's pc when it was interrupted there, and is not returning there. */
#define PC_INTERRUPTED ((uintptr_t)1 << 63)

/* The site is 0 if it could not be announced. */
struct landmark {
    uint32_t rule, site;
};

extern struct table rules_table;

bool rules_reset(void);

/* Drops what is known of code that has gone or changed, in every thread's last stack too. Under
 * the catalog's lock. */
void rules_forget(uintptr_t start, size_t size);

/* The description of the function around `address`, in a module or from a JIT. */
bool rules_find_fde(uintptr_t address, struct fde *fde);

/* The rule alone. Needs no trace. */
uint32_t rules_peek(uintptr_t pc);

struct landmark rules_learn(uintptr_t pc);

INLINE struct landmark rules_unpack(uint64_t value) {
    return (struct landmark){(uint32_t)value, (uint32_t)(value >> 32)};
}

INLINE struct landmark rules_find(uintptr_t pc) {
    uint64_t value = table_find(&rules_table, pc, hash_word(pc));
    return likely(value) ? rules_unpack(value) : rules_learn(pc);
}

#endif
