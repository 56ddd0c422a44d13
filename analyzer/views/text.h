/* Names frames, types and parts for text views. The caller frees returned texts. */
#ifndef ANALYZER_VIEWS_TEXT_H
#define ANALYZER_VIEWS_TEXT_H

#include "views/columns.h"
#include "views/terminal.h"

/* "f", or "libx.so+0x1a2b" where there is no name. */
char *text_function(const struct frame *frame);

/* "demo.c:3"; the module where there is no file; or "". */
char *text_position(const struct frame *frame);

/* The position and the function: "demo.c:3  f". */
char *text_frame(const struct frame *frame);

/* Shortens a long type by leaving out its inner parameters: "Dict{String, Vector{…}}". */
char *text_type(const char *type);

/* Returns the calls from below `top` down to the allocator at `bottom`, as "a → … → z"; or "". Of a
 * long chain it shows the first call, an operator or a copy, and the last call that does more than
 * obtain storage. */
char *text_way_down(const struct profile *profile, uint32_t top, uint32_t bottom);

/* Returns the most telling one of the calls that text_way_down would show, or "". */
char *text_telling_call(const struct profile *profile, uint32_t top, uint32_t bottom);

/* Prints a path's frames from the inside out, one on a line, after `indent` spaces. */
void text_print_stack(const struct profile *profile, uint32_t path, size_t indent);

/* Names the bucket's process, thread and region, as far as they are among `keys`. */
char *text_part(const struct bucket *bucket, unsigned keys);

/* Prints the heading of a part that profile_split made. It prints nothing for a whole profile. */
void text_print_part(const struct profile *part, unsigned keys);

#endif
