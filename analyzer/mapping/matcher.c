#include "mapping/matcher.h"

#include "base/intern.h"
#include "frames/names.h"
#include "ir/metadata.h"
#include "ir/scan.h"

/* How well an instruction's place fits a call's. Later values are better. */
enum place_fit {
    PLACE_OTHER,
    PLACE_POSSIBLE, /* the back end merged calls and gave up their line, or one side has no lines */
    PLACE_SAME_COLUMN,
    PLACE_SAME,
};

enum callee_fit {
    CALLEE_OTHER,
    CALLEE_BY_TAIL_CALL, /* the callee may have jumped on to what was seen */
    CALLEE_ANY,          /* the call is indirect or dynamic */
    CALLEE_SAME,
};

static enum place_fit fit_place(const struct ir_module *module,
                                const struct ir_instruction *instruction, const struct call *call) {
    struct ir_location chain[DEEPEST_INLINING];
    size_t count = metadata_chain(module, instruction->location, chain);
    const struct frame *innermost = &call->frames[call->count - 1];
    bool lost = innermost->line == 0;
    if (innermost->traits & FRAME_KERNEL)
        return PLACE_POSSIBLE;
    if (count == 0)
        return lost || module->metadata->len == 0 || !module->producer ? PLACE_POSSIBLE
                                                                       : PLACE_OTHER;
    if (count < call->count)
        return PLACE_OTHER;
    bool same_discriminators = true;
    for (size_t i = 0; i < call->count; i++) {
        const struct frame *frame = &call->frames[i];
        uint32_t line = chain[i].line > INT32_MAX ? 0 : chain[i].line;
        if (line != (frame->has_foreign_line ? frame->foreign_line : frame->line))
            return frame->line == 0 ? PLACE_POSSIBLE : PLACE_OTHER;
        /* With line 0, the line table just repeats the column before. */
        if (line && frame->column && frame->column != chain[i].column)
            return PLACE_OTHER;
        same_discriminators &=
            metadata_discriminator(module, chain[i].scope) == frame->discriminator;
    }
    if (lost || (!innermost->column && count > call->count))
        return PLACE_POSSIBLE;
    return count > call->count ? PLACE_OTHER : same_discriminators ? PLACE_SAME : PLACE_SAME_COLUMN;
}

static bool is_same_function(const char *symbol, const struct frame *frame) {
    return symbol == frame->symbol || runtimes_callee_name(symbol) == frame->function;
}

/* A function of another module may be called through the GOT. */
static bool fits_machine_code(struct reach reach, const struct ir_instruction *instruction,
                              const struct frame *code) {
    if (code->call_form == CALL_FORM_COMPUTED)
        return instruction->indirect || !reach.function ||
               !scan_after(reach.function->head, " internal ");
    return code->call_form != CALL_FORM_DIRECT || !instruction->indirect;
}

static enum callee_fit fit_callee(struct reach reach, const struct ir_instruction *instruction,
                                  const struct call *call) {
    enum call_kind kind = reach.rule->kind;
    if (!fits_machine_code(reach, instruction, call->frames))
        return CALLEE_OTHER;
    if (call->callee && instruction->callee && !instruction->indirect &&
        is_same_function(instruction->callee, call->callee))
        return CALLEE_SAME;
    if (kind == CALL_DISPATCHES && call->callee &&
        (call->callee->traits & FRAME_SPAWN || runtimes_call(call->callee->symbol) == reach.rule))
        return CALLEE_SAME;
    if (kind == CALL_ALLOCATES)
        return !call->target ? CALLEE_SAME : CALLEE_BY_TAIL_CALL;
    if (kind != CALL_HARMLESS && (instruction->indirect || kind == CALL_DISPATCHES))
        return CALLEE_ANY;
    return reach.level == REACH_NOTHING && kind != CALL_THROWS ? CALLEE_OTHER : CALLEE_BY_TAIL_CALL;
}

static bool asks_for_another_size(const struct ir_instruction *instruction, uint64_t size) {
    unsigned number = size ? runtimes_call(instruction->callee)->size_argument : 0;
    struct slice argument = number ? scan_argument(instruction->text, number) : (struct slice){0};
    const char *value = argument.at ? memrchr(argument.at, ' ', argument.length) : NULL;
    return value && g_ascii_isdigit(value[1]) && scan_number(value + 1) != size;
}

struct match matcher_match(struct call_graph *graph, struct ir_function *function,
                           const struct call *call, uint64_t size) {
    struct match match = {g_ptr_array_new(), function};
    int best = 0;
    for (guint i = 0; i < function->instructions->len; i++) {
        struct ir_instruction *instruction =
            &g_array_index(function->instructions, struct ir_instruction, i);
        if (instruction->kind != IR_CALL ||
            asks_for_another_size(instruction, call->target ? 0 : size))
            continue;
        enum callee_fit callee =
            fit_callee(call_graph_reach(graph, function, instruction), instruction, call);
        enum place_fit place =
            callee ? fit_place(function->module, instruction, call) : PLACE_OTHER;
        if (!place)
            continue;
        bool tail_call = callee == CALLEE_BY_TAIL_CALL || (callee == CALLEE_ANY && !call->callee);
        /* The machine code knows its callee even where a tail call has hidden it from the stack. */
        if (call->frames->called && call->frames->called == instruction->callee)
            callee = CALLEE_SAME;
        else if (place == PLACE_POSSIBLE && callee == CALLEE_ANY &&
                 call->frames->call_form != CALL_FORM_COMPUTED)
            callee = CALLEE_BY_TAIL_CALL;
        int rank = (place > PLACE_POSSIBLE) << 4 | (int)callee << 2 | (int)place;
        if (rank > best) {
            g_ptr_array_set_size(match.instructions, 0);
            match.tail_call = tail_call;
            best = rank;
        }
        if (rank == best)
            g_ptr_array_add(match.instructions, instruction);
    }
    return match;
}

const char *matcher_mismatch(const struct ir_function *function, const struct frame *code) {
    const struct ir_module *module = function->module;
    uint32_t line = metadata_line(module, function->subprogram);
    if (module->producer && code->producer && module->producer != code->producer)
        return intern_printf("it comes from %.40s, and the code from %.40s", module->producer,
                             code->producer);
    if (line && code->function_line && line != code->function_line)
        return intern_printf("the function begins at line %u in it, and at line %u in the code",
                             line, code->function_line);
    return NULL;
}
