/* Turns a remedy into changes of the source text, where it is made of edits in the form that
 * cause_edit writes. */
#ifndef ANALYZER_ANALYSES_EDITS_H
#define ANALYZER_ANALYSES_EDITS_H

#include "profile/profile.h"

/* Its texts are interned. */
struct edit {
    const char *file;
    uint32_t line;
    const char *before; /* the part of the line before `old` */
    const char *old, *new;
};

/* Returns an array of struct edit, for a remedy of allocations that are charged to `frame`. It is
 * empty unless the edits are the whole change, and each fits exactly one place in a file that still
 * holds the text that ran. */
GArray *edits_of_remedy(const struct profile *profile, const struct query *query,
                        const struct frame *frame, const char *remedy);

#endif
