/* Demangles Numba's symbols. */
#ifndef ANALYZER_RUNTIMES_NUMBA_NAMES_H
#define ANALYZER_RUNTIMES_NUMBA_NAMES_H

/* "__main__.f(array(float64, 1d, C), int64)", for a function and for its wrappers alike. NULL for a
 * symbol that is not Numba's. */
const char *numba_demangle(const char *symbol);

#endif
