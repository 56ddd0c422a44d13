/* Accounts for the resident memory of a profile's processes, each at one moment. */
#ifndef ANALYZER_RESIDENT_ACCOUNT_H
#define ANALYZER_RESIDENT_ACCOUNT_H

#include "base/intern.h"
#include "loading/inspection.h"
#include "resident/sweep.h"

/* The resident memory of one process, or the sum for several. The parts add up to `bytes`, and an
 * unknown part is 0. */
struct account {
    bool is_known;    /* false if the trace has no reading of resident memory */
    bool is_measured; /* a snapshot gave the pages; otherwise the parts are estimates */
    bool knows_pins;  /* no block is missing, so what lies between the blocks is free */
    uint64_t bytes, parts[MEMORY_PARTS];
    unsigned known_parts; /* a bit for each enum memory_part */
    struct free_figures free[KEEPER_COUNT];

    /* A sum has none of the rest. */
    const struct process *process;
    double seconds;                /* the moment, since the process began */
    struct block_figures *by_cell; /* for each cell of the process's replay */
    GPtrArray *notes;              /* interned texts: what is uncertain */
    /* The greatest reading of the whole run; 0 if --to cannot reach it for an earlier snapshot. */
    uint64_t peak_bytes;
    double peak_seconds;
};

static inline enum memory_part account_greatest_part(const struct account *account) {
    enum memory_part greatest = 0;
    for (enum memory_part part = 0; part < MEMORY_PARTS; part++)
        if (account->parts[part] > account->parts[greatest])
            greatest = part;
    return greatest;
}

#define ACCOUNT_NOTE(account, ...)                                                                 \
    g_ptr_array_add((account)->notes, (gpointer)intern_printf(__VA_ARGS__))

/* Fewer bytes than this are worth no note and no advice. */
enum { NOTABLE_AMOUNT = 1 << 20 };

struct accounts {
    struct account sum;
    GArray *processes; /* of struct account */
};

void accounts_init(struct accounts *accounts);
void accounts_deinit(struct accounts *accounts);

/* The `inspect` of struct load_options, whose context is the accounts. The parts are those of the
 * whole process, whatever the query filters. */
void accounts_inspect(void *accounts, const struct inspection *inspection);

/* Call this once the profile is loaded. It keeps the accounts of the profile's processes, greatest
 * first, sums them, and adds their notes to the profile. */
void accounts_finish(struct accounts *accounts, struct profile *profile);

#endif
