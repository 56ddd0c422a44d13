#include "loading/snapshots.h"

uint64_t snapshots_census_stamp(const struct catalog *catalog, const struct query *query,
                                bool is_inspected) {
    return is_inspected ? CENSUS_AT_END : NO_CENSUS;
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
                                    .census = result->census,
                                    .buckets = buckets};
    if (merger->options.inspect)
        merger->options.inspect(merger->options.inspect_context, &inspection);
}
