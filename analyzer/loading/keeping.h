/* Tells the reader of a report how --keep fared: whether the program had to wait for the folding,
 * and why the trace outgrew its size if it did. Neither makes any figure less exact. */
#ifndef ANALYZER_LOADING_KEEPING_H
#define ANALYZER_LOADING_KEEPING_H

#include "profile/profile.h"
#include "trace/trace.h"

void keeping_add_notes(struct profile *profile, const struct trace *trace);

#endif
