#include "profile/rerun.h"

struct rerun {
    const struct catalog *catalog;
    GHashTable *buckets; /* by their cells' keys, which hold even if the trace has grown since */
    GPtrArray *by_cell;
    sighting_function *see;
    void *context;
};

static void pass_on(void *context, const struct occurrence *what, const struct cell_key *key,
                    uint32_t cell, const char *region) {
    struct rerun *rerun = context;
    if (key && cell >= rerun->by_cell->len) {
        g_ptr_array_set_size(rerun->by_cell, (gint)cell + 1);
        rerun->by_cell->pdata[cell] = g_hash_table_lookup(rerun->buckets, key);
    }
    const struct catalog *catalog = rerun->catalog;
    struct sighting sighting = {
        *what, key ? rerun->by_cell->pdata[cell] : NULL, region,
        catalog_seconds_at(catalog, what->event->stamp),
        CATALOG_GET(catalog->threads, struct thread, what->event->thread).tid};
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
    struct rerun rerun = {&catalog, buckets, by_cell, see, context};
    struct replay_result result =
        replay(trace, &catalog, process->schedule, process->workers, query, NULL,
               &(struct watcher){pass_on, &rerun}, NO_CENSUS);
    replay_result_deinit(&result);
    catalog_deinit(&catalog);
    trace_close(trace);
    return true;
}
