/* What the user asked for: which allocations count, how they are shown, and where files are looked
 * for. Nothing below cli/ changes a query. Each member that an option sets has a row in
 * cli/query_options.c. */
#ifndef ANALYZER_QUERY_QUERY_H
#define ANALYZER_QUERY_QUERY_H

#include <alloctrace/format.h>

#include "base/fail.h"
#include "query/keys.h"
#include "query/metrics.h"

#define ENTRY_LAST UINT64_MAX

enum { ALL_PHASES = (1 << PHASE_COUNT) - 1, LIMIT_UNSET = -1 };

struct file_line {
    char *file;
    uint32_t line;
};

/* Which allocations count. A member that is NULL or 0 filters nothing. */
struct filters {
    GRegex *focus, *ignore;
    char **heaps, **threads;
    GPtrArray *suppressions; /* see loading/suppressions.h */
    char *region;
    uint64_t region_entry;  /* one entry of the region: counted from 1, or ENTRY_LAST */
    bool takes_all_threads; /* that entry also holds what other threads do while it is open */
    struct file_line timed; /* where one of Julia's timing macros is called */
    unsigned phases;        /* a bit for each enum trace_phase */
    double from, to;        /* in seconds since the process began */
    bool has_to;
    char *program; /* the name of a program's file, or "all" */
    bool children; /* true if descendant processes count too */
};

/* How the allocations that count are grouped, ordered and printed. */
struct presentation {
    unsigned keys; /* a set of enum group_key */
    /* The metric that the user named. Views read profile->metric, which also has the default. */
    enum metric metric;
    bool has_metric;
    int limit;             /* the most rows to show; 0 for all; or LIMIT_UNSET */
    GRegex *own;           /* the frames to charge, in place of the user's own code */
    GPtrArray *wrappers;   /* a GRegex for each --alloc-fn; or NULL */
    bool charges_wrappers; /* no other function is taken for an allocation wrapper */
    bool all_frames, per_entry, json;
    bool no_inference; /* workers' stacks are left without a caller: see replay/workers.h */
    bool is_inline; /* for a prompt in the traced process, so the run as a whole is not described */
};

/* Where to look for files that are no longer where the trace says. */
struct places {
    char **debug_dirs;
    char **source_maps; /* each is "OLD=NEW" */
};

struct query {
    struct filters filter;
    struct presentation show;
    struct places places;
};

/* How many of `count` rows to show. With no --limit, text shows `usual` rows and JSON shows all. */
static inline size_t query_rows_shown(const struct query *query, size_t count, size_t usual) {
    const struct presentation *show = &query->show;
    size_t limit = show->limit > 0                  ? (size_t)show->limit
                   : show->limit == 0 || show->json ? count
                                                    : usual;
    return MIN(limit, count);
}

/* A phase's name in --phase and in exported tables. */
static inline const char *phase_name(enum trace_phase phase) {
    static const char *const names[PHASE_COUNT] = {
        [PHASE_PROGRAM] = "program", [PHASE_STARTUP] = "startup", [PHASE_COMPILE] = "compile"};
    return names[phase];
}

/* What summaries call a phase that is folded away. */
static inline const char *phase_title(enum trace_phase phase) {
    return phase == PHASE_STARTUP ? "start-up" : "compiler";
}

#endif
