#include "loading/folded.h"

#include "base/numbers.h"
#include "profile/gaps.h"

static void note_limits(struct merger *merger, const struct replayed_trace *replayed) {
    struct profile *profile = merger->profile;
    const struct folded *folded = &replayed->result.folded;
    const GArray *timers = replayed->catalog.timers.readings;
    if (folded->has_merged_threads && merger->query->show.keys & BY_THREAD)
        profile_note(profile, "Threads that ended long ago are counted together, as thread 0.");
    if (timers->len && g_array_index(timers, struct timer_reading, 0).stamp <= folded->stamp)
        profile_note(profile, "The lines under a timing macro lack what was folded.");
    if (replayed->lacks_inference)
        profile_note(profile, "After a fold, no caller is inferred for what worker threads did.");
    if (merger->options.keeps_cells)
        profile_note(profile, "Over the folded time, history has only evenly spaced moments and "
                              "the peak. Sizes, lifetimes and regions' spans are of later events.");
}

void folded_explain(struct merger *merger, struct process *process,
                    const struct replayed_trace *replayed) {
    const struct folded *folded = &replayed->result.folded;
    const struct filters *filter = &merger->query->filter;
    if (!merger->found.refusal)
        merger->found.refusal = folded->refusal;
    if (!folded->stamp)
        return;
    if (folded->surprises)
        profile_gap(merger->profile, process, GAP_LOST,
                    "%s event%s of %s came or changed after later ones had been folded, so the "
                    "peak and the live blocks may be off by that many blocks. Record with a larger "
                    "--keep.",
                    format_count(folded->surprises).text, plural(folded->surprises),
                    process_title(process));
    if (filter->from || filter->region_entry)
        return;
    process->folded_seconds = folded_seconds(&replayed->catalog, folded->stamp);
    profile_note(merger->profile,
                 "The first %.3f s of %s were folded by --keep. They count here, but their single "
                 "events are gone.",
                 process->folded_seconds, process_title(process));
    note_limits(merger, replayed);
}
