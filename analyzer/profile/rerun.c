#include "profile/rerun.h"

struct rerun {
    const struct catalog *catalog;
    GHashTable *buckets; /* by their cells' keys, which hold even if the trace has grown since */
    GPtrArray *by_cell;
    sighting_function *see;
    void *context;
    uint64_t date_unit_us;
    /* The last stamp that was converted, with its time and date. Most events share their stamp. */
    uint64_t stamp;
    double seconds;
    uint32_t date;
};

static uint32_t date_at(void *context, uint64_t stamp) {
    struct rerun *rerun = context;
    if (stamp != rerun->stamp || !rerun->date) {
        rerun->stamp = stamp;
        rerun->seconds = catalog_seconds_at(rerun->catalog, stamp);
        double units = rerun->seconds * 1e6 / (double)rerun->date_unit_us;
        rerun->date = FIRST_DATE + (uint32_t)(units > 0 ? MIN(units, UINT32_MAX - FIRST_DATE) : 0);
    }
    return rerun->date;
}

static void pass_on(void *context, const struct occurrence *what, const struct cell_key *key,
                    uint32_t cell, const char *region) {
    struct rerun *rerun = context;
    if (key && cell >= rerun->by_cell->len) {
        g_ptr_array_set_size(rerun->by_cell, (gint)cell + 1);
        rerun->by_cell->pdata[cell] = g_hash_table_lookup(rerun->buckets, key);
    }
    const struct catalog *catalog = rerun->catalog;
    uint32_t date = date_at(rerun, what->event->stamp);
    struct sighting sighting = {
        *what,
        key ? rerun->by_cell->pdata[cell] : NULL,
        region,
        rerun->seconds,
        CATALOG_GET(catalog->threads, struct thread, what->event->thread).tid,
        (date - MIN(what->birth, date)) * rerun->date_unit_us};
    if (sighting.bucket || !key)
        rerun->see(rerun->context, &sighting);
}

bool rerun(const struct profile *profile, const struct query *query, const struct process *process,
           sighting_function *see, void *context, GError **error) {
    struct trace *trace = trace_open_part(process->trace, process->base, process->size, error);
    if (!trace)
        return false;
    struct catalog catalog;
    catalog_init(&catalog, trace);
    g_autoptr(GHashTable) buckets = g_hash_table_new(cell_key_hash, cell_keys_equal);
    g_autoptr(GPtrArray) by_cell = g_ptr_array_new();
    for (guint i = 0; i < profile->buckets->len; i++) {
        struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        if (bucket->process == process)
            g_hash_table_insert(
                buckets, &g_array_index(process->cells, struct cell, bucket->cell).key, bucket);
    }
    /* Dates are in microseconds, unless the run is too long for that. */
    uint64_t unit = 1 + (uint64_t)(process->seconds > 0 ? MIN(process->seconds / 2000, 1e6) : 0);
    struct rerun rerun = {&catalog, buckets, by_cell, see, context, unit};
    struct replay_result result =
        replay(trace, &catalog, process->schedule, process->workers, query, NULL,
               &(struct watcher){pass_on, &rerun, .date = date_at}, NO_CENSUS);
    replay_result_deinit(&result);
    catalog_deinit(&catalog);
    trace_close(trace);
    return true;
}
