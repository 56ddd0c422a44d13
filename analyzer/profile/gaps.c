#include "profile/gaps.h"

#include "base/intern.h"

static const struct {
    const char *name;
    bool leaves_complete;
} kinds[GAP_KINDS] = {
    [GAP_RUNTIME] = {"runtime"},
    [GAP_ALLOCATOR] = {"allocator"},
    [GAP_PROCESS] = {"process", .leaves_complete = true},
    [GAP_UNNAMED] = {"unnamed", .leaves_complete = true},
    [GAP_LOST] = {"lost", .leaves_complete = true},
    [GAP_ENDING] = {"ending"},
    [GAP_FILE] = {"file"},
    [GAP_PAUSE] = {"pause", .leaves_complete = true},
    [GAP_SAMPLE] = {"sample", .leaves_complete = true},
    [GAP_RESIDENT] = {"resident"},
    [GAP_AUDIT] = {"audit"},
    [GAP_COLLECTOR] = {"collector", .leaves_complete = true},
    [GAP_THREADS] = {"threads", .leaves_complete = true},
    [GAP_SNAPSHOT] = {"snapshot", .leaves_complete = true},
    [GAP_STACKS] = {"stacks", .leaves_complete = true},
    [GAP_LATE] = {"late", .leaves_complete = true},
};

const char *gap_kind_name(enum gap_kind kind) { return kinds[kind].name; }

struct gap *profile_gap(struct profile *profile, const struct process *process, enum gap_kind kind,
                        const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = profile_note(profile, "%s", intern_vprintf(format, arguments));
    va_end(arguments);
    /* Processes are added one after another, so this one's gaps are the last. */
    for (guint i = profile->gaps->len; i-- > 0;) {
        struct gap *gap = profile->gaps->pdata[i];
        if (gap->process != process)
            break;
        if (gap->text == text)
            return gap;
    }
    struct gap *gap = g_memdup2(&(struct gap){kind, text, process}, sizeof *gap);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        gap->most[metric] = GAP_UNBOUNDED;
    g_ptr_array_add(profile->gaps, gap);
    return gap;
}

bool profile_is_complete(const struct profile *profile) {
    for (guint i = 0; i < profile->gaps->len; i++)
        if (!kinds[((const struct gap *)profile->gaps->pdata[i])->kind].leaves_complete)
            return false;
    return true;
}

bool profile_has_gap(const struct profile *profile, enum gap_kind kind) {
    for (guint i = 0; i < profile->gaps->len; i++)
        if (((const struct gap *)profile->gaps->pdata[i])->kind == kind)
            return true;
    return false;
}

bool note_is_gap(const struct profile *profile, const char *note) {
    for (guint i = 0; i < profile->gaps->len; i++)
        if (((const struct gap *)profile->gaps->pdata[i])->text == note)
            return true;
    return false;
}

const char *process_title(const struct process *process) {
    return intern_printf("%s (pid %u)", process->program ? process->program : "the program",
                         process->pid);
}
