#include "loading/phase_peak.h"

#include "profile/rerun.h"

/* As in the replay, an entry's share is taken before its first change after a new peak. */
struct share {
    uint64_t live, at_peak, peak_number;
};

struct finder {
    const struct entry *entries;
    struct share *shares; /* by entry */
    unsigned phases;
    uint64_t live, peak, peak_number;
};

static void settle(const struct finder *finder, struct share *share) {
    if (share->peak_number != finder->peak_number)
        *share = (struct share){share->live, share->live, finder->peak_number};
}

static void see(void *context, const struct sighting *sighting) {
    struct finder *finder = context;
    const struct entry *entry = sighting->entry;
    if (!entry || !(finder->phases & 1U << entry->phase) || entry->counts.frees_unknown)
        return;
    struct share *share = &finder->shares[entry - finder->entries];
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
    for (guint i = 0; i < profile->entries->len; i++) {
        const struct entry *entry = &g_array_index(profile->entries, struct entry, i);
        if (entry->process == process && !(phases & 1U << entry->phase) && entry->counts.peak_bytes)
            return true;
    }
    return false;
}

bool phase_peak_find(struct profile *profile, const struct query *query, GError **error) {
    struct entry *entries = (struct entry *)profile->entries->data;
    g_autofree struct share *shares = g_new0(struct share, profile->entries->len);
    for (guint n = 0; n < profile->processes->len; n++) {
        const struct process *process = profile->processes->pdata[n];
        if (!others_share_peak(profile, process, query->filter.phases))
            continue;
        struct finder finder = {entries, shares, query->filter.phases};
        if (!rerun(profile, query, process, see, &finder, error))
            return false;
        for (guint i = 0; i < profile->entries->len; i++) {
            if (entries[i].process != process)
                continue;
            settle(&finder, &shares[i]);
            entries[i].counts.peak_bytes = shares[i].at_peak;
        }
    }
    return true;
}
