#include "causes/native/cpp_copies.h"

#include "base/intern.h"
#include "causes/library_call.h"
#include "causes/native/cpp_parameters.h"
#include "frames/names.h"

#define COPY "a copy of a container or string"

bool cpp_is_standard(const struct frame *frame) {
    return patterns_match("std::*|__gnu_cxx::*|operator new*", frame->name) ||
           patterns_match("*/include/c++/*|*/libstdc++-v3/*", frame->file) ||
           patterns_match("*/libstdc++.so*|*/libc++.so*", frame->module);
}

/* Returns the class that the frame copies, without its namespaces, or NULL if it is no copy
 * constructor or copy assignment. */
static const char *copied_class(const struct evidence *evidence, const struct frame *frame) {
    const char *method = code_method(frame);
    /* In libstdc++.so a string's copy leaves only these frames, since it ends in a tail call. */
    if (patterns_match("*basic_string<*>::_M_construct<char*>(char*, char*, *|"
                       "*basic_string<*>::_M_assign(*",
                       frame->function) &&
        !strstr(frame->function, "<char const"))
        return "basic_string";
    if (!frame->function || !*method)
        return NULL;
    /* gcc gives no signature to a function of a class that is local to its file. Its definition
     * shows it, and for an implicit function that is the head of the class. */
    if (!strchr(frame->function, '('))
        return frame->producer && strstr(frame->producer, "C++")
                   ? code_match(code_line_at(evidence, frame, frame->function_line),
                                "(?|^\\s*(\\w+)\\(const \\1\\s*&\\s*\\w*\\)|"
                                "\\boperator=\\(const (\\w+)\\s*&\\s*\\w*\\))")
                         .group[0]
                   : NULL;
    if (!g_str_has_suffix(frame->function, " const&)"))
        return NULL;
    struct match name = code_match(frame->name, "(\\w+)::(?:\\1|operator=)$");
    const char *list = name.whole ? strstr(frame->function, intern_printf("::%s(", method)) : NULL;
    if (!list)
        return NULL;
    struct arguments parameters = code_arguments(strchr(list, '(') + 1, true);
    const char *type = parameters.count == 1 ? name_shorten(parameters.at[0]) : NULL;
    return code_match(type, "(\\w+)(?: const)? ?&?$").group[0] == name.group[0] ? name.group[0]
                                                                                : NULL;
}

struct copy {
    struct library_call call; /* from the frame that asked for the copy */
    size_t index;             /* of the outermost of the call's frames that copies */
    const char *class;        /* what that frame copies; NULL if there is no copy */
};

/* A class's own copy constructor only passes the copy on to its members, so the search goes
 * outward through those too. */
static struct copy find_copy(const struct evidence *evidence) {
    struct copy copy = {0};
    size_t start = evidence->depth, outermost = 0;
    for (; start > 1; start--) {
        const struct frame *frame = evidence->stack[start - 1];
        const char *class = copied_class(evidence, frame);
        if (!class && !cpp_is_standard(frame))
            break;
        if (class) {
            copy.class = strcmp(class, "basic_string") == 0 ? "string" : class;
            outermost = start - 1;
        }
    }
    if (copy.class) {
        copy.call = (struct library_call){evidence->stack[start - 1], evidence->stack + start,
                                          evidence->depth - start};
        copy.index = outermost - start;
    }
    return copy;
}

static const char *edit(const struct frame *frame, const char *old, const char *new,
                        const char *condition) {
    return intern_printf("%s, if %s", cause_edit(old, new, frame->file, frame->line), condition);
}

/* True if `name` is a variable of the same block, which no later line mentions. */
static bool is_last_use(const struct evidence *evidence, const struct frame *frame,
                        const char *name) {
    if (!code_match(name, "^\\w+$").whole)
        return false;
    struct match declaration;
    uint32_t declared = code_above(
        evidence, frame,
        intern_printf("^\\s*(?!return\\b|else\\b)(.*[\\w>&*])\\s+[&*]?%s\\s*[;=({]", name),
        &declaration);
    if (!declared || declared < code_loop(evidence, frame) ||
        code_match(declaration.whole, "\\b(?:const|static)\\b|&").whole)
        return false;
    uint32_t end = code_block_end(evidence, frame, declared);
    for (uint32_t line = frame->line + 1; line <= end; line++)
        if (code_match(code_line_at(evidence, frame, line), code_pattern_for(name)).whole)
            return false;
    return true;
}

/* `text` is the part of the line that ends in `source`, but for any closing bracket. */
static const char *move_remedy(const struct evidence *evidence, const struct frame *frame,
                               const char *text, const char *source) {
    if (!source || !is_last_use(evidence, frame, source))
        return intern_printf("if %s is not needed afterwards, pass it with `std::move`; if it "
                             "outlives the copy, keep a pointer or a view instead",
                             code_or(source, "the original"));
    const char *at = g_strrstr(text, source);
    return cause_edit(
        text,
        intern_printf("%.*sstd::move(%s)%s", (int)(at - text), text, source, at + strlen(source)),
        frame->file, frame->line);
}

static const struct cause *stored_copy(const struct evidence *evidence, struct copy copy) {
    const struct frame *caller = copy.call.caller;
    const char *method = code_method(copy.call.frames[0]);
    struct match call = code_match_at(
        code_line(evidence, caller), caller->column,
        "\\b(?:push|push_back|push_front|emplace\\w*|insert|make_\\w+(?:<.*>)?)\\((" CODE_INSIDE
        ")\\)");
    /* With several variables among the arguments, the stack does not show which was copied. */
    struct arguments arguments = code_arguments(call.group[0] ? call.group[0] : "", false);
    const char *source =
        arguments.count == 1 ? code_match(arguments.at[0], "^\\*?" CODE_PLACE "$").whole : NULL;
    return cause_new(COPY, source,
                     intern_printf("`%s` stores a copy of %s", method,
                                   code_or(source, intern_printf("a `%s`", copy.class))),
                     move_remedy(evidence, caller, call.whole, source));
}

static const struct cause *assigned_copy(const struct evidence *evidence, struct copy copy) {
    const struct frame *caller = copy.call.caller;
    struct match match = code_match(code_line(evidence, caller), "=\\s*(\\*?" CODE_PLACE ")\\s*;");
    return cause_new(COPY, match.group[0],
                     intern_printf("the assignment copies %s",
                                   code_or(match.group[0], intern_printf("a `%s`", copy.class))),
                     move_remedy(evidence, caller, match.whole, match.group[0]));
}

/* Reads `for (T x : all)`, `T x = other;`, `T x(other);`, `return other;` and `member(other)`. */
static const struct cause *declared_copy(const struct evidence *evidence, struct copy copy) {
    const struct frame *caller = copy.call.caller;
    const char *line = code_line(evidence, caller);
    struct match match = code_match(line, "\\bfor\\s*\\(\\s*((?:const\\s+)?([\\w:]+(?:<.*>)?)\\s+"
                                          "(\\w+|\\[[\\w, ]+\\]))\\s*:(?!:)");
    if (match.whole)
        return cause_new(COPY, match.group[2],
                         intern_printf("the loop copies each element into `%s`", match.group[2]),
                         edit(caller, match.group[0],
                              intern_printf("const %s &%s", match.group[1], match.group[2]),
                              "the loop does not change it"));
    match = code_match(line, "^\\s*((?:const\\s+)?(?!return\\b|else\\b|throw\\b)([\\w:]+(?:<.*>)?)"
                             "\\s+(\\w+))\\s*(?|=\\s*(\\*?" CODE_PLACE ")|[({](\\*?" CODE_PLACE
                             ")[)}])\\s*;");
    if (match.whole)
        return cause_new(COPY, match.group[2],
                         intern_printf("`%s` is a copy of `%s`", match.group[2], match.group[3]),
                         edit(caller, match.group[0],
                              intern_printf("const %s &%s", match.group[1], match.group[2]),
                              "neither is changed while it is in use"));
    match = code_match(line, "\\breturn\\s+(\\*?" CODE_PLACE ")\\s*;");
    if (match.whole)
        return cause_new(
            COPY, match.group[0],
            intern_printf("`%s` returns a copy of `%s`", code_method(caller), match.group[0]),
            intern_printf("return a const reference, if `%s` outlives the call", match.group[0]));
    match =
        code_match_at(line, caller->column, "(?:^|[:,])\\s*\\w+[({](" CODE_PLACE ")[)}](?!\\s*;)");
    if (match.whole && code_match(caller->name, "(\\w+)::\\1$").whole)
        return cause_new(COPY, match.group[0],
                         intern_printf("the constructor copies `%s` into a member", match.group[0]),
                         intern_printf("take `%s` by value and `std::move` it into the member, so "
                                       "that callers can move it in",
                                       match.group[0]));
    return NULL;
}

static const struct cause *argument_copy(const struct evidence *evidence, struct copy copy) {
    const struct frame *caller = copy.call.caller;
    struct by_value passed = by_value_find(evidence, caller, copy.class);
    if (!passed.argument)
        return NULL;
    if (!passed.parameter)
        return cause_new(
            COPY, passed.argument,
            intern_printf("`%s` is passed to `%s` by value", passed.argument, passed.callee),
            intern_printf("make that parameter of `%s` a const reference", passed.callee), true);
    const char *reason = intern_printf("`%s` is copied for `%s`, which takes `%s` by value",
                                       passed.argument, passed.callee, passed.parameter);
    if (passed.is_kept)
        return cause_new(COPY, passed.argument, intern_printf("%s and keeps it", reason),
                         move_remedy(evidence, caller, passed.argument, passed.argument));
    return cause_new(COPY, passed.argument, reason,
                     intern_printf("%s, if `%s` does not change it", passed.edits, passed.callee));
}

static const struct cause *direct_copy(const struct evidence *evidence, struct copy copy) {
    if (library_call_is(copy.call, "operator=|assign|_M_assign"))
        return assigned_copy(evidence, copy);
    const struct cause *cause = declared_copy(evidence, copy);
    cause = cause ? cause : argument_copy(evidence, copy);
    if (cause)
        return cause;
    /* Other constructors of a string end in the same function as its copy does. */
    return cause_new(COPY, NULL,
                     intern_printf("%s copies a `%s`",
                                   code_or(copy.call.caller->name, "the caller"), copy.class),
                     "pass or bind it by const reference, or `std::move` it if the original is "
                     "not needed afterwards",
                     library_call_is(copy.call, "_M_construct"));
}

const struct cause *cpp_copy_cause(const struct evidence *evidence) {
    struct copy copy = find_copy(evidence);
    if (!copy.class)
        return NULL;
    struct library_call outer = {copy.call.caller, copy.call.frames, copy.index};
    if (library_call_find(outer, "__uninitialized_move_if_noexcept*"))
        return cause_new("elements copied as a vector grows", copy.class,
                         intern_printf("`%s` has no move constructor that is `noexcept`, so a "
                                       "growing vector copies each element",
                                       copy.class),
                         intern_printf("declare `%s(%s &&) noexcept`, or reserve the vector",
                                       copy.class, copy.class));
    if (copy.index == 0 || (copy.index == 1 && library_call_is(outer, "assign")))
        return cause_at_caller(evidence, outer.caller, direct_copy(evidence, copy));
    if (library_call_is(outer, "push*|emplace*|insert*|try_emplace|make_*"))
        return cause_at_caller(evidence, outer.caller, stored_copy(evidence, copy));
    return NULL;
}
