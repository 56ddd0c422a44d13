/* A checkpoint is the state of a replay as bytes, which stand in a trace for the events that were
 * folded into it. docs/trace-format.md has the layout.
 *
 * It is made with the heaps that are shown by default, and with cells by thread, region and job. A
 * query takes from it what it needs. If it needs the folded events themselves, it is refused. */
#ifndef ANALYZER_REPLAY_CHECKPOINT_H
#define ANALYZER_REPLAY_CHECKPOINT_H

#include "replay/replay.h"

/* Starts from the trace's checkpoint if it has one, plays the events up to `*stamp`, and returns
 * the new checkpoint. It lowers `*stamp` if a realloc of the running program has not logged its
 * free yet. An event that is written later with an earlier stamp is not lost, but is played out of
 * order and counted. Fails if the old checkpoint cannot be read. */
GBytes *replay_fold(struct trace *trace, const struct catalog *catalog, uint64_t *stamp,
                    GError **error);

/* The stamp of the last event in the trace's checkpoint; 0 if it has none. */
uint64_t checkpoint_stamp(struct trace *trace);

/* ---- Within replay/ ---- */

struct playback;

/* The playback must be open-ended, and have the query that replay_fold uses. */
GBytes *checkpoint_save(struct playback *playback);

/* Brings a new playback to the trace's checkpoint, and returns false if there is none. Otherwise
 * `playback->folded` says whether that worked. */
bool checkpoint_restore(struct playback *playback, struct trace *trace);

#endif
