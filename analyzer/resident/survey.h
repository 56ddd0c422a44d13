/* Sweeps one process's memory: gathers its footprint and its mappings, and passes its live blocks
 * through struct sweep. */
#ifndef ANALYZER_RESIDENT_SURVEY_H
#define ANALYZER_RESIDENT_SURVEY_H

#include "loading/inspection.h"
#include "resident/sweep.h"

/* Returns the index of the image that ran at the stamp. */
guint image_at(const struct catalog *catalog, uint64_t stamp);

/* Fills `sweep`, of which only the figures last, and `by_cell`. `resident` is as in struct sweep,
 * and `stamp` is the moment of the census. It replays the trace once more. */
void survey_run(struct sweep *sweep, struct block_figures *by_cell,
                const struct inspection *inspection, const GArray *resident, uint64_t stamp);

#endif
