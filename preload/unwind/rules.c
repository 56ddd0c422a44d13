#include "unwind/rules.h"

#include "code/modules.h"
#include "log/catalog.h"
#include "log/stacks.h"
#include "log/tracer.h"
#include "unwind/cfi.h"

static uint32_t hash_of(const struct table_entry *entry) { return hash_word(entry->key); }

struct table rules_table = {.hash_of = hash_of};

bool rules_reset(void) { return table_reset(&rules_table); }

void rules_forget(uintptr_t start, size_t size) {
    table_remove_range(&rules_table, ~PC_INTERRUPTED, start, size + 1);
    tracer_new_epoch();
}

/* A call may be the last instruction of its function, so a return address stands for the byte
 * before it. */
static uintptr_t instruction_of(uintptr_t pc) {
    return pc & PC_INTERRUPTED ? pc & ~PC_INTERRUPTED : pc - 1;
}

bool rules_find_tables(uintptr_t address, struct fde_index *index) {
    struct image image;
    return image_find(address, &image) && fde_index_init(index, image.unwind_index);
}

static uint32_t read_rule(uintptr_t pc) {
    uintptr_t address = instruction_of(pc);
    struct fde_index index;
    struct fde fde;
    if (rules_find_tables(address, &index) && fde_index_find(&index, address, &fde))
        return cfi_rule_at(&fde, address);
    /* The loader's entry point, which runs the libraries' constructors, has no table. */
    return image_contains(&loader_image, address) ? RULE_OUTERMOST : RULE_NONE;
}

uint32_t rules_peek(uintptr_t pc) {
    return tracer_state() == TRACER_ON ? rules_find(pc).rule : read_rule(pc);
}

static uint32_t announce_site(uintptr_t pc) {
    struct image image;
    uint32_t code = image_find(instruction_of(pc), &image) ? modules_code_of(&image) : 0;
    uintptr_t offset = (pc & ~PC_INTERRUPTED) - (code ? image.module->l_addr : 0);
    return stacks_new_site(pc & PC_INTERRUPTED ? SITE_INTERRUPTED : SITE_RETURN, code, offset);
}

SLOW struct landmark rules_learn(uintptr_t pc) {
    if (!pc)
        return (struct landmark){RULE_NONE, 0};
    struct landmark landmark = {read_rule(pc), 0};
    if (pc & PC_INTERRUPTED)
        STORE(tracer.handlers_allocate, true);
    if (!catalog_lock())
        return landmark;
    uint64_t value = table_find(&rules_table, pc, hash_word(pc));
    if (!value) {
        value = (uint64_t)announce_site(pc) << 32 | landmark.rule;
        table_put(&rules_table, pc, value);
    }
    catalog_unlock();
    return rules_unpack(value);
}
