/* A journal lists each change of each cell's live bytes, with its stamp. The moments of the trends
 * depend on when the run ends, so a follower that must give a one-shot replay's exact result keeps
 * a journal, and reads the trends from it afterwards.
 *
 * Changes of one cell at one stamp share an entry. A thread that logs alone takes few stamps, so
 * its journal stays small. */
#ifndef ANALYZER_REPLAY_JOURNAL_H
#define ANALYZER_REPLAY_JOURNAL_H

#include "replay/replayer.h"

struct journal;

/* The replayer need not be set up yet. It must be given journal_watcher as its watcher. */
struct journal *journal_new(const struct replayer *replayer);
void journal_free(struct journal *journal);
const struct watcher *journal_watcher(const struct journal *journal);

/* Call this before and after playing an exec. A replay plays an exec before it notes any moment
 * that follows the last event, so the exec's changes get that event's stamp. */
void journal_mark_exec(struct journal *journal, bool is_playing);

/* Notes the trends' moments up to the replayer's last event. Returns false if the journal does not
 * account for the cells' live bytes. */
bool journal_fill_trends(const struct journal *journal, struct trends *trends);

#endif
