/* Estimates the parts of resident memory where no snapshot tells which pages were resident. */
#ifndef ANALYZER_RESIDENT_FIT_H
#define ANALYZER_RESIDENT_FIT_H

#include "resident/account.h"

/* Fits what the sweep found into the kernel's reading, and sets the account's parts. It lowers the
 * account's pinned bytes, in all `cells`, if they cannot all be resident. */
void account_fit(struct account *account, const struct sweep *sweep,
                 const struct memory_usage *reading, guint cells);

#endif
