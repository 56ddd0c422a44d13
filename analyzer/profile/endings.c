#include "profile/endings.h"

#include "intern.h"
#include "profile/gaps.h"

#define LIVE_IS_LEAKED "Blocks that were live then count as leaked."

/* NULL if the trace goes on to the program's own end. */
static const char *shortfall_of(const struct trace *trace) {
    const struct trace_header *header = &trace->header;
    const char *path = trace->path;
    if (header->stop_errno == STOP_AT_MAX_SIZE)
        return intern_printf("tracing stopped when %s reached its --max-size. " LIVE_IS_LEAKED
                             " Raise the limit, or add --sample-bytes.",
                             path);
    if (header->stop_errno)
        return intern_printf("tracing into %s stopped before the program did: %s. Record again, to "
                             "a place that stays writable.",
                             path, g_strerror((int)header->stop_errno));
    if (header->ending == TRACE_KILLED)
        return intern_printf("the program of %s was killed by signal %u (%s). " LIVE_IS_LEAKED
                             " Let it exit, for the rest.",
                             path, header->status, g_strsignal((int)header->status));
    if (header->ending == TRACE_REPLACED)
        return intern_printf("the program of %s became, by exec, one that is not traced. To see "
                             "why: alloctrace doctor CMD",
                             path);
    if (header->ending == TRACE_EXITED)
        return NULL;
    if (trace->running)
        return intern_printf("the program of %s is still running. Ask again when it has ended.",
                             path);
    return intern_printf("the program of %s did not exit: it was killed by a signal, or "
                         "crashed. " LIVE_IS_LEAKED " alloctrace record would name the signal.",
                         path);
}

void ending_check(struct profile *profile, const struct process *process,
                  const struct trace *trace) {
    const char *shortfall = shortfall_of(trace);
    if (shortfall)
        profile_gap(profile, process, GAP_ENDING, "Partial report: %s", shortfall);
}
