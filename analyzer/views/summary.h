/* What text views say of the whole profile. */
#ifndef ANALYZER_VIEWS_SUMMARY_H
#define ANALYZER_VIEWS_SUMMARY_H

#include "profile/profile.h"

/* The command, the totals and the notes; then an empty line. */
void summary_print(const struct profile *profile);

/* The same for a prompt in the traced process. */
void summary_print_inline(const struct profile *profile);

void summary_print_tracer_time(const struct profile *profile);

/* Just the notes, and the phases that were left out. */
void summary_print_caveats(const struct profile *profile);

/* Ends a line that names a function. */
void summary_print_total(const struct profile *profile, const struct counts *total);

#endif
