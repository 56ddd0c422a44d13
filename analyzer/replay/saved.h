/* A replay's result as bytes, for loading/cache.h. The bytes are the structs as they lie in memory,
 * so only the build that wrote them can read them. */
#ifndef ANALYZER_REPLAY_SAVED_H
#define ANALYZER_REPLAY_SAVED_H

#include "replay/replay.h"

/* Appends all that a replay with no workers, watcher or census reads of a query and a schedule. Two
 * such replays of one trace have the same result if they have the same description. */
void saved_describe(GByteArray *bytes, const struct query *query, const GArray *schedule);

/* Appends the result. Returns false for one that has a census, a refusal or kernels' arguments. */
bool saved_write(GByteArray *bytes, const struct replay_result *result,
                 const struct catalog *catalog);

/* Returns false, and leaves `result` alone, if the bytes do not fit the catalog. */
bool saved_read(struct replay_result *result, struct cursor bytes, const struct trace *trace,
                const struct catalog *catalog, const struct query *query);

#endif
