#include "base/intern.h"
#include "views/ir.h"
#include "views/summary.h"
#include "views/text.h"
#include "views/typed.h"

enum { SHORT_FUNCTION = 24 };

struct printer {
    const struct typed_view *view;
    const struct profile *profile; /* NULL for pasted code */
    const struct typed_mapped *function;
    struct columns columns;
    int block_width, number_width;
    uint32_t block; /* of the statement that was printed last */
    size_t folded, folded_throws;
};

static void print_margin(const struct printer *printer, const struct counts *counts,
                         const char *class, enum style style) {
    if (printer->profile)
        columns_print(&printer->columns, counts);
    print(style, "%s%-*s  ", printer->profile ? "" : "  ", CLASS_WIDTH, class ? class : "");
}

/* Begins a line that is about the statements, and lines up with their numbers. */
static void print_indent(const struct printer *printer) {
    print_margin(printer, NULL, NULL, PLAIN);
    print(PLAIN, "%*s ", printer->block_width, "");
}

static void print_fold(struct printer *printer) {
    if (!printer->folded)
        return;
    print_indent(printer);
    ir_print_left_out(printer->folded, printer->folded_throws);
    printer->folded = printer->folded_throws = 0;
}

/* Without --full, a text that does not fit beside the margin is shortened. */
static void print_fitting(const struct printer *printer, enum style style, const char *text,
                          size_t indent) {
    size_t margin =
        (printer->profile ? columns_width(&printer->columns) : 2) + CLASS_WIDTH + 2 + indent;
    g_autofree char *shorter =
        printer->view->full
            ? NULL
            : text_abbreviate(text, terminal_width() - MIN(margin, terminal_width() / 2));
    print(style, "%s", shorter ? shorter : text);
    newline();
}

static void print_code(struct printer *printer, const struct typed_statement *statement,
                       enum style style) {
    g_autofree char *block = g_strdup_printf("#%u", statement->block);
    g_autofree char *number = g_strdup_printf("%%%u", statement->number);
    print(DIM, "%-*s ", printer->block_width, statement->block == printer->block ? "" : block);
    printer->block = statement->block;
    g_autofree char *text = g_strdup_printf(
        "%-*s %c %s%s%s", printer->number_width, statement->is_used ? number : "",
        statement->is_used ? '=' : ' ', statement->text, statement->shows_type ? "::" : "",
        statement->shows_type ? statement->type->name : "");
    print_fitting(printer, style, text, (size_t)printer->block_width + 1);
}

/* The statement's line in the function that was asked for. */
static char *position_of(const struct printer *printer, const struct typed_statement *statement) {
    if (!statement->place_count)
        return g_strdup("");
    const struct typed_place *place = statement->places;
    for (size_t i = statement->place_count; i-- > 0;)
        if (statement->places[i].function == printer->function->inlined)
            place = &statement->places[i];
    return text_position(&(struct frame){.file = place->file, .line = place->line});
}

static void print_callees(const struct printer *printer,
                          const struct typed_measurement *measurement) {
    const struct bucket *leader = measurement->leader;
    g_autofree char *way = text_way_down(printer->profile, measurement->leader_path, leader->path);
    g_autofree char *type = leader->type ? text_type(leader->type) : NULL;
    if (type)
        print(DIM, "; %s%s", measurement->several_types ? "chiefly " : "", type);
    if (strstr(way, "→"))
        print(DIM, "; by %s", way);
}

static void print_explanation(const struct printer *printer,
                              const struct typed_statement *statement,
                              struct typed_judgement judgement) {
    const struct typed_measurement *measurement =
        typed_measurement_at(printer->function, statement);
    g_autofree char *position = position_of(printer, statement);
    print_indent(printer);
    print(PLACE, "  ^ %s%s", position, *position ? "  " : "");
    print(PLAIN, "%s%s", judgement.explanation,
          judgement.only_throwing ? "; only on the way to a throw" : "");
    if (judgement.class == CLASS_HIDDEN)
        print_callees(printer, measurement);
    if (measurement && measurement->certainty == MATCH_ORDERED)
        print(DIM, "; told from a twin by their order");
    if (measurement && measurement->certainty == MATCH_AMBIGUOUS)
        print(WARNING, "; ambiguous: %s",
              measurement->leader ? "the count is shared with a twin" : "counted at a twin");
    newline();
}

/* Marks the statements that give an operand of unknown type to one that allocated. They are shown
 * even in a folded function, since they are where the type was lost. */
static bool *find_untyped_inputs(const struct typed_mapped *function) {
    const struct typed_function *typed = function->typed;
    bool *is_input = g_new0(bool, typed->statement_count + 1);
    for (size_t i = 0; i < typed->statement_count; i++) {
        const struct typed_statement *statement = &typed->statements[i];
        for (size_t n = 0;
             typed_measurement_at(function, statement) && n < statement->operand_count; n++) {
            const struct typed_operand *operand = &statement->operands[n];
            if (operand->kind == OPERAND_RESULT && !typed_type_is_exact(operand->type))
                is_input[operand->number - 1] = true;
        }
    }
    return is_input;
}

static void print_statement(struct printer *printer, const struct typed_statement *statement,
                            bool may_fold) {
    const struct typed_mapped *function = printer->function;
    struct typed_judgement judgement = typed_judge(printer->view->mapping, function, statement);
    const struct typed_measurement *measurement = typed_measurement_at(function, statement);
    bool is_hosts = function->inlined && !typed_is_within(statement, function->inlined);
    if (may_fold && !measurement &&
        (judgement.class == CLASS_NONE || judgement.only_throwing || is_hosts)) {
        printer->folded++;
        printer->folded_throws += judgement.only_throwing;
        return;
    }
    print_fold(printer);
    print_margin(printer, measurement && measurement->leader ? &measurement->counts : NULL,
                 class_name(judgement.class), measurement ? BOLD : PLAIN);
    print_code(printer, statement, judgement.class == CLASS_NONE ? DIM : PLAIN);
    if (judgement.class != CLASS_NONE)
        print_explanation(printer, statement, judgement);
}

static void print_signature(const struct printer *printer) {
    const struct typed_function *typed = printer->function->typed;
    g_autoptr(GString) text = g_string_new(typed->method ? typed->method : "CodeInfo");
    g_string_append_c(text, '(');
    for (size_t i = 1; i < typed->argument_count; i++)
        g_string_append_printf(text, "%s%s%s::%s", i > 1 ? ", " : "", typed->arguments[i].name,
                               typed->arguments[i].is_rest ? "..." : "",
                               typed->arguments[i].type->name);
    g_string_append_printf(text, "%s) => %s", typed->signature ? "" : "…",
                           typed->return_type->name);
    print_margin(printer, NULL, NULL, PLAIN);
    print_fitting(printer, DIM, text->str, 0);
}

static void print_statements(struct printer *printer) {
    const struct typed_function *typed = printer->function->typed;
    size_t count = typed->statement_count;
    bool folds = !printer->view->full && (printer->function->inlined || count > SHORT_FUNCTION);
    g_autofree bool *is_input = find_untyped_inputs(printer->function);
    printer->number_width = g_snprintf(NULL, 0, "%%%zu", count);
    printer->block_width =
        g_snprintf(NULL, 0, "#%u", count ? typed->statements[count - 1].block : 0);
    print_signature(printer);
    for (size_t i = 0; i < count; i++)
        print_statement(printer, &typed->statements[i], folds && !is_input[i]);
    print_fold(printer);
}

static void print_strays(const struct printer *printer) {
    for (guint i = 0; i < printer->function->strays->len; i++) {
        const struct stray *stray = &g_array_index(printer->function->strays, struct stray, i);
        print_margin(printer, &stray->counts, "unmatched", WARNING);
        ir_print_stray(stray);
    }
}

static void print_function(const struct typed_view *view, const struct typed_mapped *function) {
    struct printer printer = {view, view->mapping->profile, function};
    if (function->inlined) {
        print(BOLD, "%s", function->inlined);
        print(PLAIN, ", inlined into ");
    }
    print(function->inlined ? PLAIN : BOLD, "%s", function->name ? function->name : "(unnamed)");
    if (printer.profile) {
        printer.columns = columns_for(printer.profile, printer.profile->metric);
        summary_print_total(printer.profile, &function->total);
        columns_print_titles(&printer.columns);
        print(DIM, "class");
    }
    newline();
    if (function->typed)
        print_statements(&printer);
    print_strays(&printer);
    if (function->wrapper.allocations) {
        print(PLAIN,
              "Its entry wrapper boxed %s results for dynamic calls, which count in their callers.",
              format_amount(function->wrapper.allocations).text);
        newline();
    }
    const char *warning = typed_view_warning(view, function);
    if (warning) {
        print(WARNING, "%s", warning);
        newline();
    }
}

void view_typed_text(const struct profile *profile, const struct typed_view *views, size_t count) {
    if (profile)
        summary_print_caveats(profile);
    for (const struct typed_view *view = views; view < views + count; view++) {
        if (profile)
            text_print_part(view->mapping->profile, view->query->show.keys);
        for (size_t i = 0; i < typed_view_count(view); i++) {
            if (i > 0)
                newline();
            print_function(view, view->mapping->functions->pdata[i]);
        }
        if (typed_view_count(view) == 0) {
            print(PLAIN, "No function with typed code allocated.");
            newline();
        }
    }
}
