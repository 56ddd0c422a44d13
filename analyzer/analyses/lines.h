/* Sums allocations by source line, for one function or one file. */
#ifndef ANALYZER_ANALYSES_LINES_H
#define ANALYZER_ANALYSES_LINES_H

#include "profile/profile.h"

struct line {
    uint32_t number;
    struct counts total; /* of all stacks through this line; a recursive one counts once */
    struct counts self;  /* charged to this line */
    const struct bucket *leader, *last;
    uint32_t leader_path; /* the part of the leader's path that ends at this line */
    const char *callee;   /* the name of the function that the leader called here, or NULL */
    bool has_other_callees;
};

struct listing {
    const char *function; /* NULL for a whole file */
    const char *file;     /* NULL if the function has no line data, or no allocations */
    const struct file_version *version; /* each version of a file has a listing of its own */
    uint32_t first_line;                /* of the function */
    struct counts total;
    const struct bucket *last;
    GTree *lines; /* struct line by number */
};

/* Returns the listings of the file that `subject` names, or else of the functions that it names. */
GPtrArray *lines_collect(const struct profile *profile, const char *subject, GError **error);

#endif
