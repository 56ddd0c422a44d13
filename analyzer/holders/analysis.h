/* The steps by which holders.c analyzes one process, and what they share. It is private to this
 * folder. */
#ifndef ANALYZER_HOLDERS_ANALYSIS_H
#define ANALYZER_HOLDERS_ANALYSIS_H

#include "holders/holders.h"

/* How much a pointer says about who holds a block, from most to least. */
enum grip {
    GRIP_FIRM,
    GRIP_INTERIOR, /* into the block's middle */
    GRIP_WEAK,     /* to or from a runtime's internals, or from data that should have no pointers */
    GRIP_NONE,     /* a link in a collector's list, or a word that cannot be a reference */
};

struct cell_facts {
    uint32_t origin;
    unsigned traits;      /* enum object_trait */
    uint32_t field_bytes; /* see struct type */
};

/* A pointer from a root to a block. */
struct hold {
    uint32_t root, block;
    enum grip grip;
};

/* How a block's chain reaches it. */
struct arrival {
    uint8_t rank : 3; /* enum rank: of the stage of the search that found it */
    uint8_t grip : 2; /* enum grip */
};

struct analysis {
    const struct inspection *inspection;
    const struct graph *graph;
    const struct live_block *blocks;
    uint32_t count;
    struct process_holders *result;
    struct cell_facts *cells;
    uint8_t *grips;           /* by edge */
    GArray *holds;            /* of struct hold, by the rank of their roots */
    uint32_t *held_by;        /* by block: a link */
    struct arrival *arrivals; /* by block */
    GHashTable *steps;        /* from (outer link << 32 | origin) to a link plus 1 */
    struct recent_step {
        uint64_t key;
        uint32_t link_plus_1;
    } recent_steps[256];
};

/* ---- grips.c ---- */

/* Fills in `cells`, `grips` and the origins. */
void grips_find(struct analysis *analysis);

enum grip grips_of_root_edge(const struct analysis *analysis, const struct root_edge *edge);

/* True if the reader should be told that the block is held by a pointer into its middle. */
bool grips_is_doubtful(const struct analysis *analysis, uint32_t block);

/* True if only a collection can tell whether the block is live: no variable leads to it. */
bool grips_may_be_garbage(const struct analysis *analysis, uint32_t block);

/* ---- roots.c ---- */

/* Fills in `holds` and the roots. */
void roots_find(struct analysis *analysis);

/* Adds a root that has no pointers of its own yet. Its link gets the same index, so all roots must
 * be added before any other link. */
uint32_t roots_add(struct analysis *analysis, struct root root);

/* ---- chains.c ---- */

/* Fills in `held_by`, `arrivals` and the links. */
void chains_find(struct analysis *analysis);

/* The link that the block itself belongs to; NO_INDEX if no chain passes through that. */
uint32_t chains_link_of(struct analysis *analysis, uint32_t block);

/* ---- retention.c ---- */

/* Fills in the holdings and all that is retained. */
void retention_find(struct analysis *analysis);

#endif
