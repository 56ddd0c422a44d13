/* The calls of Julia's timing macros that ran, which are @time and its kin, with what they counted.
 * An entry is one run of a macro, from its first reading of Julia's counters to its second. */
#ifndef ANALYZER_PROFILE_TIMED_H
#define ANALYZER_PROFILE_TIMED_H

#include "frames/frame.h"
#include "query/query.h"

/* Where a macro is called. Texts are interned. */
struct timed_place {
    const char *file;
    const char *label; /* as in struct frame */
    const char *macro; /* such as "@time" */
    /* The frame of the call, if the parser did not see it, as in precompiled code. */
    const struct frame *unparsed;
    uint32_t line;
    bool is_library;
};

struct timed_macro {
    struct timed_place place;
    const char *position; /* "FILE:LINE" for people and for --timed; see timed_name_macros */
    /* These are Julia's own figures, and no filter changes them. They are of finished entries. */
    uint64_t entries, allocations, bytes;
    uint64_t fewest, most; /* the allocations of one entry */
    /* The entries that never read the counters again, as when the expression throws. */
    uint64_t unfinished;
    bool overlaps; /* several entries were running at once */
    /* The trace's allocations during the finished entries, if timed_is_accounted says so. */
    struct counts phases[PHASE_COUNT];
};

struct nest_member {
    struct timed_macro *macro;
    /* How many of its entries were running, by recursion or in several tasks. Each of them counts
     * every allocation. */
    uint64_t entries;
};

/* The macros that were running at one time, in the order in which they began. */
struct nest {
    const struct nest *key; /* the same for all nests that differ only in `entries` */
    uint32_t number, count;
    struct nest_member members[];
};

struct timed {
    GPtrArray *macros; /* in the order in which they first ran */
    GPtrArray *nests;  /* by number; the first is NULL, and stands for no macro */
    GHashTable *macros_by_place, *nests_by_members;
};

struct timed *timed_new(void);
void timed_free(struct timed *timed);

/* These find the macro or the nest, or add it. A nest with no members is NULL. */
struct timed_macro *timed_macro_at(struct timed *timed, struct timed_place place);
const struct nest *timed_nest_of(struct timed *timed, const struct nest_member *members,
                                 uint32_t count);

/* How many times the macro counted an allocation that was made in the nest, which may be NULL. */
uint64_t nest_weight(const struct nest *nest, const struct timed_macro *macro);

/* Returns the counts with their allocations and bytes taken `weight` times. */
static inline struct counts nest_weigh(struct counts counts, uint64_t weight) {
    counts.allocations *= (double)weight;
    counts.bytes *= (double)weight;
    return counts;
}

/* True if --timed names the macro. */
bool timed_is_chosen(const struct timed_macro *macro, const struct filters *filter);

/* True if the filters let the replay see all allocations of the macro. */
bool timed_is_accounted(const struct timed_macro *macro, const struct filters *filter);

/* Returns what the macro counted, in words. The caller frees the text. */
char *timed_describe(const struct timed_macro *macro);

/* Sets each macro's position, once all are known. Its file has only as many folders as tell it from
 * the other macros' files. */
void timed_name_macros(struct timed *timed);

#endif
