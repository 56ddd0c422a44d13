#include "views/typed.h"

#include "base/intern.h"
#include "base/patterns.h"
#include "typed/records.h"
#include "views/advice.h"

const char *typed_advice(const struct profile *profile, const struct frame *code) {
    if (!typed_code_count(profile->typed_code))
        return "Only Julia has typed code, and this trace holds none. If the program is Julia's, "
               "record it again; otherwise leave out --typed.";
    if (typed_code_damaged(profile->typed_code))
        return "Some of the trace's typed code is damaged. Record it again.";
    if (!code)
        return "It may have been inlined wherever it is used. Ask for a function that calls it.";
    if (g_strcmp0(code->module, JIT_MODULE) != 0)
        return patterns_match("*.jl", code->file)
                   ? advice_for_julia_image(profile, code)
                   : "It is not compiled Julia code. Leave out --typed, or try: alloctrace source.";
    return profile->processes->len > 1
               ? "Several processes may have compiled different code under its symbol. Read one "
                 "trace at a time."
               : "Julia generated it without typed code, as it does for the entry of a C call.";
}

const char *typed_view_warning(const struct typed_view *view, const struct typed_mapped *function) {
    if (!function->typed)
        return intern_printf("There is no typed code for this function. %s",
                             typed_advice(view->mapping->profile, function->code));
    return function->strays->len ? "Some calls match no statement. They are listed as unmatched, "
                                   "and are counted in the total."
                                 : NULL;
}
