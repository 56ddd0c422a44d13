/* Puts measured allocations and CPU samples on the machine instructions of a function. A frame has
 * its instruction's address, so nothing needs to be matched. */
#ifndef ANALYZER_MAPPING_LISTING_H
#define ANALYZER_MAPPING_LISTING_H

#include "analyses/calls.h"
#include "mapping/routine.h"

/* What was measured at one instruction, and below it if it is a call. */
struct tally_at {
    struct counts counts;
    uint64_t own_nanoseconds; /* of the samples that interrupted the instruction itself */
    const struct bucket *last;
    const struct bucket *leader; /* the greatest bucket of allocations, or NULL */
    struct call leaders_call;
    GPtrArray *targets; /* the function keys of what it really called; NULL if nothing */
    bool several_types;
    bool is_wanted; /* one of its frames is of the function that was asked for */
};

struct listed_function {
    struct routine routine;
    struct frame entry;       /* the outermost frame at its first instruction */
    const char *inlined;      /* the function that was asked for, if it was inlined into this one */
    struct tally_at *tallies; /* one for each instruction */
    struct counts total;      /* only what is `inlined`'s, if that is set */
    const struct bucket *last;
};

struct listing {
    const struct profile *profile;
    GHashTable *wanted;   /* the set of the functions' names */
    GPtrArray *functions; /* own code before hosts, and then the greatest first */
    GPtrArray *problems;  /* interned texts that say why other code of the function is left out */
    struct machine_code *code;
};

/* `wanted` is a name, or FILE+0xOFFSET as reports show code with no name. The profile must be
 * loaded with `follows_calls`. Call listing_deinit also after a failure. */
bool listing_init(struct listing *listing, const struct profile *profile, const char *wanted,
                  GError **error);
void listing_deinit(struct listing *listing);

/* The outermost of the frames that is in a wanted function, or NULL. */
const struct frame *listing_wanted_frame(const struct listing *listing, const struct frame *frames,
                                         size_t count);

#endif
