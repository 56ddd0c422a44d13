/* Prints what text views say of the whole profile. */
#ifndef ANALYZER_VIEWS_SUMMARY_H
#define ANALYZER_VIEWS_SUMMARY_H

#include "profile/profile.h"

/* Prints the command, the totals and the notes, and then an empty line. */
void summary_print(const struct profile *profile);

/* Prints a shorter summary, for a prompt in the traced process. */
void summary_print_inline(const struct profile *profile);

void summary_print_tracer_time(const struct profile *profile);

/* Prints only the notes, and the phases that were left out. */
void summary_print_caveats(const struct profile *profile);

/* Prints the total at the end of a line that names a function, and ends that line. */
void summary_print_total(const struct profile *profile, const struct counts *total);

#endif
