/* The steward: what a command does beside a program that is recorded with --keep. It finds the
 * traces of the run as they appear, and folds each one. It may be killed at any moment. */
#ifndef ANALYZER_CLI_KEEP_H
#define ANALYZER_CLI_KEEP_H

#include <stdint.h>

#include "base/fail.h"

/* These two read the tracer's settings from this process's environment. */
bool keep_is_wanted(void);
bool keep_check(GError **error);

struct steward;

/* Begins to fold, on threads of its own, the run's traces that the ALLOCTRACE_OUTPUT pattern names.
 */
struct steward *steward_start(const char *pattern, uint64_t run);

/* The same, for a trace that exists and for those of its descendants. It fails if that trace was
 * begun without --keep. */
struct steward *steward_start_beside(const char *path, GError **error);

/* Whether any of those traces is still being written. */
bool steward_has_work(struct steward *steward);

/* Waits until none is. */
void steward_wait(struct steward *steward);

/* Ends the folding, and frees the steward. */
void steward_stop(struct steward *steward);

#endif
