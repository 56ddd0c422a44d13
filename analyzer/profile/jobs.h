/* A job is the compilation of one function, which may run inside that of another. This reads a
 * trace's jobs, with the facts that their runtime gave; docs/trace-format.md lists those. */
#ifndef ANALYZER_PROFILE_JOBS_H
#define ANALYZER_PROFILE_JOBS_H

#include "trace/catalog.h"

/* Texts are interned. */
struct job {
    const char *name; /* NULL for no job */
    const struct job *outer;
    const char *recorded; /* the same for all jobs of a process on one specialization or symbol */
    const char *facts;    /* set if this is no job, but lines that tell of the outer one */
    const struct job *first; /* the array of all jobs of its trace, which has `count` of them */
    size_t count;
};

/* Returns the jobs by context id, with one more for unknown ids. The caller frees the array. */
struct job *jobs_list(const struct catalog *catalog);

/* The interned rest of the line that begins with `key` and a space; or NULL. */
const char *job_fact(const struct job *job, const char *key);

#endif
