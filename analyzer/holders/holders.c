#include "holders/holders.h"

#include "base/containers.h"
#include "holders/analysis.h"
#include "runtimes/references.h"

static void process_holders_free(gpointer pointer) {
    struct process_holders *holders = pointer;
    g_array_unref(holders->roots);
    g_array_unref(holders->origins);
    g_array_unref(holders->links);
    g_array_unref(holders->holdings);
    g_free(holders->cells);
    g_free(holders->ends);
    g_free(holders->bytes_before);
    g_free(holders);
}

static struct process_holders *analyze(const struct inspection *inspection) {
    struct process_holders *result = g_new(struct process_holders, 1);
    *result = (struct process_holders){inspection->process,
                                       inspection->snapshot->at_exit,
                                       inspection->result->cells->len,
                                       g_array_new(false, false, sizeof(struct root)),
                                       g_array_new(false, false, sizeof(struct origin)),
                                       g_array_new(false, false, sizeof(struct link)),
                                       g_array_new(false, false, sizeof(struct holding))};
    g_autoptr(GArray) holds = g_array_new(false, false, sizeof(struct hold));
    g_autoptr(GHashTable) steps = g_hash_table_new(hash_number, NULL);
    const struct census *census = inspection->graph->census;
    struct analysis analysis = {inspection, inspection->graph, census->blocks, census->count,
                                result,     .holds = holds,    .steps = steps};
    grips_find(&analysis);
    roots_find(&analysis);
    chains_find(&analysis);
    retention_find(&analysis);
    g_free(analysis.cells);
    g_free(analysis.held_by);
    g_free(analysis.arrivals);
    return result;
}

static bool has_hidden_objects(const struct catalog *catalog) {
    for (guint i = 0; i < catalog->heaps->len; i++)
        if (g_strcmp0(g_array_index(catalog->heaps, struct heap, i).name, TRACE_PYTHON_HEAP) == 0)
            return false;
    for (guint i = 0; i < catalog->codes->len; i++)
        if (g_array_index(catalog->codes, struct code, i).flags & MODULE_INTERPRETER)
            return true;
    return false;
}

/* The replay keeps no types for a heap that the query does not want. */
static void check_heaps(const struct inspection *inspection) {
    const GArray *heaps = inspection->catalog->heaps;
    for (guint i = 0; i < heaps->len; i++) {
        struct heap heap = g_array_index(heaps, struct heap, i);
        if (references_traits(heap.name, NULL) & OBJECT_IS_MANAGED &&
            !filters_want_heap(&inspection->query->filter, heap))
            profile_note(inspection->profile,
                         "Chains through the heap %s may be wrong, since --heap leaves out its "
                         "types. Add that heap.",
                         heap.name);
    }
}

static void explain(const struct inspection *inspection) {
    struct profile *profile = inspection->profile;
    if (!inspection->graph)
        return (void)profile_note(profile,
                                  "Process %u has no snapshot, so its blocks are left out.",
                                  inspection->process->pid);
    check_heaps(inspection);
    if (has_hidden_objects(inspection->catalog))
        profile_note(profile, "Python's own objects were not recorded, so no chain passes through "
                              "them. Record with --objects.");
}

static void inspect(void *context, const struct inspection *inspection) {
    struct holders *holders = context;
    if (inspection->graph)
        g_ptr_array_add(holders->processes, analyze(inspection));
    if (holders->explains)
        explain(inspection);
}

void holders_init(struct holders *holders, struct load_options *options) {
    *holders = (struct holders){g_ptr_array_new_with_free_func(process_holders_free)};
    options->inspect = inspect;
    options->inspect_context = holders;
    options->inspects_only_snapshots = true;
}

void holders_deinit(struct holders *holders) { g_ptr_array_unref(holders->processes); }
