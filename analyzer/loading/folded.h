/* Says what a profile lacks because old events were folded into a checkpoint. */
#ifndef ANALYZER_LOADING_FOLDED_H
#define ANALYZER_LOADING_FOLDED_H

#include "loading/merge.h"

/* Sets the process's `folded_seconds`, and adds the notes and gaps. */
void folded_explain(struct merger *merger, struct process *process,
                    const struct replayed_trace *replayed);

#endif
