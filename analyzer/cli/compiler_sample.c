#include "cli/compiler_sample.h"

#include "cli/preload.h"

/* True if the answer shows or searches the frames inside a JIT compiler. JSON folds no phase away.
 * A snapshot is taken to follow single blocks, which must have their own stacks. */
static bool needs_compiler_stacks(const struct invocation *invocation) {
    const struct query *query = &invocation->query;
    const struct filters *filter = &query->filter;
    bool shows_compiler = filter->phases ? filter->phases != 1U << PHASE_PROGRAM : query->show.json;
    return shows_compiler || filter->focus || filter->ignore || filter->suppressions ||
           query->show.own || invocation->recording.given[SETTING_SNAPSHOT].is_set ||
           preload_get(SETTING_SNAPSHOT);
}

void compiler_sample_if_unseen(const struct invocation *invocation) {
    if (!needs_compiler_stacks(invocation) && !preload_get(SETTING_SAMPLE_COMPILER) &&
        !preload_get(SETTING_COMPILER_STACKS))
        preload_set(SETTING_SAMPLE_COMPILER, "1");
}
