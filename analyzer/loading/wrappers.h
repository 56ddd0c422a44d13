/* Finds the allocation wrappers at the inner end of a path, such as xmalloc, so that their caller
 * is charged. A wrapper is known by its name, by --alloc-fn, or by its machine code. */
#ifndef ANALYZER_LOADING_WRAPPERS_H
#define ANALYZER_LOADING_WRAPPERS_H

#include "profile/paths.h"
#include "query/query.h"
#include "symbols/symbolizer.h"

struct wrappers;

struct wrappers *wrappers_new(GArray *paths, struct symbolizer *symbolizer,
                              const struct presentation *show);
void wrappers_free(struct wrappers *wrappers);

/* Returns a path with the same frames, which is charged outside its wrappers. The given path is not
 * changed, since CPU time in a wrapper is still the wrapper's. */
uint32_t wrappers_pass_over(struct wrappers *wrappers, uint32_t path);

#endif
