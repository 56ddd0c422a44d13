/* Records the gaps: what a profile may have missed. Every view shows them, and analyses/budgets.h
 * decides which of them could change a verdict. */
#ifndef ANALYZER_PROFILE_GAPS_H
#define ANALYZER_PROFILE_GAPS_H

#include "profile/profile.h"

#define GAP_UNBOUNDED UINT64_MAX

/* The label before a gap's text in all output for people. The Julia and Python modules look for
 * it. */
#define GAP_LABEL "Gap: "

struct gap {
    enum gap_kind kind;
    const char *text;              /* whole sentences: what is missing, and then the remedy */
    const struct process *process; /* NULL if the gap is of no one process */
    const char *heap;              /* the one heap that it concerns; NULL if it may be any */
    /* By metric: the most that the gap could add to a total. A new gap has GAP_UNBOUNDED. */
    uint64_t most[METRIC_COUNT];
};

/* Adds a gap, and its text to the notes. The caller may then narrow the gap that is returned. The
 * same text for the same process gives the same gap. */
G_GNUC_PRINTF(4, 5)
struct gap *profile_gap(struct profile *profile, const struct process *process, enum gap_kind kind,
                        const char *format, ...);

/* The name of a kind in JSON. */
const char *gap_kind_name(enum gap_kind kind);

/* False if a process, a file or a heap was seen only in part, and not by the user's choice. */
bool profile_is_complete(const struct profile *profile);

bool profile_has_gap(const struct profile *profile, enum gap_kind kind);

/* Whether the note is the text of one of the gaps. */
bool note_is_gap(const struct profile *profile, const char *note);

/* How a gap's text names a process, such as "python3 (pid 7)". */
const char *process_title(const struct process *process);

#endif
