/* How text views name things. Returned texts are the caller's to free. */
#ifndef ANALYZER_VIEWS_TEXT_H
#define ANALYZER_VIEWS_TEXT_H

#include "views/columns.h"
#include "views/terminal.h"

/* "f", or "libx.so+0x1a2b" where there is no name. */
char *text_function(const struct frame *frame);

/* "demo.c:3"; the module where there is no file; or "". */
char *text_position(const struct frame *frame);

/* Both: "demo.c:3  f". */
char *text_frame(const struct frame *frame);

/* With as many levels of parameters as leave it short: "Dict{String, Vector{…}}". */
char *text_type(const char *type);

/* The calls from below `top` down to the allocator at `bottom`, as "a → … → z"; or "". Of a long
 * way it keeps the first call, an operator or a copy, and the last call that does more than obtain
 * storage. */
char *text_way_down(const struct profile *profile, uint32_t top, uint32_t bottom);

/* The one of those calls that tells most; or "". */
char *text_telling_call(const struct profile *profile, uint32_t top, uint32_t bottom);

/* The entry's process, thread and region, as far as they are among `keys`. */
char *text_part(const struct bucket *bucket, unsigned keys);

/* A heading for one of the parts that profile_split made; nothing for the whole. */
void text_print_part(const struct profile *part, unsigned keys);

#endif
