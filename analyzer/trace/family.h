/* The traces of one run: a process and its descendants. They are found by their headers, since an
 * output pattern can give them any names. */
#ifndef ANALYZER_FAMILY_H
#define ANALYZER_FAMILY_H

#include "trace/trace.h"

/* The paths of the run's traces that an ALLOCTRACE_OUTPUT pattern may have named, oldest first. */
GPtrArray *family_by_pattern(const char *pattern, uint64_t run);

/* The paths of the descendants' traces that lie beside this one. */
GPtrArray *family_descendants(const char *path, const struct trace_header *header);

/* Whether the file begins as a trace or a bundle does. */
bool family_recognize(const char *path);

/* The paths of those in a folder, by name. */
GPtrArray *family_in_folder(const char *folder);

#endif
