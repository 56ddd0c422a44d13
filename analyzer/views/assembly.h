/* Shows functions' machine code, with a class and the measured figures beside each instruction that
 * matters. */
#ifndef ANALYZER_VIEWS_ASSEMBLY_H
#define ANALYZER_VIEWS_ASSEMBLY_H

#include "mapping/classes.h"
#include "mapping/listing.h"

/* One instruction as both views show it. Texts are interned. */
struct assembly_line {
    const struct instruction *instruction;
    const struct reference *reference;
    const struct tally_at *tally;
    const char *name;        /* of what it calls, or of what else it refers to; or NULL */
    const char *explanation; /* NULL if there is nothing to say */
    enum ir_class class;
    bool is_call, is_tail_call, is_cold;
    bool only_throwing;
    bool is_wanted;         /* false for the other instructions of a host */
    struct frame place;     /* in the function that was asked for, or else in the host */
    struct frame innermost; /* the same, unless another function was inlined there */
};

/* Returns the function's struct assembly_line, in the order of its instructions. */
GArray *assembly_lines(const struct listing *listing, const struct listed_function *function);

/* Says what the reader must know of the function's figures, or returns NULL. The caller frees it.
 */
char *assembly_warning(const struct listed_function *function, const GArray *lines,
                       const struct query *query);

/* There is a listing for each of the profile's parts. */
void view_assembly_text(const struct profile *profile, const struct query *query,
                        const struct listing *listings, size_t count, bool full);
void view_assembly_json(const struct profile *profile, const struct query *query,
                        const struct listing *listings, size_t count);

#endif
