/* Shows compiled code that piles up. Julia never frees what it has compiled, so a line that keeps
 * causing compilation leaks, although a report folds compilation away. */
#ifndef ANALYZER_LOADING_COMPILED_H
#define ANALYZER_LOADING_COMPILED_H

#include "profile/profile.h"

/* Finds the lines of a Julia program under which compilation left much that is live, and gives
 * those blocks compiled code as their cause. With `unfolds` they also move to the phase of the
 * program, while what compilation made and freed stays in its own. */
void compiled_show_piles(struct profile *profile, bool unfolds);

#endif
