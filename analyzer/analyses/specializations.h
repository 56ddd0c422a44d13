/* Works out which specializations were compiled, and for which callers. A specialization is one
 * function for one list of argument types.
 *
 * Julia infers a callee inside its caller, but generates all their code afterwards, in one batch.
 * So a later job in the same batch is put where its specialization was first seen. */
#ifndef ANALYZER_ANALYSES_SPECIALIZATIONS_H
#define ANALYZER_ANALYSES_SPECIALIZATIONS_H

#include "profile/profile.h"

/* An array that Numba copied into a specialization's code. */
struct constant {
    const char *name;
    uint64_t bytes, copies;
};

struct specialization {
    const char *name;
    const char *signature; /* "f(Int64, String)"; NULL if it is not known that it was compiled */
    const char *place;     /* "FILE:LINE" of the definition, or NULL */
    struct counts own;
    bool has_code;     /* false if it was only inferred, as a callee that is inlined is */
    GArray *constants; /* or NULL */
};

/* A node in the tree of callers: all specializations of one name below one chain of names. */
struct caller {
    const char *name;
    struct caller *outer;
    struct counts own, with_callees;
    GPtrArray *callees;
    GHashTable *specializations; /* a set */
};

struct specializations {
    GPtrArray *all;
    struct caller *root; /* it has no name, and its own counts belong to no function */
    GPtrArray *callers;
    GHashTable *by_symbol;  /* the specializations whose code's symbol is known */
    GHashTable *placements; /* private */
};

void specializations_init(struct specializations *specializations);
void specializations_deinit(struct specializations *specializations);

/* Adds a bucket's counts to its specialization and its callers, and returns its node. The first
 * bucket of a trace also adds all that the trace compiled, whether that has counts or not. */
const struct caller *specializations_add(struct specializations *specializations,
                                         const struct bucket *bucket);

/* Sorts `all` by their own counts, and each caller's callees by their counts with callees. */
void specializations_sort(struct specializations *specializations, enum metric metric);

#endif
