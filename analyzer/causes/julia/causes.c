/* The causes in Julia that a stack, a type and a source line show. This file finds the operation
 * that allocated and asks each family about it. It also has the causes that are in no family. */
#include "causes/causes.h"
#include "base/intern.h"
#include "base/patterns.h"
#include "causes/julia/boxes.h"
#include "causes/julia/site.h"

/* Returns the edit that makes `total += x` change a BigInt in place. */
static const char *big_update(const struct julia_site *site) {
    static const char *const functions[][3] = {{"+=", "add", "add!"},
                                               {"-=", "sub", "sub!"},
                                               {"*=", "mul", "mul!"},
                                               {"*=", "mul_si", "mul_si!"}};
    const struct syntax *update = site->line->first, *value = syntax_child(update, 1);
    if (!assignment_of(value) || update->is_dotted || !syntax_is_place(update->first) ||
        (value->kind != SYNTAX_NUMBER && !syntax_is_place(value)))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (words_have(functions[i][0], update->name) && site_passes(site, functions[i][1])) {
            const char *name = syntax_text(update->first);
            return edit_if(site_edit(site, update,
                                     intern_printf("Base.GMP.MPZ.%s(%s, %s)", functions[i][2], name,
                                                   syntax_text(value))),
                           intern_printf("`%s` is a BigInt that nothing else refers to; "
                                         "MutableArithmetics.jl has a public interface for this",
                                         name));
        }
    return NULL;
}

static const struct cause *big_number_cause(const struct julia_site *site) {
    bool is_float = site_passes(site, "BigFloat"), has_digits = false;
    for (size_t i = 0; i < site->count; i++)
        has_digits |= patterns_match("__gmpz_*", site->frames[i]->name);
    if (!is_float && !has_digits && !site_passes(site, "BigInt"))
        return NULL;
    const struct syntax *statement = site->line->first;
    const char *edit = is_float ? NULL : big_update(site);
    return cause_new(
        "arithmetic on big numbers",
        syntax_is_assignment(statement) && syntax_is_place(statement->first)
            ? syntax_text(statement->first)
            : NULL,
        intern_printf("each operation makes a new %s and its digits",
                      is_float ? "BigFloat" : "BigInt"),
        edit ? edit
             : intern_printf("update one number in place with MutableArithmetics.jl, or use %s if "
                             "that is wide enough",
                             is_float ? "`Float64`" : "`Int128`"));
}

static const struct cause *task_cause(const struct julia_site *site) {
    if (site_is(site, "threading_run"))
        return cause_new("a new task", "@threads",
                         "`@threads` makes a task for each thread whenever its loop starts",
                         "put `@threads` on an outer loop, so that it starts less often");
    if (site_is(site, "Task"))
        return cause_new("a new task", NULL, "a task comes with its closure, a lock and a queue",
                         "give each task a larger share of the work, as with "
                         "`Iterators.partition`, or keep a few tasks that read from a `Channel`");
    return NULL;
}

static const struct cause *exception_cause(const struct julia_site *site) {
    const char *type = site->evidence->type;
    if (site_is(site, "parse") &&
        (site_passes(site, "repr string") || patterns_match("*Error", type)))
        return cause_new("an exception", "parse",
                         "`parse` fails, and builds an error and its message",
                         "call `tryparse`, which returns `nothing` for such text");
    bool is_thrower = site_is(site, "error throw rethrow catch_backtrace") ||
                      patterns_match("throw_*|_throw_*", site->operation);
    if (!is_thrower && !patterns_match("*Error|*Exception", type))
        return NULL;
    return cause_new("an exception", NULL, "each throw makes an exception and what it holds",
                     "test for the case first, as with `haskey` or `checkbounds(Bool, a, i)`, or "
                     "return `nothing` for it");
}

static const struct cause *conversion_cause(const struct julia_site *site) {
    bool is_field = site_is(site, "setproperty!");
    if (!site_is(site, "convert setproperty!") || !site_passes(site, "convert") ||
        !site_passes(site, "Array Dict Set String"))
        return NULL;
    const struct syntax *statement = site->line->first;
    const struct syntax *target =
        is_field && syntax_is_assignment(statement) ? statement->first : NULL;
    return cause_new(
        "a conversion's copy", syntax_text(target),
        intern_printf(
            "the value is not of the type that %s is declared with, so `convert` copies it",
            quote_or(target, is_field ? "the field" : "its destination")),
        "make the value with the declared type from the start, or declare the value's own type");
}

static const struct cause *operation_cause(const struct julia_site *site) {
    static julia_explainer *const families[] = {
        exception_cause,    task_cause,        conversion_cause,       julia_string_cause,
        julia_growth_cause, julia_array_cause, julia_arithmetic_cause, big_number_cause};
    const struct cause *cause = NULL;
    for (size_t i = 0; !cause && i < G_N_ELEMENTS(families); i++)
        cause = families[i](site);
    return cause;
}

static bool is_in_package(const struct frame *frame) {
    return patterns_match("/*.jl", frame->file) &&
           !patterns_match("*/share/julia/*|*/stdlib/v1.*|*/base/*", frame->file);
}

/* Rewords a cause that was found below the function that the user's line called. */
static const struct cause *from_inside(const struct cause *cause, const struct julia_site *site,
                                       const char *called, bool is_package) {
    struct julia_site outer = *site;
    outer.line = site_line(site, site->frame->line);
    const struct syntax *node =
        words_have("iterate", called) ? site_iterable(&outer) : site_find_call(&outer, called);
    const char *subject = node ? syntax_text(node) : called;
    const char *remedy =
        is_package ? intern_printf(
                         "call `%s` less often, or see the package's own lines with --own", called)
                   : cause->remedy;
    return cause_new(cause->name, subject, intern_printf("inside `%s`, %s", subject, cause->reason),
                     remedy, cause->is_likely);
}

/* Julia charges a default argument to the first statement of its function. Returns the cause if the
 * site's operation is found in such a default, or else NULL. */
static const struct cause *default_argument_cause(const struct julia_site *site) {
    struct frame frame = *site->frame;
    frame.line = site_line_above(site, frame.line);
    struct julia_site head = *site;
    head.frame = &frame;
    head.line = site_line(site, frame.line);
    if (!syntax_is(head.line->first, SYNTAX_KEYWORD, "function"))
        return NULL;
    const struct cause *cause = operation_cause(&head);
    SYNTAX_EACH(node, head.line) {
        if (!cause || !syntax_is_assignment(node) ||
            syntax_text(node->first->next) != cause->subject)
            continue;
        const struct syntax *name =
            syntax_is(node->first, SYNTAX_OPERATOR, "::") ? node->first->first : node->first;
        return cause_new(
            "a default argument", syntax_text(name),
            intern_printf("the default in %s (line %u) is made anew for each call that "
                          "leaves it out",
                          quote_or(node, NULL), frame.line),
            "if the function does not change it, make the default a `const` or a tuple");
    }
    return NULL;
}

/* Tries each frame below the user's line as the operation, from the outermost on. */
static const struct cause *library_cause(const struct evidence *evidence) {
    const struct frame *const *frames = evidence->frames, *package = NULL;
    size_t called = 0, first = 0;
    while (called < evidence->count && patterns_match("macro expansion", frames[called]->name))
        called++;
    for (size_t i = 0; i < evidence->count; i++) {
        package = is_in_package(frames[i]) ? frames[i] : package;
        first = package == frames[i] || frames[i]->traits & FRAME_SPAWN ? i + 1 : first;
    }
    first = MAX(first, called);
    for (size_t i = first; i == first || i < evidence->count; i++) {
        bool is_direct = i == called;
        struct julia_site site = {
            .evidence = evidence,
            .frame = evidence->charged,
            .frames = frames + i,
            .count = evidence->count - i,
            .operation = i < evidence->count ? frames[i]->name : NULL,
            .line = syntax_parse(is_direct ? evidence_line(evidence, evidence->charged) : NULL),
        };
        const struct cause *cause = operation_cause(&site);
        if (!cause)
            continue;
        if (!is_direct && frames[called]->name)
            return from_inside(cause, &site, frames[called]->name, package);
        const struct cause *of_default = cause->subject ? NULL : default_argument_cause(&site);
        return of_default ? of_default : cause;
    }
    return NULL;
}

const struct cause *julia_pcre_cause(const struct evidence *evidence) {
    for (size_t i = 0; evidence->charged && i < evidence->count; i++)
        if (patterns_match("create_match_data", evidence->frames[i]->name) &&
            patterns_match("*pcre.jl", evidence->frames[i]->file))
            return library_cause(evidence);
    return NULL;
}

const struct cause *julia_cause(const struct evidence *evidence) {
    for (size_t i = 0; i < evidence->count; i++)
        if (patterns_match("time_print|timev_print", evidence->frames[i]->name))
            return cause_new("the printing of @time", NULL,
                             "the macro formats its line after it has stopped counting");
    const struct cause *cause = julia_own_box_cause(evidence);
    if (!cause && evidence->charged)
        cause = library_cause(evidence);
    cause = cause ? cause : julia_escape_cause(evidence);
    return cause ? cause : julia_other_box_cause(evidence);
}
