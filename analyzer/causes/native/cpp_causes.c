/* Why C++'s standard library allocates. The names are those of libstdc++ and of libc++. */
#include <inttypes.h>

#include "base/intern.h"
#include "base/numbers.h"
#include "causes/causes.h"
#include "causes/library_call.h"
#include "causes/native/cpp_copies.h"
#include "causes/native/growth.h"
#include "causes/reuse.h"

/* Returns the container that the caller's line adds to, or NULL. */
static const char *receiver_of(const struct evidence *evidence, struct library_call call) {
    const char *line = code_line(evidence, call.caller);
    const char *pattern = library_call_is(call, "operator[]")
                              ? "(" CODE_PLACE "?)\\["
                              : "(?|(" CODE_PLACE
                                "?)(\\.|->)(?:push\\w*|emplace\\w*|try_emplace|insert\\w*|append|"
                                "resize)\\s*\\(|(?:\\(?\\*)?(" CODE_PLACE
                                ")\\)?\\s*\\+=|back_inserter\\((" CODE_PLACE ")\\))";
    struct match match = code_match_at(line, call.caller ? call.caller->column : 0, pattern);
    bool is_pointer = g_strcmp0(match.group[1], "->") == 0 ||
                      (match.whole && match.whole[strspn(match.whole, "(")] == '*');
    return is_pointer ? intern_printf("(*%s)", match.group[0]) : match.group[0];
}

/* The edit is for a local variable that is declared empty. */
static const char *reserve_remedy(const struct evidence *evidence, const struct frame *caller,
                                  struct growth growth) {
    struct match declaration;
    uint32_t line =
        growth.usual && growth_has_steps(evidence) && code_match(growth.subject, "^\\w+$").whole
            ? code_above(evidence, caller,
                         intern_printf("^\\s*(?!return\\b|delete\\b)[\\w:]+(?:<.*>)?\\s+%s;$",
                                       growth.subject),
                         &declaration)
            : 0;
    if (!line)
        return growth_remedy(evidence, growth, "reserve");
    return cause_edit(
        intern_printf("%s;", growth.subject),
        intern_printf("%s; %s.reserve(%" PRIu64 ");", growth.subject, growth.subject, growth.usual),
        caller->file, line);
}

static const struct cause *grown(const struct evidence *evidence, struct library_call call,
                                 const char *kind, const char *unit, uint64_t element_size,
                                 uint64_t extra) {
    struct growth growth =
        growth_of(evidence, receiver_of(evidence, call), unit, element_size, extra);
    const char *otherwise = call.caller && call.caller->name
                                ? intern_printf("a %s in `%s`", kind, call.caller->name)
                                : intern_printf("a %s", kind);
    return cause_new(intern_printf("a %s's growth", kind), growth.subject,
                     growth_reason(evidence, growth, otherwise),
                     reserve_remedy(evidence, call.caller, growth));
}

/* Without debug data, a vector's symbol still names its element. */
static unsigned element_size_in(const char *function) {
    return growth_type_size(code_match(function, "^std::(?:__1::)?vector<([\\w :*]+),").group[0]);
}

/* True if the block is a part of an element that the frame constructs, not the frame's own. */
static bool makes_element(struct library_call call, const struct frame *frame) {
    bool is_inside = false;
    for (size_t i = 0; i < call.count; i++) {
        if (is_inside &&
            patterns_match("construct*|_Construct|basic_string|vector|_M_construct|__init",
                           code_method(call.frames[i])))
            return true;
        is_inside |= call.frames[i] == frame;
    }
    return false;
}

static const struct cause *container_growth(const struct evidence *evidence,
                                            struct library_call call) {
    const struct frame *frame = library_call_find(call, "_M_rehash*|__rehash|__do_rehash");
    if (frame && !library_call_is(call, "reserve|rehash"))
        return grown(evidence, call, "hash table", "element", sizeof(uint64_t), 0);
    frame = library_call_find(call, "_M_realloc_insert|_M_realloc_append|_M_emplace_back_aux|"
                                    "__push_back_slow_path|__emplace_back_slow_path");
    /* These also fill an empty vector in one step, which is no growth. */
    if (!frame && growth_has_steps(evidence) && evidence->counts->frees &&
        library_call_is(call, "insert|_M_range_insert"))
        frame = library_call_find(call, "_M_range_insert");
    if (!frame || makes_element(call, frame))
        return NULL;
    /* A stack or a queue has no `reserve`, and an algorithm's vector is not the caller's. */
    if (!library_call_is(call, "push_back|emplace*|insert|copy*|transform|_M_*|__*_slow_path"))
        return NULL;
    unsigned size = library_call_element_size(call);
    return grown(evidence, call, "vector", "element",
                 size ? size : element_size_in(frame->function), 0);
}

/* Strings of many lengths, each filled by one append, have mixed sizes too. One string that grows
 * holds its old block and its new one together, or is appended to in a loop. */
static bool string_has_steps(const struct evidence *evidence, const struct frame *caller) {
    const struct sizes *sizes = evidence->sizes;
    return (sizes->most_live > sizes->greatest && sizes->most_live < 2 * sizes->greatest) ||
           (sizes->least <= sizes->greatest / 4 && sizes->most_live != sizes->greatest &&
            code_loop(evidence, caller));
}

static const struct cause *append_cause(const struct evidence *evidence, struct library_call call) {
    const struct cause *cause = grown(evidence, call, "string", "character", 1, 1);
    /* Without inlined frames, an assignment or a `+` ends in the same functions. */
    bool is_likely = !library_call_is(call, "operator+=|append|push_back") && !cause->subject;
    if (string_has_steps(evidence, call.caller))
        return cause_new(cause->name, cause->subject, cause->reason, cause->remedy, is_likely);
    return cause_new(
        cause->name, cause->subject,
        intern_printf("%s has no room for what is appended, and gets a block of up to %s",
                      code_or(cause->subject, "a string"),
                      format_bytes(evidence->sizes->greatest).text),
        "keep the string between uses and `clear()` it; if it is appended to several times, "
        "`reserve` its final size first",
        is_likely);
}

static const struct cause *string_cause(const struct evidence *evidence, struct library_call call) {
    const char *line = code_line(evidence, call.caller);
    if (!call.caller ||
        !library_call_find(call, "_M_mutate|_M_construct|_M_create|reserve|__grow_by*|__init*") ||
        !strstr(call.frames[0]->function ? call.frames[0]->function : "", "basic_string<char"))
        return NULL;
    if (library_call_is(call, "operator+")) {
        const char *target = code_target(line);
        return cause_new(
            "a string joined with +", target,
            "`+` makes a new string, and each further `+` may move it to a larger block",
            "`reserve` one string for the whole result, and append each part with `+=`");
    }
    if (library_call_is(call, "substr")) {
        struct match match = code_match_at(line, call.caller ? call.caller->column : 0,
                                           "(" CODE_PLACE "?)\\.substr\\(");
        const char *view =
            intern_printf("std::string_view(%s).substr(", match.whole ? match.group[0] : "text");
        return cause_new(
            "a substring's copy", match.group[0], "`substr` copies the characters",
            intern_printf("%s, if a view will do (C++17)",
                          match.whole
                              ? cause_edit(match.whole, view, call.caller->file, call.caller->line)
                              : "take it from a `std::string_view`"));
    }
    if (library_call_is(call, "operator+=|append|push_back|_M_append|_M_mutate|__grow_by*"))
        return append_cause(evidence, call);
    const char *literal =
        code_match_at(line, 0, "[(,]\\s*(\"(?:[^\"\\\\]|\\\\.){16,}\")\\s*[,)]").group[0];
    if (literal && library_call_is(call, "basic_string") && evidence->counts->allocations > 1 &&
        !growth_has_steps(evidence) && !code_match(line, "\\bstring\\s+\\w+\\s*[({]").whole &&
        evidence->sizes->least + 1 == strlen(literal))
        return cause_new("a string made from a literal", literal,
                         "the literal is copied into a new `std::string` for each call",
                         "take a `std::string_view` there, or pass a `static const std::string`");
    return NULL;
}

static const struct cause *scratch_cause(const struct evidence *evidence,
                                         struct library_call call) {
    if (!call.caller ||
        !library_call_is(call, "vector|basic_string|make_unique|make_shared|resize|reserve|assign"))
        return NULL;
    const char *line = code_line(evidence, call.caller), *subject = code_target(line);
    if (!subject)
        subject =
            code_match(line,
                       "(?|(" CODE_PLACE "?)\\.(?:resize|reserve|assign)\\(|"
                       "^\\s*(?!return\\b)(?:const\\s+)?[\\w:]+(?:<.*>)?\\s+(\\w+)\\s*[({].*;$|"
                       "^\\s*[:,]?\\s*(\\w+)\\(" CODE_INSIDE "\\)\\s*(?:,|\\{\\s*\\}?)$)")
                .group[0];
    return reuse_cause(evidence, call.caller, subject,
                       library_call_is(call, "make_*")
                           ? "reuse it; or make it a local variable"
                           : "fill it anew with `assign` or `clear`, which keep its block");
}

const struct cause *cpp_cause(const struct evidence *evidence) {
    if (!evidence->charged || evidence->charged->traits & (FRAME_SCRIPT | FRAME_COMPILED))
        return NULL;
    const struct cause *cause = cpp_copy_cause(evidence);
    struct library_call call = library_call_of(evidence, cpp_is_standard);
    if (cause || !call.count)
        return cause;
    cause = container_growth(evidence, call);
    cause = cause ? cause : string_cause(evidence, call);
    return cause_at_caller(evidence, call.caller, cause ? cause : scratch_cause(evidence, call));
}
