#include "ir/assumptions.h"
#include "ir/metadata.h"
#include "ir/scan.h"
#include "views/ir.h"
#include "views/summary.h"
#include "views/text.h"

enum { SHORT_FUNCTION = 24 };

struct printer {
    const struct ir_view *view;
    const struct mapped_function *function;
    struct columns columns;
    size_t folded, folded_throws;
    bool only_measured;
};

static void print_margin(const struct printer *printer, const struct counts *counts,
                         const char *class, enum style style) {
    if (printer->view->profile)
        columns_print(&printer->columns, counts);
    print(style, "%s%-*s  ", printer->view->profile ? "" : "  ", CLASS_WIDTH, class ? class : "");
}

void ir_print_left_out(size_t count, size_t throwing) {
    print(DIM, "⋮ %zu more", count);
    if (throwing)
        print(DIM, ", of which %zu may allocate only on the way to a throw", throwing);
    newline();
}

static void print_fold(struct printer *printer) {
    if (!printer->folded)
        return;
    print_margin(printer, NULL, NULL, PLAIN);
    ir_print_left_out(printer->folded, printer->folded_throws);
    printer->folded = printer->folded_throws = 0;
}

static char *without_attributes(const char *code) {
    static GRegex *attributes;
    if (!attributes)
        attributes = g_regex_new(" (?:noundef|nonnull|noalias|nocapture|readonly|writeonly|signext|"
                                 "zeroext|swiftcc|swiftself|"
                                 "dso_local|(?:local_)?unnamed_addr|align "
                                 "\\d+|#\\d+|(?:dereferenceable\\w*|addrspace|captures)\\(\\w+\\))",
                                 G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    char *shorter = g_regex_replace_literal(attributes, code, -1, 0, "", 0, NULL);
    return shorter ? shorter : g_strdup(code);
}

/* Prints an instruction on one line. Without --full, it drops the metadata and shortens what does
 * not fit. */
static void print_code(const struct printer *printer, struct slice code, enum style style) {
    size_t margin =
        (printer->view->profile ? columns_width(&printer->columns) : 2) + CLASS_WIDTH + 2;
    size_t room = terminal_width() - MIN(margin, terminal_width() / 2);
    code.length = MIN(code.length, scan_line(code.at).length);
    const char *metadata = printer->view->full ? NULL : scan_after(code, ", !");
    g_autofree char *text =
        g_strndup(code.at, metadata ? (size_t)(metadata - code.at) - 3 : code.length);
    g_strchomp(text);
    g_autofree char *shorter =
        printer->view->full || strlen(text) <= room ? NULL : without_attributes(text);
    if (shorter && strlen(shorter) > room)
        print(style, "%.*s…", (int)room - 1, shorter);
    else
        print(style, "%s", shorter ? shorter : text);
    newline();
}

static void print_explanation(const struct printer *printer,
                              const struct ir_instruction *instruction,
                              const struct judgement *judgement) {
    const struct measurement *measurement = judgement->measurement;
    struct ir_place innermost,
        place = ir_view_place(printer->view, printer->function->ir, instruction, &innermost);
    g_autofree char *position =
        text_position(&(struct frame){.file = place.file, .line = place.line});
    print_margin(printer, NULL, NULL, PLAIN);
    print(PLACE, "  ^ %s%s", position, *position ? "  " : "");
    print(PLAIN, "%s%s", judgement->explanation,
          judgement->only_throwing ? "; only on the way to a throw" : "");
    if (judgement->stack.alignment)
        print(DIM, "; aligned to %" G_GUINT64_FORMAT, judgement->stack.alignment);
    if (judgement->assumed)
        print(DIM, "; assumed to be aligned to %" G_GUINT64_FORMAT, judgement->assumed);
    if (judgement->class == CLASS_HIDDEN && measurement->leader) {
        g_autofree char *way = text_way_down(printer->view->profile, measurement->leader_path,
                                             measurement->leader->path);
        g_autofree char *type =
            measurement->leader->type ? text_type(measurement->leader->type) : NULL;
        print(DIM, "%s%s%s%s",
              !type                        ? ""
              : measurement->several_types ? "; chiefly "
                                           : "; ",
              type ? type : "", strstr(way, "→") ? "; by " : "", strstr(way, "→") ? way : "");
    }
    if (measurement && measurement->ambiguous)
        print(WARNING, "; ambiguous: %s",
              measurement->counts.allocations ? "the count is shared with a twin"
                                              : "counted at a twin");
    newline();
}

static void print_instruction(struct printer *printer, const struct ir_instruction *instruction,
                              bool fold) {
    const struct ir_view *view = printer->view;
    struct judgement judgement =
        classes_judge(view->mapping, printer->function, instruction, view->profile);
    const struct measurement *measurement = judgement.measurement;
    bool is_throw = judgement.class != CLASS_NONE && judgement.only_throwing && !measurement;
    const char *inlined = printer->function->inlined;
    bool is_hosts = inlined && !view->full && judgement.class != CLASS_NONE && !measurement &&
                    !metadata_is_within(printer->function->ir->module, instruction, inlined);
    if (is_hosts || (fold && (judgement.class == CLASS_NONE || is_throw ||
                              (printer->only_measured && !measurement)))) {
        printer->folded += instruction->kind != IR_LABEL;
        printer->folded_throws += is_throw;
    } else {
        print_fold(printer);
        print_margin(printer, measurement && measurement->leader ? &measurement->counts : NULL,
                     class_name(judgement.class), measurement ? BOLD : PLAIN);
        print_code(printer, instruction->text, judgement.class == CLASS_NONE ? DIM : PLAIN);
        if (judgement.class != CLASS_NONE)
            print_explanation(printer, instruction, &judgement);
    }
    g_free(judgement.explanation);
}

static void print_strays(const struct printer *printer) {
    for (guint i = 0; i < printer->function->strays->len; i++) {
        const struct stray *stray = &g_array_index(printer->function->strays, struct stray, i);
        print_margin(printer, &stray->counts, "unmatched", WARNING);
        ir_print_stray(stray);
    }
}

static void print_arguments(const struct printer *printer) {
    const GArray *arguments = assumed_of_arguments(printer->function->ir);
    if (arguments->len)
        print_margin(printer, NULL, NULL, PLAIN);
    for (guint i = 0; i < arguments->len; i++) {
        const struct assumed_argument *argument =
            &g_array_index(arguments, struct assumed_argument, i);
        print(PLAIN, "%s%s%s is aligned to %" G_GUINT64_FORMAT " bytes",
              i ? ", " : "  ^ assumes that ", g_ascii_isdigit(argument->name[0]) ? "%" : "",
              argument->name, argument->alignment);
    }
    if (arguments->len)
        newline();
}

static void print_others(const struct mapped_function *function) {
    if (!function->others.allocations)
        return;
    print(WARNING,
          "Calls in %s made %s more, shown below. They may be %s's too: Julia's debug data can "
          "lose an inlined frame.",
          function->name, format_amount(function->others.allocations).text, function->inlined);
    newline();
}

static void print_function(const struct ir_view *view, const struct mapped_function *function) {
    struct printer printer = {view, function};
    g_autofree char *warning = ir_view_warning(view, function);
    if (function->inlined) {
        print(BOLD, "%s", function->inlined);
        print(PLAIN, ", inlined into ");
    }
    print(function->inlined ? PLAIN : BOLD, "%s", function->name ? function->name : "(unnamed)");
    printer.only_measured = function->code && frame_is_wrapper(function->code);
    if (printer.only_measured || (function->code && function->code->traits & FRAME_WRAPPER))
        print(PLAIN, ", its entry wrapper");
    if (view->profile) {
        printer.columns = columns_for(view->profile, view->profile->metric);
        summary_print_total(view->profile, &function->total);
        print_others(function);
        columns_print_titles(&printer.columns);
        print(DIM, "class");
    }
    newline();
    const GArray *instructions = function->ir ? function->ir->instructions : NULL;
    if (instructions) {
        print_margin(&printer, NULL, NULL, PLAIN);
        print_code(&printer, function->ir->head, DIM);
        if (!function->inlined || view->full)
            print_arguments(&printer);
        for (guint i = 0; i < instructions->len; i++)
            print_instruction(&printer, &g_array_index(instructions, struct ir_instruction, i),
                              !view->full &&
                                  (function->inlined || instructions->len > SHORT_FUNCTION));
        print_fold(&printer);
    }
    print_strays(&printer);
    if (warning) {
        print(WARNING, "%s", warning);
        newline();
    }
}

static void print_view(const struct ir_view *view) {
    if (view->profile)
        text_print_part(view->profile, view->query->show.keys);
    for (size_t i = 0; i < ir_view_count(view); i++) {
        if (i > 0)
            newline();
        print_function(view, view->mapping->functions->pdata[i]);
    }
    if (ir_view_count(view) == 0) {
        print(PLAIN,
              view->profile ? "No function of the IR allocated." : "The IR defines no function.");
        newline();
    }
}

void view_ir_text(const struct profile *profile, const struct ir_view *views, size_t count) {
    if (profile)
        summary_print_caveats(profile);
    for (size_t i = 0; i < count; i++)
        print_view(&views[i]);
}

void ir_print_stray(const struct stray *stray) {
    const struct call *call = &stray->call;
    g_autofree char *place = text_frame(&call->frames[call->count - 1]);
    g_autofree char *callee = call->target ? text_function(call->target) : g_strdup("an allocator");
    print(PLAIN, "%s: a call of %s", place, callee);
    newline();
}
