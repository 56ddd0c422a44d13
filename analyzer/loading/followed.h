/* Makes a profile of what followers have played so far. Frames that were named for one profile are
 * not looked up again for the next. */
#ifndef ANALYZER_LOADING_FOLLOWED_H
#define ANALYZER_LOADING_FOLLOWED_H

#include "loading/options.h"
#include "profile/profile.h"
#include "replay/follower.h"

/* What lasts from one profile to the next: the symbolizer, and what it could not name. */
struct frame_names;

/* The query's folders must outlive the names, and the names every profile that is made with them.
 */
struct frame_names *frame_names_new(const struct query *query);
void frame_names_free(struct frame_names *names);

/* Returns a profile with one process for each follower, or NULL after an error. Free it with
 * profile_free; it stays valid while the followers go on.
 *
 * The query must have the heaps, threads, region and keys that the followers were opened with. Its
 * patterns, phases and metric may change from call to call. A bucket's `cell` means the same
 * allocations in every profile, until its follower restarts. Snapshots are not read, so nothing is
 * known to be lost, and `options.inspect` is not called. A heap, thread or region that the trace
 * does not have yet is no error. */
struct profile *profile_of_followers(struct follower *const *followers, size_t count,
                                     struct frame_names *names, const struct query *query,
                                     struct load_options options, GError **error);

#endif
