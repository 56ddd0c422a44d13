/* Judges whether a stopped thread is at a safe point: one where it can call dlopen and malloc. */
#ifndef ANALYZER_CLI_ATTACH_SAFETY_H
#define ANALYZER_CLI_ATTACH_SAFETY_H

#include <elfutils/libdwfl.h>

#include "cli/attach/target.h"
#include "cli/attach/tracee.h"

struct safety {
    struct target *target;
    Dwfl *modules;
    uint64_t load_lock; /* the mutex that dlopen holds, or 0 if it was not found */
    bool is_stale;      /* a stack passed through code that is in no known module */
    int64_t listed_at;
};

void safety_init(struct safety *safety, struct target *target);
void safety_deinit(struct safety *safety);

/* Catches up with modules that were loaded lately. Call it while no thread is stopped. */
void safety_refresh(struct safety *safety);

/* NULL at a safe point. Otherwise where the thread is, in words such as "in the allocator". */
const char *safety_judge(struct safety *safety, const struct tracee *tracee);

#endif
