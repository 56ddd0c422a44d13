#include "sources/julia/machine_code.h"

#include "unwind/rules.h"

struct symbol code_function_at(uintptr_t address) {
    struct fde fde;
    if (!address || !rules_find_fde(address, &fde) || fde.start != address)
        return (struct symbol){0};
    return (struct symbol){.address = (void *)address, .size = fde.size};
}

bool code_next(struct symbol function, size_t *offset, struct instruction *instruction) {
    uintptr_t start = (uintptr_t)function.address, cursor = start + *offset;
    bool has_next = decoder_next(&cursor, start + function.size, instruction);
    *offset = cursor - start;
    return has_next;
}

bool code_calls(struct symbol caller, uintptr_t callee) {
    struct instruction each;
    for (size_t at = 0; code_next(caller, &at, &each);)
        if (each.flow == FLOW_CALL && each.target == callee)
            return true;
    return false;
}

bool code_uses_variable(struct symbol function, uintptr_t variable) {
    struct instruction each;
    for (size_t at = 0; code_next(function, &at, &each);)
        if (each.variable == variable)
            return true;
    return false;
}

/* Whether the call goes through the slot, at once or after a few instructions with no branch. That
 * covers the procedure linkage table, and a wrapper that only passes its arguments on. */
static bool leads_to_slot(struct instruction call, uintptr_t slot) {
    enum { MOST_STEPS = 16, LONGEST_INSTRUCTION = 16 };
    struct instruction each = call;
    for (int steps = 0; steps < MOST_STEPS && each.variable != slot; steps++) {
        uintptr_t next = each.flow == FLOW_NEXT ? each.address + each.size : each.target;
        if (each.flow == FLOW_BRANCH || !next ||
            !decoder_read(next, next + LONGEST_INSTRUCTION, &each))
            return false;
    }
    return each.variable == slot;
}

bool code_calls_import(struct symbol function, const char *name) {
    size_t position = 0;
    struct instruction each;
    for (void **slot;
         function.module && (slot = dynamic_next_slot(function.module, name, &position));)
        for (size_t at = 0; code_next(function, &at, &each);)
            if (each.flow == FLOW_CALL && leads_to_slot(each, (uintptr_t)slot))
                return true;
    return false;
}
