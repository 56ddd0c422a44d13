/* Finds the call into a library at the end of a stack, and searches its frames by name. */
#ifndef ANALYZER_CAUSES_LIBRARY_CALL_H
#define ANALYZER_CAUSES_LIBRARY_CALL_H

#include "base/patterns.h"
#include "causes/code.h"

/* A call into a library, such as a language's standard one, under which the allocation was made. */
struct library_call {
    const struct frame *caller;        /* may be NULL, and need not be the user's */
    const struct frame *const *frames; /* the rest of the stack, outermost first */
    size_t count;
};

/* Returns the call whose frames are the innermost run of those that `is_inside` accepts. */
struct library_call library_call_of(const struct evidence *evidence,
                                    bool (*is_inside)(const struct frame *));

/* Returns the outermost of the call's frames whose code_method matches; or NULL. */
const struct frame *library_call_find(struct library_call call, const char *patterns);

/* True if the function that the caller called has such a code_method. */
bool library_call_is(struct library_call call, const char *patterns);

/* Returns the size of the elements that the block was allocated for, or 0. */
uint32_t library_call_element_size(struct library_call call);

/* A row shows the charged line. If `caller` is another frame, these begin the reason with its name
 * and place, since that is where the subject is. `caller` and `cause` may be NULL. */
const char *reason_at_caller(const struct evidence *evidence, const struct frame *caller,
                             const char *reason);
const struct cause *cause_at_caller(const struct evidence *evidence, const struct frame *caller,
                                    const struct cause *cause);

#endif
