/* Maps measured calls to the typed statements that they were compiled from. */
#ifndef ANALYZER_MAPPING_TYPED_MAPPING_H
#define ANALYZER_MAPPING_TYPED_MAPPING_H

#include "mapping/mapping.h"
#include "typed/typed.h"

/* How a statement's calls were told from those of others that are alike and on the same line. */
enum typed_certainty {
    MATCH_EXACT,    /* there is no such other statement */
    MATCH_ORDERED,  /* the machine code has as many calls as statements, taken in their order */
    MATCH_AMBIGUOUS /* they were not told apart, and the first statement has the counts */
};

/* What was measured at one statement. */
struct typed_measurement {
    struct counts counts;
    const struct bucket *leader; /* NULL if its counts are at a twin */
    uint32_t leader_path;        /* the part of the leader's path that ends at this call */
    GPtrArray *targets;          /* the names of the functions that it really called */
    GPtrArray *boxed;            /* the operands that it boxed, as "%4::Float64" */
    enum typed_certainty certainty;
    bool makes_objects; /* it also allocated other objects than boxes, with no call */
    bool several_types; /* some allocations have another type than the leader's */
};

/* One specialization. An allocation counts once, for the innermost of its frames on the stack, so
 * the measurements and the strays add up to the total. */
struct typed_mapped {
    const char *name;
    const char *inlined;      /* the function that was asked for, if it was inlined into this one */
    const struct frame *code; /* any frame in the machine code; NULL if it did not allocate */
    const struct typed_function *typed; /* NULL if there is no typed code for it */
    struct counts total;
    struct counts wrapper; /* what its entry wrapper allocated, which is not in the total */
    const struct bucket *last;
    GHashTable *measurements; /* by statement */
    GArray *strays;           /* of struct stray */
};

struct typed_mapping {
    const struct profile *profile; /* NULL for pasted code */
    GPtrArray *functions;          /* of struct typed_mapped, greatest first */
    GHashTable *reaches;           /* for mapping/typed_classes.h */
};

/* Maps the function `wanted`, or if that is NULL all functions that have typed code and allocated.
 * The profile must be loaded with `follows_calls`. Call typed_mapping_deinit even if this fails. */
bool typed_mapping_init(struct typed_mapping *mapping, const struct profile *profile,
                        const char *wanted, GError **error);

/* Takes pasted struct typed_functions, with no measurements. */
void typed_mapping_init_unmeasured(struct typed_mapping *mapping, const GPtrArray *functions);

void typed_mapping_deinit(struct typed_mapping *mapping);

/* NULL if no call was matched to the statement. */
static inline const struct typed_measurement *
typed_measurement_at(const struct typed_mapped *function, const struct typed_statement *statement) {
    return g_hash_table_lookup(function->measurements, statement);
}

/* True if the statement was inlined from a function of that name. */
bool typed_is_within(const struct typed_statement *statement, const char *function);

#endif
