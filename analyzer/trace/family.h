/* Finds the traces of one run: a process and its descendants. They are found by their headers,
 * since an output pattern can give them any names. */
#ifndef ANALYZER_TRACE_FAMILY_H
#define ANALYZER_TRACE_FAMILY_H

#include "trace/bundle.h"
#include "trace/trace.h"

struct family_member {
    char *path;
    uint64_t base, size; /* of its part of a bundle; the size is 0 if it has a file of its own */
    struct trace_header header;
};

/* Returns the traces of the same run in the bundle, or in the trace's folder if `bundle` is NULL.
 * The array is of struct family_member, oldest first. */
GArray *family_members(const struct trace *trace, const struct bundle *bundle);

/* The child's parent among the members; or else its nearest known ancestor; or NULL. */
const struct family_member *family_parent(const GArray *members, const struct trace_header *child);

/* True if, at any one time, a pid means the same to both processes. */
bool family_shares_pids(const struct trace_header *a, const struct trace_header *b);

/* The paths of the run's traces that an ALLOCTRACE_OUTPUT pattern may have named, oldest first. */
GPtrArray *family_by_pattern(const char *pattern, uint64_t run);

/* The paths of the descendants' traces that lie beside this one. */
GPtrArray *family_descendants(const char *path, const struct trace_header *header);

/* Whether the file begins as a trace or a bundle does. */
bool family_recognize(const char *path);

/* Returns the paths of the traces and bundles in a folder, sorted by name. */
GPtrArray *family_in_folder(const char *folder);

#endif
