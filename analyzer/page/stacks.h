/* Writes stacks as the page's script takes them: columns of functions, of lines, of the nodes of a
 * tree of lines, and of the stacks' counts. */
#ifndef ANALYZER_PAGE_STACKS_H
#define ANALYZER_PAGE_STACKS_H

#include "views/json.h"

/* With two profiles, frames are joined by name, and each stack has the side that it is from.
 * Returns the functions, as frames. */
GPtrArray *page_put_stacks(struct json *json, const struct profile *const *profiles, size_t count);

/* Returns an interned name for the text that the frame's lines refer to: its file and version. */
const char *page_source_key(const struct frame *frame);

#endif
