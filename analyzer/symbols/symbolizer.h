/* Turns sites into frames. Each site is looked up once for all traces. */
#ifndef ANALYZER_SYMBOLS_SYMBOLIZER_H
#define ANALYZER_SYMBOLS_SYMBOLIZER_H

#include "frames/frame.h"
#include "symbols/passing.h"
#include "trace/bundle.h"
#include "trace/catalog.h"

/* The frames of one site, outermost first. They last as long as the symbolizer. */
struct frames {
    size_t count;
    struct frame at[];
};

struct symbolizer;

/* The reasons why files cannot be used are added to `notes`, as interned texts. */
struct symbolizer *symbolizer_new(char *const *debug_dirs, GPtrArray *notes);
void symbolizer_free(struct symbolizer *symbolizer);

/* Appends a bundle's records for what has been looked up in files. */
void symbolizer_pack(struct symbolizer *symbolizer, GByteArray *records);

/* Returns a frame that stands for no code, such as "[task]". `text` must be a literal. */
const struct frames *symbolizer_mark(struct symbolizer *symbolizer, const char *text,
                                     unsigned traits);

/* Call this before looking up a trace's sites. The trace's bundle, if it has one, is read in place
 * of the files, and must outlive the symbolizer. */
void symbolizer_begin_trace(struct symbolizer *symbolizer, const struct catalog *catalog,
                            const struct bundle *bundle);

/* Returns the frames of a site. A site that the catalog lacks gives the frame "[unknown stack]". */
const struct frames *symbolizer_frames(struct symbolizer *symbolizer, const struct catalog *catalog,
                                       uint32_t site);

/* What the machine code proves of the call at one of those frames. */
struct passing symbolizer_passing(struct symbolizer *symbolizer, const struct frame *frame);

/* Returns the reasons why frames looked up since the last call have no names. Each is an interned
 * text that ends in a remedy. Those frames have FRAME_UNNAMED. The caller frees the array. */
GPtrArray *symbolizer_take_unnamed(struct symbolizer *symbolizer);

/* The private allocators in a module of this trace, as private_allocators_in gives them. */
unsigned symbolizer_allocators(struct symbolizer *symbolizer, const struct code *code);

/* The set of the names of all functions in JIT code, in the user's own modules, and in those that
 * stacks have passed through. */
GHashTable *symbolizer_list_functions(struct symbolizer *symbolizer);

/* For symbols/machine_code.c, which looks at the same modules. */
struct modules *symbolizer_modules(struct symbolizer *symbolizer);

/* The symbol at an address in a module that stacks have passed through; or NULL. */
const char *symbolizer_symbol_at(struct symbolizer *symbolizer, uint64_t address);

/* Returns the paths of the files that stacks have passed through, if they are still the ones that
 * ran. */
GPtrArray *symbolizer_list_binaries(struct symbolizer *symbolizer);

/* What the first trace that knows the file says of its versions and statements; or NULL. */
const struct file_history *symbolizer_history(const struct symbolizer *symbolizer,
                                              const char *file);

#endif
