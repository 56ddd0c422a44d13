#include "loading/endings.h"

#include "base/intern.h"
#include "profile/gaps.h"

#define LIVE_IS_LEAKED "Blocks that were live then count as leaked."

/* Says why the trace stops early. Returns NULL if it goes on to the program's own end. */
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
    if (ending_is_orderly(header->ending))
        return NULL;
    if (trace->running)
        return intern_printf("the program of %s is still running. Ask again when it has ended.",
                             path);
    return intern_printf(
        "the program of %s did not exit through libc: it was killed by a signal, or "
        "crashed, or made the system call itself. " LIVE_IS_LEAKED " %s",
        path,
        header->parent_pid ? "To learn which, have its parent wait for it, and keep that trace "
                             "beside this one."
                           : "alloctrace record would tell which.");
}

bool ending_is_orderly(uint32_t ending) {
    return ending == TRACE_EXITED || ending == TRACE_DISMISSED;
}

void ending_check(struct profile *profile, const struct process *process,
                  const struct trace *trace) {
    const char *shortfall = shortfall_of(trace);
    if (shortfall)
        profile_gap(profile, process, GAP_ENDING, "Partial report: %s", shortfall);
}

void ending_check_execs(struct merger *merger, const struct process *process,
                        const struct replayed_trace *replayed) {
    const struct catalog *catalog = &replayed->catalog;
    for (guint i = 0; i < catalog->processes->len; i++) {
        const struct process_record *record =
            &g_array_index(catalog->processes, struct process_record, i);
        if (record->event != PROCESS_UNTRACED || !record->text)
            continue;
        bool is_untraced =
            record->pid == process->pid
                ? record->images == catalog->images->len && process->ending != TRACE_EXITED
                : !witnesses_found_child(merger->witnesses, replayed->trace, replayed->bundle,
                                         catalog, record);
        if (is_untraced)
            profile_gap(merger->profile, process, GAP_PROCESS, "Not traced: %s", record->text);
    }
}
