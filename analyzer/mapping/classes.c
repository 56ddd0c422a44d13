#include "mapping/classes.h"

#include "base/numbers.h"
#include "frames/names.h"
#include "ir/assumptions.h"

const char *class_name(enum ir_class class) {
    static const char *const names[] = {NULL, "stack", "heap", "hidden", "may-allocate", "unknown"};
    return names[class];
}

static const char *short_name(const char *symbol) {
    return name_shorten(runtimes_callee_name(symbol));
}

static char *explain_stack(struct alloca_size size) {
    if (size.kind == SIZE_KNOWN)
        return g_strconcat(format_bytes(size.bytes).text, " on the stack, no allocation", NULL);
    return g_strdup(size.kind == SIZE_DYNAMIC ? "a dynamic size on the stack, no allocation"
                                              : "on the stack, no allocation");
}

static char *explain_heap(const struct ir_instruction *call, const struct bucket *leader) {
    g_autofree char *text = g_strndup(call->text.at, call->text.length);
    return runtimes_explain_allocator(call->callee, text, leader ? leader->type : NULL);
}

static char *explain_hidden(struct reach reach, const struct ir_instruction *call,
                            const struct measurement *measurement) {
    enum { MOST_TARGETS = 4 };
    const GPtrArray *targets = measurement->targets;
    bool dynamic = reach.rule->kind == CALL_DISPATCHES;
    GString *text = g_string_new(dynamic          ? "a dynamic call"
                                 : call->indirect ? "an indirect call"
                                                  : "a call");
    if (!dynamic && !call->indirect)
        g_string_append_printf(text, " of %s", short_name(call->callee));
    for (guint i = 0; i < targets->len && (dynamic || call->indirect || measurement->tail_call);
         i++) {
        g_string_append(text, i ? ", " : dynamic || call->indirect ? " of " : ", on to ");
        g_string_append(text, i < MOST_TARGETS ? name_shorten(targets->pdata[i]) : "…");
        if (i == MOST_TARGETS)
            break;
    }
    if (measurement->tail_call)
        g_string_append(text, ", through a tail call: this is the last call that can be seen");
    return g_string_free(text, false);
}

static char *explain_unmeasured(struct reach reach, const struct ir_instruction *call) {
    if (!reach.function && reach.rule->meaning)
        return g_strdup(reach.rule->meaning);
    if (call->indirect)
        return g_strdup("an indirect call");
    const char *name = short_name(call->callee);
    if (!reach.function)
        return g_strconcat("a call of ", name, ", whose IR is not here", NULL);
    if (!reach.cause)
        return g_strconcat(name, " makes an indirect call", NULL);
    return g_strconcat(name, " can reach ", short_name(reach.cause),
                       reach.level == REACH_UNKNOWN ? ", whose IR is not here" : "", NULL);
}

static enum ir_class class_of_call(struct reach reach, const struct measurement *measurement) {
    if (reach.rule->kind == CALL_ALLOCATES)
        return CLASS_HEAP;
    if (!measurement)
        return reach.level == REACH_NOTHING   ? CLASS_NONE
               : reach.level == REACH_UNKNOWN ? CLASS_UNKNOWN
                                              : CLASS_MAY_ALLOCATE;
    return CLASS_HIDDEN;
}

struct judgement classes_judge(const struct mapping *mapping,
                               const struct mapped_function *function,
                               const struct ir_instruction *instruction,
                               const struct profile *profile) {
    struct judgement judgement = {0};
    if (instruction->kind == IR_ALLOCA) {
        judgement.class = CLASS_STACK;
        judgement.stack = layout_alloca(function->ir->module, instruction);
        judgement.explanation = explain_stack(judgement.stack);
    }
    if (instruction->kind != IR_CALL)
        return judgement;
    struct ir_instruction call = *instruction;
    if (call.address && profile) {
        call.callee = symbolizer_symbol_at(profile->symbolizer, call.address);
        call.indirect = !call.callee;
    }
    struct reach reach = call_graph_reach(mapping->graph, function->ir, &call);
    const struct measurement *measurement =
        g_hash_table_lookup(function->measurements, instruction);
    judgement.measurement = measurement;
    judgement.class = class_of_call(reach, measurement);
    judgement.only_throwing =
        call.leads_to_throw || (!measurement && reach.level == REACH_WHEN_THROWING);
    judgement.assumed =
        judgement.class == CLASS_HEAP ? assumed_of_result(function->ir, instruction) : 0;
    if (judgement.class == CLASS_HEAP)
        judgement.explanation = explain_heap(&call, measurement ? measurement->leader : NULL);
    else if (judgement.class == CLASS_HIDDEN)
        judgement.explanation = explain_hidden(reach, &call, measurement);
    else if (judgement.class != CLASS_NONE)
        judgement.explanation = explain_unmeasured(reach, &call);
    return judgement;
}
