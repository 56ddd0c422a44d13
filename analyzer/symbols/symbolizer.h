/* From sites to frames, each worked out once for all traces. */
#ifndef ANALYZER_SYMBOLS_SYMBOLIZER_H
#define ANALYZER_SYMBOLS_SYMBOLIZER_H

#include "frames/frame.h"
#include "trace/bundle.h"
#include "trace/catalog.h"

/* Outermost first. They last as long as the symbolizer. */
struct frames {
    size_t count;
    struct frame at[];
};

struct symbolizer;

/* Files that cannot be used are added to `notes`, as interned texts. */
struct symbolizer *symbolizer_new(char *const *debug_dirs, GPtrArray *notes);
void symbolizer_free(struct symbolizer *symbolizer);

/* Appends a bundle's records for what has been looked up in files. */
void symbolizer_pack(struct symbolizer *symbolizer, GByteArray *records);

/* A frame that is no code, but says something of the stack. `text` is a literal. */
const struct frames *symbolizer_mark(struct symbolizer *symbolizer, const char *text,
                                     unsigned traits);

/* Before the first site of each trace. Its bundle, if it has one, stands in for the files, and must
 * outlive the symbolizer. */
void symbolizer_begin_trace(struct symbolizer *symbolizer, const struct catalog *catalog,
                            const struct bundle *bundle);

/* For a site that the catalog lacks too. */
const struct frames *symbolizer_frames(struct symbolizer *symbolizer, const struct catalog *catalog,
                                       uint32_t site);

/* Why frames that were looked up since the last call have no names, each with its remedy, as
 * interned texts. Those frames have FRAME_UNNAMED. The caller frees the array. */
GPtrArray *symbolizer_take_unnamed(struct symbolizer *symbolizer);

/* The private allocators in a module of this trace, as private_allocators_in gives them. */
unsigned symbolizer_allocators(struct symbolizer *symbolizer, const struct code *code);

/* The set of the names of all functions in JIT code, in the user's own modules, and in those that
 * stacks have passed through. */
GHashTable *symbolizer_list_functions(struct symbolizer *symbolizer);

/* The symbol at an address in a module that stacks have passed through; or NULL. */
const char *symbolizer_symbol_at(struct symbolizer *symbolizer, uint64_t address);

/* The paths of those modules' files, if they are the ones that ran. */
GPtrArray *symbolizer_list_binaries(struct symbolizer *symbolizer);

/* What the first trace that knows the file says of its versions and statements; or NULL. */
const struct file_history *symbolizer_history(const struct symbolizer *symbolizer,
                                              const char *file);

#endif
