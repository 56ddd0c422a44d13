/* Writes a profile in other tools' formats. docs/sharing.md has their columns. */
#ifndef ANALYZER_EXPORTS_EXPORTS_H
#define ANALYZER_EXPORTS_EXPORTS_H

#include "profile/profile.h"

/* These write to standard output. */
typedef void exporter(const struct profile *profile, const struct query *query);
exporter export_pprof, export_folded, export_speedscope, export_csv, export_sarif;

struct interval {
    uint64_t start_unix_ns, nanoseconds;
};

/* Writes a pprof profile with that time and duration, and just the sample types of a Go heap
 * profile, by which continuous profilers know one. */
void export_pprof_interval(const struct profile *profile, const struct query *query,
                           struct interval interval);

/* Writes two tables for each process into the folder, and makes the folder if it is missing. */
bool export_events(const struct profile *profile, const struct query *query, const char *folder,
                   GError **error);

/* Appends a cell of CSV, which is empty for NULL, and a comma. A text that a spreadsheet would
 * take for a formula gets an apostrophe before it. */
void csv_add_text(GString *line, const char *text);

#endif
