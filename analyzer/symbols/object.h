/* The ELF file behind a code id, with its symbols and its debug data, wherever those lie. */
#ifndef ANALYZER_OBJECT_H
#define ANALYZER_OBJECT_H

#include "symbols/frame.h"
#include "trace/catalog.h"

struct object;

/* Looks at the recorded path, then in `debug_dirs`, which may be NULL. A file that is not the one
 * that ran is refused. */
struct object *object_open(const struct code *code, char *const *debug_dirs, GError **error);
void object_close(struct object *object);

/* Appends the frames of the instruction at `offset`, outermost first; at least one. */
void object_frames(struct object *object, uint64_t offset, GArray *frames);

/* Adds the demangled name of each function in the symbol table to the set. */
void object_list_functions(struct object *object, GHashTable *names);

#endif
