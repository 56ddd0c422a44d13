/* Why C's functions allocate: growth by realloc, and blocks that are made and freed in a loop.
 * Real programs reach malloc through wrappers, so the subject is read from the wrappers' caller. */
#include "base/intern.h"
#include "base/numbers.h"
#include "causes/causes.h"
#include "causes/library_call.h"
#include "causes/native/growth.h"
#include "causes/reuse.h"

#define RESIZERS "\\w*(?:(?i:realloc)|(?i:grow|resize|expand|enlarge|reserve|renew)(?![a-z]))\\w*"

static bool is_wrapper(const struct frame *frame) {
    return frame->traits & FRAME_ALLOCATOR ||
           code_match(code_method(frame),
                      "(?i)(?:m|c|re|^x?|_)alloc(?!at)|memalign|(?:str|mem)n?dup|"
                      "^operator new")
               .whole;
}

static bool is_resizer(const struct frame *frame) {
    return is_wrapper(frame) || code_match(code_method(frame), "^" RESIZERS "$").whole;
}

/* Rows are by charged line. Where that is a wrapper's, the subject names the caller too, so that
 * each caller has a row. */
static const char *subject_in(const struct evidence *evidence, const struct frame *caller,
                              const char *variable) {
    if (caller == evidence->charged || !caller->name)
        return variable;
    return variable ? intern_printf("%s in %s", variable, caller->name) : caller->name;
}

/* Reads `x = resize(context, x, n)`, `realloc(x, n)` and `GROW(&x, n)`. */
static const char *resized_variable(const char *line, uint32_t column) {
    const char *receiver = code_match(line, "(" CODE_PLACE "?)(?:\\.|->)" RESIZERS "\\(").group[0];
    if (receiver)
        return receiver;
    struct match call = code_match_at(line, column, "\\b(" RESIZERS ")\\s*\\((.*)");
    if (!call.group[1])
        return NULL;
    struct arguments arguments = code_arguments(call.group[1], false);
    const char *target = code_target(line);
    for (size_t i = 0; i < arguments.count; i++)
        if (arguments.at[i] == target)
            return target;
    /* A wrapper with more arguments may take an allocator first. */
    bool is_first = arguments.count <= 2 || !target || strstr(call.group[0], "reallocarray");
    return is_first && arguments.count
               ? code_match(arguments.at[0], "^(?:\\([^()]*\\))?\\s*&?(\\*?" CODE_PLACE ")$")
                     .group[0]
               : NULL;
}

static unsigned element_size_in(const char *line) {
    return growth_type_size(code_match(line, "[,*]\\s*sizeof\\s*\\(([\\w *]+)\\)").group[0]);
}

/* Growth by a factor makes mostly small blocks. Growth by a constant has a mean of half the
 * greatest. */
static bool grows_by_small_steps(const struct evidence *evidence) {
    const struct sizes *sizes = evidence->sizes;
    return sizes->greatest / 64 >= sizes->least &&
           evidence->counts->bytes > 0.4 * evidence->counts->allocations * (double)sizes->greatest;
}

static const struct cause *realloc_cause(const struct evidence *evidence) {
    const struct sizes *sizes = evidence->sizes;
    const struct frame *caller = library_call_of(evidence, is_resizer).caller;
    if (!caller)
        return NULL;
    bool is_proved =
        sizes->grown > sizes->shrunk && (double)sizes->grown >= evidence->counts->allocations / 4;
    /* A sample by bytes does not show which blocks were resized. */
    bool is_likely =
        evidence->counts->is_estimate && growth_has_steps(evidence) &&
        code_match(code_line(evidence, evidence->stack[evidence->depth - 1]), "\\brealloc\\s*\\(")
            .whole;
    if (!is_proved && !is_likely)
        return NULL;
    if (caller->traits & FRAME_LIBRARY && evidence->count)
        return cause_new("growth by realloc", NULL,
                         intern_printf("a buffer inside %s is resized, up to %s",
                                       code_or(evidence->frames[0]->name, "a library"),
                                       format_bytes(sizes->greatest).text),
                         NULL, !is_proved);
    const char *line = code_line(evidence, caller);
    const char *variable = resized_variable(line, caller->column);
    struct growth growth = growth_of(evidence, variable, "element", element_size_in(line), 0);
    const char *room =
        growth.usual ? intern_printf("%s elements", format_count(growth.usual).text)
                     : intern_printf("%s bytes", format_count(growth_usual_bytes(evidence)).text);
    bool is_gradual = grows_by_small_steps(evidence);
    const char *reason = intern_printf("%s%s", growth_reason(evidence, growth, "a buffer"),
                                       is_gradual ? ", and only a little larger each time" : "");
    return cause_new("growth by realloc", subject_in(evidence, caller, variable),
                     reason_at_caller(evidence, caller, reason),
                     intern_printf("give %s room for %s at the start%s", code_or(variable, "it"),
                                   room, is_gradual ? ", or double its capacity at each step" : ""),
                     !is_proved);
}

static const void *target_at(const struct evidence *evidence, const struct question *question) {
    return code_target(code_line(evidence, question->about[0]));
}

/* The question is about a cause, its caller, and the charged frame. */
static const void *reworded_for_caller(const struct evidence *evidence,
                                       const struct question *question) {
    const struct cause *cause = question->about[0];
    const struct frame *caller = question->about[1];
    return cause_new(cause->name, subject_in(evidence, caller, cause->subject),
                     reason_at_caller(evidence, caller, cause->reason), cause->remedy);
}

static const struct cause *loop_cause(const struct evidence *evidence) {
    const struct frame *caller = library_call_of(evidence, is_resizer).caller;
    /* The user cannot keep a block that a library makes for itself. */
    if (!caller || (caller->traits & FRAME_LIBRARY && (evidence->count || caller->name)))
        return NULL;
    const char *variable = memo_ask(evidence, target_at, (struct question){.about = {caller}});
    const struct cause *cause = reuse_cause(evidence, caller, variable, "free it after the loop");
    return cause ? memo_ask(evidence, reworded_for_caller,
                            (struct question){.about = {cause, caller, evidence->charged}})
                 : NULL;
}

const struct cause *c_cause(const struct evidence *evidence) {
    /* What a runtime allocates for a script is no doing of C code that the user could change. */
    if (!evidence->charged ||
        patterns_match("*.jl|" JIT_MODULE, evidence->charged->file ? evidence->charged->file
                                                                   : evidence->charged->module) ||
        evidence->charged->traits & (FRAME_SCRIPT | FRAME_COMPILED | FRAME_RUNTIME | FRAME_HOST))
        return NULL;
    const struct cause *cause = realloc_cause(evidence);
    return cause ? cause : loop_cause(evidence);
}
