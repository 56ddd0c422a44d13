#include "loading/snapshots.h"

#include "loading/lost.h"
#include "profile/gaps.h"
#include "replay/checkpoint.h"

void snapshots_choose(struct replayed_trace *replayed, const struct query *query) {
    const struct catalog *catalog = &replayed->catalog;
    uint64_t to = query->filter.has_to ? catalog_stamp_at(catalog, query->filter.to) : UINT64_MAX;
    uint64_t exec = 0;
    for (guint i = 1; i < catalog->images->len; i++)
        if (g_array_index(catalog->images, struct image, i).stamp <= to)
            exec = g_array_index(catalog->images, struct image, i).stamp;
    replayed->snapshots = snapshots_read(replayed->trace, &replayed->partial_snapshots);
    for (guint i = 0; i < replayed->snapshots->len; i++) {
        const struct snapshot *snapshot = replayed->snapshots->pdata[i];
        if (snapshot->stamp >= exec && snapshot->stamp <= to)
            replayed->snapshot = snapshot;
    }
    replayed->has_folded_snapshot =
        replayed->snapshot && replayed->snapshot->stamp < checkpoint_stamp(replayed->trace);
    if (replayed->has_folded_snapshot)
        replayed->snapshot = NULL;
}

uint64_t snapshots_census_stamp(const struct replayed_trace *replayed, bool is_inspected) {
    return replayed->snapshot ? replayed->snapshot->stamp
           : is_inspected     ? CENSUS_AT_END
                              : NO_CENSUS;
}

/* The cell that the census gives to a block with this address and size, or UINT32_MAX. */
static uint32_t cell_in(const struct census *census, const struct live_block *block) {
    for (uint32_t i = census_first_from(census, block->address);
         i < census->count && census->blocks[i].address == block->address; i++)
        if (census->blocks[i].size == block->size)
            return census->blocks[i].cell;
    return UINT32_MAX;
}

void snapshots_complete_census(struct replayed_trace *replayed, const struct query *query) {
    struct replay_result *result = &replayed->result;
    if (!result->census || !query->filter.region_entry || result->folded.refusal)
        return;
    struct query unfiltered = {.filter = {.heaps = query->filter.heaps,
                                          .to = query->filter.to,
                                          .has_to = query->filter.has_to}};
    struct replay_result whole = replay(replayed->trace, &replayed->catalog, NULL, NULL,
                                        &unfiltered, NULL, NULL, result->census->stamp);
    result->folded.refusal = whole.folded.refusal;
    uint32_t first_added = result->cells->len;
    for (guint i = 0; i < whole.cells->len; i++) {
        struct cell cell = {.key = g_array_index(whole.cells, struct cell, i).key};
        cell.key.excluded = FILTERED_OUT;
        g_array_append_val(result->cells, cell);
    }
    for (uint32_t i = 0; i < whole.census->count; i++) {
        struct live_block *block = &whole.census->blocks[i];
        uint32_t cell = cell_in(result->census, block);
        block->cell = cell == UINT32_MAX ? first_added + block->cell : cell;
    }
    census_unref(result->census);
    result->census = g_steal_pointer(&whole.census);
    replay_result_deinit(&whole);
}

/* The time is rounded up, so that --to with it includes the snapshot. */
static double seconds_of(const struct replayed_trace *replayed, const struct snapshot *snapshot) {
    return (floor(catalog_seconds_at(&replayed->catalog, snapshot->stamp) * 1000) + 1) / 1000;
}

/* Says which snapshot the figures are from, unless it is the one at exit. */
static void note_choice(struct profile *profile, const struct process *process,
                        const struct replayed_trace *replayed) {
    const struct snapshot *chosen = replayed->snapshot;
    if (replayed->partial_snapshots)
        profile_note(profile, "%s has %u unfinished or damaged snapshot%s, left out here.",
                     process->trace, replayed->partial_snapshots,
                     plural(replayed->partial_snapshots));
    if (replayed->has_folded_snapshot) {
        profile_note(profile,
                     "The last snapshot of %s is older than the events that --keep has left, and "
                     "so is left out. Take a new one with alloctrace snapshot.",
                     process_title(process));
        return;
    }
    if (!replayed->snapshots->len || (chosen && chosen->at_exit))
        return;
    enum { MOST = 8 };
    g_autoptr(GString) times = g_string_new("");
    guint count = replayed->snapshots->len;
    for (guint i = count - MIN(count, MOST); i < count; i++) {
        const struct snapshot *each = replayed->snapshots->pdata[i];
        g_string_append_printf(times, "%s%.3f",
                               times->len     ? ", "
                               : count > MOST ? "…, "
                                              : "",
                               seconds_of(replayed, each));
    }
    if (!chosen)
        profile_note(profile,
                     "No snapshot of %s is from the program that was running at the end or at "
                     "--to. They were taken at %s s.",
                     process_title(process), times->str);
    else if (count == 1)
        profile_note(profile, "The snapshot of %s was taken at %s s, while it ran.",
                     process_title(process), times->str);
    else
        profile_note(profile,
                     "Of the snapshots of %s, at %s s, the one at %.3f s is used. Choose "
                     "with --to.",
                     process_title(process), times->str, seconds_of(replayed, chosen));
}

static uint32_t *buckets_by_cell(const struct profile *profile, guint first_bucket, guint cells) {
    uint32_t *buckets = g_new(uint32_t, cells + 1);
    for (guint i = 0; i < cells; i++)
        buckets[i] = NO_BUCKET;
    for (guint i = first_bucket; i < profile->buckets->len; i++)
        buckets[g_array_index(profile->buckets, struct bucket, i).cell] = i;
    return buckets;
}

void snapshots_merge(struct merger *merger, const struct process *process,
                     const struct replayed_trace *replayed, struct path_builder *builder,
                     guint first_bucket) {
    const struct replay_result *result = &replayed->result;
    note_choice(merger->profile, process, replayed);
    if (!result->census)
        return;
    g_autofree uint32_t *buckets =
        buckets_by_cell(merger->profile, first_bucket, result->cells->len);
    struct inspection inspection = {.profile = merger->profile,
                                    .process = process,
                                    .query = merger->query,
                                    .trace = replayed->trace,
                                    .catalog = &replayed->catalog,
                                    .builder = builder,
                                    .result = result,
                                    .snapshot = replayed->snapshot,
                                    .census = result->census,
                                    .buckets = buckets};
    inspection.graph = inspection.snapshot ? lost_count(&inspection) : NULL;
    if (!inspection.graph)
        inspection.snapshot = NULL;
    if (merger->options.inspect)
        merger->options.inspect(merger->options.inspect_context, &inspection);
    g_clear_pointer(&inspection.graph, graph_unref);
}
