#include "profile/rerun.h"

struct rerun {
    const struct catalog *catalog;
    GHashTable *entries; /* by their cells' keys, which hold even if the trace has grown since */
    GPtrArray *by_cell;
    sighting_function *see;
    void *context;
};

static void pass_on(void *context, const struct occurrence *what, const struct cell_key *key,
                    uint32_t cell, const char *region) {
    struct rerun *rerun = context;
    if (key && cell >= rerun->by_cell->len) {
        g_ptr_array_set_size(rerun->by_cell, (gint)cell + 1);
        rerun->by_cell->pdata[cell] = g_hash_table_lookup(rerun->entries, key);
    }
    const struct catalog *catalog = rerun->catalog;
    struct sighting sighting = {
        *what, key ? rerun->by_cell->pdata[cell] : NULL, region,
        catalog_seconds_at(catalog, what->event->stamp),
        CATALOG_ENTRY(catalog->threads, struct thread, what->event->thread).tid};
    if (sighting.entry || !key)
        rerun->see(rerun->context, &sighting);
}

bool rerun(const struct profile *profile, const struct query *query, const struct process *process,
           sighting_function *see, void *context, GError **error) {
    struct trace *trace = trace_open_part(process->trace, process->base, process->size, error);
    if (!trace)
        return false;
    struct catalog catalog;
    catalog_init(&catalog, trace);
    g_autoptr(GHashTable) entries = g_hash_table_new(cell_key_hash, cell_keys_equal);
    g_autoptr(GPtrArray) by_cell = g_ptr_array_new();
    for (guint i = 0; i < profile->entries->len; i++) {
        struct entry *entry = &g_array_index(profile->entries, struct entry, i);
        if (entry->process == process)
            g_hash_table_insert(
                entries, &g_array_index(process->cells, struct cell, entry->cell).key, entry);
    }
    struct rerun rerun = {&catalog, entries, by_cell, see, context};
    struct replay_result result =
        replay(trace, &catalog, query, NULL, &(struct watcher){pass_on, &rerun});
    replay_result_deinit(&result);
    catalog_deinit(&catalog);
    trace_close(trace);
    return true;
}
