#include "loading/phase_peak.h"

#include "profile/gaps.h"
#include "profile/rerun.h"

/* As in the replay, a bucket's share is saved just before its first change after a new peak. */
struct peak_share {
    uint64_t live, at_peak, peak_number;
};

struct finder {
    const struct bucket *buckets;
    struct peak_share *shares; /* by bucket */
    unsigned phases;
    uint64_t live, peak, peak_number;
};

static void settle(const struct finder *finder, struct peak_share *share) {
    if (share->peak_number != finder->peak_number)
        *share = (struct peak_share){share->live, share->live, finder->peak_number};
}

static void see(void *context, const struct sighting *sighting) {
    struct finder *finder = context;
    const struct bucket *bucket = sighting->bucket;
    if (!bucket || !(finder->phases & 1U << bucket->phase) || bucket->counts.frees_unknown)
        return;
    struct peak_share *share = &finder->shares[bucket - finder->buckets];
    uint64_t change = sighting->what.is_free ? -sighting->what.bytes : sighting->what.bytes;
    settle(finder, share);
    share->live += change;
    finder->live += change;
    if (finder->live > finder->peak) {
        finder->peak = finder->live;
        finder->peak_number++;
    }
}

static bool others_share_peak(const struct profile *profile, const struct process *process,
                              unsigned phases) {
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        if (bucket->process == process && !(phases & 1U << bucket->phase) &&
            bucket->counts.peak_bytes)
            return true;
    }
    return false;
}

static void doubt_peak(struct profile *profile, const struct process *process) {
    struct gap *gap = profile_gap(profile, process, GAP_LOST,
                                  "The peak of these phases may have been higher in the first %.3f "
                                  "s, of which --keep has left only some moments. Add --from %.3f, "
                                  "or leave --phase out.",
                                  process->folded_seconds, process->folded_seconds);
    memset(gap->most, 0, sizeof gap->most);
    gap->most[METRIC_PEAK] = GAP_UNBOUNDED;
}

bool phase_peak_find(struct profile *profile, const struct query *query, GError **error) {
    struct bucket *buckets = (struct bucket *)profile->buckets->data;
    g_autofree struct peak_share *shares = g_new0(struct peak_share, profile->buckets->len);
    for (guint n = 0; n < profile->processes->len; n++) {
        const struct process *process = profile->processes->pdata[n];
        if (!others_share_peak(profile, process, query->filter.phases))
            continue;
        if (process->folded_seconds)
            doubt_peak(profile, process);
        struct finder finder = {buckets, shares, query->filter.phases};
        if (!rerun(profile, query, process, see, &finder, error))
            return false;
        for (guint i = 0; i < profile->buckets->len; i++) {
            if (buckets[i].process != process)
                continue;
            settle(&finder, &shares[i]);
            buckets[i].counts.peak_bytes = (double)shares[i].at_peak;
        }
    }
    return true;
}
