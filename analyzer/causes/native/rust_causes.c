/* Why Rust's standard library allocates. */
#include <inttypes.h>

#include "base/intern.h"
#include "causes/causes.h"
#include "causes/library_call.h"
#include "causes/native/growth.h"
#include "causes/reuse.h"

/* libc's frames count too, since the system's allocator may pass through them. */
static bool is_standard(const struct frame *frame) {
    return frame->traits & FRAME_ALLOCATOR ||
           patterns_match("/rustc/*|/rust/deps/*|/usr/src/rustc-*|*/rustlib/src/*|library/*|"
                          "*/hashbrown-*",
                          frame->file) ||
           patterns_match("*GlobalAlloc*>::*", frame->name) ||
           (!frame->file && frame->traits & FRAME_LIBRARY &&
            patterns_match("*alloc::*|*core::*|*hashbrown::*|std::*|<std::*", frame->name) &&
            patterns_match("_R*|_ZN*17h*", frame->symbol));
}

/* A derived Clone only passes the copy on to its fields. */
static bool is_standard_or_clone(const struct frame *frame) {
    return is_standard(frame) || patterns_match("*Clone>::clone", frame->name);
}

static const char *receiver_of(const struct evidence *evidence, const struct frame *caller,
                               const char *methods) {
    if (!caller)
        return NULL;
    return code_match_at(code_line(evidence, caller), caller->column,
                         intern_printf("(" CODE_PLACE "?)\\.(?:%s)\\(", methods))
        .group[0];
}

/* Returns how many entries fit in a table of that size. It has a power of two of buckets, with a
 * control byte each, and is never more than 7/8 full. */
static uint64_t table_capacity(uint64_t bytes, uint32_t entry_size) {
    uint64_t buckets = entry_size ? bytes / ((uint64_t)entry_size + 1) : 0;
    if (buckets < 4)
        return 0;
    buckets = (uint64_t)1 << (g_bit_storage(buckets) - 1);
    /* The control bytes end in 16 more, which must not pass for buckets. */
    while (buckets > 4 && buckets * (entry_size + (uint64_t)1) + 16 > bytes)
        buckets /= 2;
    return buckets < 8 ? buckets - 1 : buckets / 8 * 7;
}

static const char *capacity_remedy(const struct evidence *evidence, const struct frame *caller,
                                   struct growth growth) {
    struct match made = {0};
    uint32_t line =
        growth.usual && growth_has_steps(evidence) && code_match(growth.subject, "^\\w+$").whole
            ? code_above(evidence, caller,
                         intern_printf("\\blet\\s+mut\\s+%s\\b[^=]*=\\s*(.*)", growth.subject),
                         &made)
            : 0;
    struct match empty =
        code_match(made.group[0], "^(?:((?:Vec|VecDeque|String|HashMap|HashSet|BinaryHeap)(?:::<.*>"
                                  ")?)::new\\(\\)|vec!\\[\\])");
    if (!empty.whole)
        return growth_remedy(evidence, growth, "reserve");
    return cause_edit(empty.whole,
                      intern_printf("%s::with_capacity(%" PRIu64 ")",
                                    empty.group[0] ? empty.group[0] : "Vec", growth.usual),
                      caller->file, line);
}

static const struct cause *collect_cause(const struct evidence *evidence, struct library_call call,
                                         const char *kind, struct growth growth) {
    growth.subject = code_target(code_line(evidence, call.caller));
    const char *reason = growth_reason(evidence, growth, intern_printf("the %s", kind));
    return cause_new(
        intern_printf("a %s's growth", kind), growth.subject,
        intern_printf("the iterator does not know its length, so %s", reason),
        intern_printf("make it with `with_capacity(%s)`, and `extend` it in place of `collect`",
                      growth.usual ? intern_printf("%" PRIu64, growth.usual) : "n"));
}

static const struct cause *growth_cause(const struct evidence *evidence, struct library_call call) {
    bool is_table = library_call_find(call, "reserve_rehash*");
    bool is_vector = library_call_find(call, "grow_one|grow_amortized|finish_grow|reserve_for_push|"
                                             "do_reserve_and_handle");
    bool is_reserved = library_call_is(call, "reserve|reserve_exact|try_reserve*");
    if ((!is_table && !is_vector) || (is_reserved && !evidence->sizes->grown))
        return NULL;
    const char *entry = call.frames[0]->name;
    bool is_string = patterns_match("*string::String*", entry);
    const char *kind = is_table ? "hash table" : is_string ? "string" : "vector";
    const char *subject =
        receiver_of(evidence, call.caller,
                    "push\\w*|insert\\w*|extend\\w*|append|entry|resize\\w*|reserve\\w*");
    uint32_t size = is_string ? 1 : library_call_element_size(call);
    struct growth growth = growth_of(evidence, subject, is_string ? "byte" : "element", size, 0);
    if (is_table) {
        growth.greatest = table_capacity(evidence->sizes->greatest, size);
        growth.usual = table_capacity(growth_usual_bytes(evidence), size);
    }
    if (library_call_is(call, "collect|from_iter"))
        return collect_cause(evidence, call, kind, growth);
    /* Other functions of the library grow vectors that the caller cannot reach. */
    if (!library_call_is(call, "push*|insert*|extend*|append|entry|resize*|add_assign|grow_one|"
                               "reserve*|do_reserve_and_handle|finish_grow|spec_extend"))
        return NULL;
    const char *otherwise = call.caller && call.caller->name
                                ? intern_printf("a %s in `%s`", kind, call.caller->name)
                                : intern_printf("a %s", kind);
    return cause_new(intern_printf("a %s's growth", kind), subject,
                     growth_reason(evidence, growth, otherwise),
                     capacity_remedy(evidence, call.caller, growth));
}

static const struct cause *copy_cause(const struct evidence *evidence, struct library_call call) {
    if (!call.caller || !call.count)
        return NULL;
    const char *line = code_line(evidence, call.caller), *method = code_method(call.frames[0]);
    if (library_call_is(call, "clone|to_vec|to_owned|to_string|into_owned")) {
        /* `to_string` also formats numbers and all else that can be displayed. */
        if (library_call_find(call, "fmt|write_fmt|write_str") ||
            (library_call_is(call, "to_string") &&
             !library_call_find(call, "to_owned|to_vec*|from")))
            return cause_new("a string that is formatted",
                             receiver_of(evidence, call.caller, method),
                             "`to_string` formats into a new `String` each time",
                             "`write!` into one `String` that is kept and cleared");
    } else if (!(library_call_is(call, "from|into") &&
                 library_call_find(call, "to_owned|to_vec*")) &&
               !library_call_find(call, "clone")) {
        return NULL;
    }
    struct match match = code_match_at(
        line, call.caller->column,
        "(" CODE_PLACE "?)\\.(?:clone|to_vec|to_owned|to_string|into_owned|into)\\(\\)");
    const char *source = match.group[0];
    /* Only a variable of its own can turn into a reference with no other change. */
    bool is_bound = source && code_match(line, intern_printf("^\\s*let\\s+\\w+\\s*=\\s*%s;$",
                                                             code_pattern_for(match.whole)))
                                  .whole;
    return cause_new(
        "a copy of a container or string", source,
        intern_printf("`%s` copies %s", method, code_or(source, "its data")),
        is_bound
            ? intern_printf("%s, if a borrow will do",
                            cause_edit(match.whole, intern_printf("&%s", source), call.caller->file,
                                       call.caller->line))
            : intern_printf("borrow %s, move it if this is its last use, or share it in an `Rc`",
                            code_or(source, "the original")));
}

const struct cause *rust_cause(const struct evidence *evidence) {
    struct library_call call = library_call_of(evidence, is_standard);
    if (!call.count || (evidence->charged && evidence->charged->traits & FRAME_SCRIPT))
        return NULL;
    const char *target = code_target(code_line(evidence, call.caller));
    if (library_call_is(call, "format|format_inner"))
        return cause_new("a string that is formatted", target,
                         "`format!` makes a new `String` each time",
                         "`write!` to where the text is going, or into one `String` that is kept "
                         "and cleared");
    struct library_call cloning = library_call_of(evidence, is_standard_or_clone);
    const struct cause *cause =
        cause_at_caller(evidence, cloning.caller, copy_cause(evidence, cloning));
    cause = cause ? cause : cause_at_caller(evidence, call.caller, growth_cause(evidence, call));
    if (cause || !library_call_is(call, "from_elem|with_capacity|new|box_new*|exchange_malloc"))
        return cause;
    return reuse_cause(evidence, call.caller, target, "`clear` or `fill` it each time");
}
