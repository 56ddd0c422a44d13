/* Says which of the functions between a user's line and the allocator are worth showing. */
#ifndef ANALYZER_RUNTIMES_TELLING_H
#define ANALYZER_RUNTIMES_TELLING_H

#include "frames/frame.h"

/* True if the function only obtains storage for its caller, as an array's constructor does. */
bool frame_only_gets_storage(const struct frame *frame);

/* True if the function is an operator or a copy, which a user's line can call without naming it. */
bool frame_is_implicit_operation(const struct frame *frame);

#endif
