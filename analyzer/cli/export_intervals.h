/* `export --format pprof --interval`: writes a file for each interval of a growing trace. */
#ifndef ANALYZER_CLI_EXPORT_INTERVALS_H
#define ANALYZER_CLI_EXPORT_INTERVALS_H

#include "cli/command.h"

/* Makes the folder if it is missing, and prints each file's path once the file is whole. */
bool export_intervals(const struct invocation *invocation, const char *interval, const char *folder,
                      GError **error);

#endif
