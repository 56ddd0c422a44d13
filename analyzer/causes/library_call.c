#include "causes/library_call.h"

#include "base/intern.h"

typedef bool frame_test(const struct frame *);

static const void *frame_if_inside(const struct evidence *evidence,
                                   const struct question *question) {
    return ((frame_test *)question->numbers[0])(question->about[0]) ? question->about[0] : NULL;
}

struct library_call library_call_of(const struct evidence *evidence,
                                    bool (*is_inside)(const struct frame *)) {
    size_t start = evidence->depth;
    while (start && memo_ask(evidence, frame_if_inside,
                             (struct question){.about = {evidence->stack[start - 1]},
                                               .numbers = {(uintptr_t)is_inside}}))
        start--;
    return (struct library_call){start ? evidence->stack[start - 1] : NULL, evidence->stack + start,
                                 evidence->depth - start};
}

const struct frame *library_call_find(struct library_call call, const char *patterns) {
    for (size_t i = 0; i < call.count; i++)
        if (patterns_match(patterns, code_method(call.frames[i])))
            return call.frames[i];
    return NULL;
}

bool library_call_is(struct library_call call, const char *patterns) {
    return call.count && patterns_match(patterns, code_method(call.frames[0]));
}

uint32_t library_call_element_size(struct library_call call) {
    for (size_t i = call.count; i-- > 0;)
        if (call.frames[i]->element_size)
            return call.frames[i]->element_size;
    return 0;
}

const char *reason_at_caller(const struct evidence *evidence, const struct frame *caller,
                             const char *reason) {
    if (!caller || caller == evidence->charged || !caller->name)
        return reason;
    if (!caller->file || !caller->line)
        return intern_printf("in `%s`, %s", caller->name, reason);
    return intern_printf("in `%s` (%s), %s", caller->name, code_place(caller, caller->line),
                         reason);
}

const struct cause *cause_at_caller(const struct evidence *evidence, const struct frame *caller,
                                    const struct cause *cause) {
    return cause ? cause_new(cause->name, cause->subject,
                             reason_at_caller(evidence, caller, cause->reason), cause->remedy,
                             cause->is_likely)
                 : NULL;
}
