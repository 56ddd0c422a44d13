#include "unwind/rules.h"

#include <sys/auxv.h>

#include "arch/instructions.h"
#include "elf/cfi.h"
#include "elf/dynamic.h"
#include "elf/stubs.h"
#include "store/catalog.h"
#include "store/stacks.h"
#include "store/tracer.h"
#include "unwind/jit.h"
#include "unwind/modules.h"

struct table rules_table = {.hash_of = table_hash_of_key};

bool rules_reset(void) { return table_reset(&rules_table); }

/* A JIT announces many short functions, and trying each of their addresses is quicker than reading
 * the whole table. */
void rules_forget(uintptr_t start, size_t size) {
    if (size < rules_table.count / 4) {
        for (size_t offset = 0; offset <= size; offset++) {
            table_remove(&rules_table, start + offset);
            table_remove(&rules_table, (start + offset) | PC_INTERRUPTED);
        }
    } else {
        table_remove_range(&rules_table, ~PC_INTERRUPTED, start, size + 1);
    }
    tracer_new_epoch();
}

/* A call may be the last instruction of its function, so a return address stands for the byte
 * before it. */
static uintptr_t instruction_of(uintptr_t pc) {
    return pc & PC_INTERRUPTED ? pc & ~PC_INTERRUPTED : pc - 1;
}

/* A signal may interrupt a stub, which has no unwind table and no name. The place in the patched
 * function that the stub stands for has both. No return address points into a stub. */
static uintptr_t outside_stubs(uintptr_t pc) {
    return pc & PC_INTERRUPTED ? stubs_origin(pc & ~PC_INTERRUPTED) | PC_INTERRUPTED : pc;
}

static bool find_module_fde(uintptr_t address, struct fde *fde) {
    struct image image;
    struct fde_index index;
    return image_find(address, &image) && fde_index_init(&index, image.unwind_index) &&
           fde_index_find(&index, address, fde);
}

bool rules_find_fde(uintptr_t address, struct fde *fde) {
    if (find_module_fde(address, fde))
        return true;
    if (!catalog_lock())
        return false;
    bool found = jit_find_fde(address, fde);
    catalog_unlock();
    return found;
}

/* True for code that is the outermost frame of a stack but has no unwind table to say so. There are
 * three kinds: the loader's entry point, which runs the libraries' constructors; the entry point of
 * a program from an old toolchain; and the bottom of a fiber, whose return address makecontext sets
 * to the first byte of a function in libc. */
static bool is_entry_point(uintptr_t address) {
    struct image image;
    struct fde next;
    if (image_contains(&loader_image, address) || address - getauxval(AT_ENTRY) < ENTRY_CODE_SIZE)
        return true;
    return image_find(address, &image) && strstr(image.module->l_name, "/libc.so") &&
           find_module_fde(address + 1, &next);
}

/* The rule for the two functions from which old toolchains run a library's constructors, which
 * arch/instructions.h describes. RULE_NONE for any other code. */
static uint32_t old_constructors_rule(uintptr_t address) {
    struct image image;
    if (!image_find(address, &image) || !sys_readable(address + 1))
        return RULE_NONE;
    if (arch_is_constructor_loop((const void *)(address + 1)))
        return rule_make(RULE_FP, FRAME_RECORD_SIZE, FRAME_RECORD_SIZE);
    uintptr_t offset = dynamic_value(image.module, DT_INIT), init = image.module->l_addr + offset;
    bool is_in_init = offset && address - init < INIT_CODE_SIZE &&
                      arch_is_init_code((const void *)init) && address - init >= INIT_PROLOGUE_SIZE;
    return is_in_init ? rule_make(RULE_SP, INIT_FRAME_SIZE, 0) : RULE_NONE;
}

static uint32_t module_rule(uintptr_t address) {
    struct fde fde;
    if (find_module_fde(address, &fde))
        return cfi_rule_at(&fde, address);
    return is_entry_point(address) ? RULE_OUTERMOST : old_constructors_rule(address);
}

bool rules_is_without_table(uintptr_t pc) {
    struct fde fde;
    return !find_module_fde(instruction_of(pc), &fde) &&
           old_constructors_rule(instruction_of(pc)) != RULE_NONE;
}

static uint32_t jit_rule(uintptr_t pc) {
    struct fde fde;
    if (jit_find_fde(instruction_of(pc), &fde))
        return cfi_rule_at(&fde, instruction_of(pc));
    /* An interrupted function may be in its epilogue. */
    return !(pc & PC_INTERRUPTED) && jit_has_frame_pointer(instruction_of(pc))
               ? rule_make(RULE_FP, FRAME_RECORD_SIZE, FRAME_RECORD_SIZE)
               : RULE_NONE;
}

uint32_t rules_peek(uintptr_t pc) {
    return tracer_state() == TRACER_ON ? rules_find(pc).rule
                                       : module_rule(instruction_of(outside_stubs(pc)));
}

/* `image` is NULL for code that lies in no module. */
static uint32_t add_site(uintptr_t pc, const struct image *image) {
    uint32_t code = image ? modules_code_of(image) : jit_code_at(instruction_of(pc));
    uintptr_t offset = (pc & ~PC_INTERRUPTED) - (image && code ? image->module->l_addr : 0);
    return stacks_new_site(pc & PC_INTERRUPTED ? SITE_INTERRUPTED : SITE_RETURN, code, offset);
}

static uint64_t add_landmark(uintptr_t pc, const struct image *image, uint32_t rule) {
    uint32_t site = add_site(pc, image);
    uint64_t value = (uint64_t)site << 32 | (rule == RULE_NONE ? jit_rule(pc) : rule);
    table_put(&rules_table, pc, value);
    return value;
}

/* What this finds is not cached, since rules_learn must still tell of the code. */
struct landmark rules_find_quietly(uintptr_t pc, bool needs_site) {
    pc = outside_stubs(pc);
    struct landmark landmark = rules_unpack(pc ? table_find(&rules_table, pc, hash_word(pc)) : 0);
    if (landmark.site)
        return landmark;
    struct image image;
    landmark.rule = pc ? module_rule(instruction_of(pc)) : RULE_NONE;
    if (!pc || (!needs_site && landmark.rule != RULE_NONE) || !catalog_lock())
        return landmark;
    if (landmark.rule == RULE_NONE)
        landmark.rule = jit_rule(pc);
    if (needs_site)
        landmark.site = add_site(pc, image_find(instruction_of(pc), &image) ? &image : NULL);
    catalog_unlock();
    return landmark;
}

SLOW struct landmark rules_learn(uintptr_t pc) {
    if (!pc)
        return (struct landmark){RULE_NONE, 0};
    pc = outside_stubs(pc);
    struct image image;
    bool in_module = image_find(instruction_of(pc), &image);
    uint32_t rule = module_rule(instruction_of(pc));
    if (rule_kind(rule) == RULE_SIGNAL)
        STORE(tracer.handlers_allocate, true);
    if (in_module)
        upcalls.module_seen(image.module);
    if (rule == RULE_NONE)
        upcalls.stray_code_seen(instruction_of(pc), in_module);
    if (!catalog_lock())
        return (struct landmark){rule, 0};
    uint64_t value = table_find(&rules_table, pc, hash_word(pc));
    if (!value)
        value = add_landmark(pc, in_module ? &image : NULL, rule);
    catalog_unlock();
    return rules_unpack(value);
}
