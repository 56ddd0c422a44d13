/* Prints the state of a watch, for `top` without a terminal. */
#ifndef ANALYZER_LIVE_REPORT_H
#define ANALYZER_LIVE_REPORT_H

#include "live/watch.h"

/* Prints a table, or one line of JSON if the query asks for that. */
void watch_report(const struct watch *watch, enum figure order);

#endif
