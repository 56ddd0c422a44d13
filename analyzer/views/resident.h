/* The views of `resident`. */
#ifndef ANALYZER_VIEWS_RESIDENT_H
#define ANALYZER_VIEWS_RESIDENT_H

#include "resident/rows.h"

struct part_words {
    const char *name;    /* in JSON */
    const char *title;   /* in the table of parts */
    const char *summary; /* completes "N of M resident is ..." */
};

extern const struct part_words memory_part_words[MEMORY_PARTS];

void view_resident_text(const struct profile *profile, const struct query *query,
                        const struct accounts *accounts);
void view_resident_json(const struct profile *profile, const struct query *query,
                        const struct accounts *accounts);

/* Returns what to do about the free memory of the keeper that has most, or where to look next if
 * there is little of it; or NULL. The caller frees the text. */
char *resident_remedy(const struct account *account);

#endif
