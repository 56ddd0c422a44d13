/* Narrows a profile of several processes to some of their programs: to the one that --program
 * names, or to the one that the user started, so that its helper processes do not take over. */
#ifndef ANALYZER_LOADING_PROGRAMS_H
#define ANALYZER_LOADING_PROGRAMS_H

#include "loading/merge.h"

/* Call this after a trace is merged, with the profile's memory from before that. It notes in the
 * new process what the other functions here need. */
void programs_note_process(struct profile *profile, const struct replayed_trace *replayed,
                           struct memory before);

/* Leaves only the processes of the program whose file has that name. */
bool programs_keep_named(struct profile *profile, const char *name, GError **error);

/* Leaves only the processes of the program that the user started, or of those that a launcher
 * started for the user. The rest are summed in `other_programs`. */
void programs_keep_leading(struct profile *profile);

#endif
