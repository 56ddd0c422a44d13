/* Works out why allocations happened. Each family of causes is a file with one
 * function, which returns NULL if the evidence shows none of its causes. */
#ifndef ANALYZER_CAUSES_CAUSES_H
#define ANALYZER_CAUSES_CAUSES_H

#include "causes/evidence.h"

typedef const struct cause *cause_finder(const struct evidence *evidence);

/* Asks each family for the heap in turn, and returns the first cause that is found. */
cause_finder causes_find;

cause_finder julia_cause;
cause_finder julia_pcre_cause; /* what Julia's regex searches take from malloc */
cause_finder numba_cause;
cause_finder tvm_cause;
cause_finder numpy_cause;
cause_finder rust_cause;
cause_finder cpp_cause;
cause_finder c_cause;

#endif
