/* What a command needs of a profile, beyond what the user asked for. Users do not set these. */
#ifndef ANALYZER_LOADING_OPTIONS_H
#define ANALYZER_LOADING_OPTIONS_H

#include <stdbool.h>

struct head_start; /* see loading/head_start.h */
struct inspection; /* see loading/inspection.h */

struct load_options {
    bool
        follows_calls; /* machinery and wrappers stay in the paths, though views do not show them */
    bool keeps_both;   /* load allocations and CPU samples, and not only those of the metric */
    bool skips_peak;   /* no peak will be shown, so no second pass has to find it */
    bool keeps_cells;  /* keep what profile/rerun.h needs */
    bool leads;        /* helper processes get only a line; see loading/programs.h */
    bool folds_phases; /* only the totals of start-up and compilation will be shown */
    bool explains_resident; /* no gap or note need say that resident memory is unexplained */
    /* If this is set, it is called for each process, on the thread that loads the profile. */
    void (*inspect)(void *context, const struct inspection *inspection);
    void *inspect_context;
    bool inspects_only_snapshots;  /* a process with none is passed over, which saves its census */
    struct head_start *head_start; /* made for the same query, and stopped; or NULL */
};

#endif
