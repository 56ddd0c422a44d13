#include "views/ir.h"

#include "symbols/provenance.h"
#include "views/advice.h"

char *ir_view_warning(const struct ir_view *view, const struct mapped_function *function) {
    if (!function->ir)
        return g_strconcat("There is no IR for this function. ",
                           advice_for_missing_ir(view->profile, function->name), NULL);
    const char *name = function->ir->module->name;
    if (function->mismatch)
        return g_strdup_printf(
            "The IR in %s does not belong to this binary: %s. Make both in one build.", name,
            function->mismatch);
    if (function->has_rivals)
        return g_strdup_printf("Several modules define this function, and the trace does not say "
                               "which one ran. This is the last, from %s.",
                               name);
    if (function->strays->len && function->ir->module->hash)
        return g_strdup("Some calls match no instruction of the IR that the JIT compiled. They are "
                        "listed as unmatched, and are counted in the total.");
    if (function->strays->len)
        return g_strdup_printf("Some calls match nothing in %s, so that IR may not belong to this "
                               "binary. Make both from the same source, with the same flags.",
                               name);
    return NULL;
}

static struct ir_place corrected(const struct ir_view *view, struct ir_place place,
                                 uint32_t first_line) {
    const struct file_history *history =
        view->profile ? symbolizer_history(view->profile->symbolizer, place.file) : NULL;
    if (history)
        place.line = provenance_line_in_statement(history, first_line, place.line);
    return place;
}

struct ir_place ir_view_place(const struct ir_view *view, const struct ir_function *function,
                              const struct ir_instruction *instruction,
                              struct ir_place *innermost) {
    struct ir_place raw = metadata_place(function->module, instruction, innermost);
    bool is_top_level = runtimes_frame_of(function->symbol).traits & FRAME_TOP_LEVEL;
    struct ir_place place = corrected(
        view, raw, is_top_level ? metadata_line(function->module, function->subprogram) : 0);
    *innermost = innermost->file == raw.file && innermost->line == raw.line
                     ? place
                     : corrected(view, *innermost, 0);
    return place;
}
