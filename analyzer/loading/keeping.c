#include "loading/keeping.h"

#include "base/numbers.h"
#include "trace/slabs.h"

void keeping_add_notes(struct profile *profile, const struct trace *trace) {
    enum { NOTABLE_NS = 100 * 1000 * 1000 };
    if (!trace->slabs)
        return;
    const struct trace_keep *keep = &trace->slabs->keep;
    if (keep->unkept_slabs)
        profile_note(profile,
                     "%s outgrew --keep %s, since for a time no command was folding it. No event "
                     "was lost. Leave alloctrace record or attach running beside the program.",
                     trace->path, format_bytes(keep->size).text);
    if (keep->needed_size)
        profile_note(profile,
                     "%s outgrew --keep %s, since live blocks, stacks, code, threads' buffers or a "
                     "snapshot did not fit. No event was lost. Give it %s or more.",
                     trace->path, format_bytes(keep->size).text,
                     format_bytes(keep->needed_size).text);
    if (keep->waited_ns > NOTABLE_NS)
        profile_note(profile,
                     "The program waited %s for old events to be folded. With --sample-bytes it "
                     "makes fewer events.",
                     format_time((double)keep->waited_ns).text);
}
