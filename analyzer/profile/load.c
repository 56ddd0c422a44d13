#include "profile/load.h"

#include "intern.h"
#include "numbers.h"
#include "profile/health.h"
#include "runtimes/runtimes.h"
#include "trace/family.h"

struct loader {
    struct profile *profile;
    struct query *query;
    progress_function *progress;
    GHashTable *loaded; /* the identities of the processes */
    GHashTable *searched_runs;
    GHashTable *heap_names; /* of all traces */
    GPtrArray *relatives;   /* the paths of their descendants' traces */
    uint64_t left_out;
    const struct bundle *bundle; /* of the trace that is being added, or NULL */
    GHashTable *regions;         /* of all traces */
    bool thread_found, region_found, any_sampled, any_allocations;
};

static const struct process *add_process(struct profile *profile, const struct trace *trace,
                                         const struct catalog *catalog) {
    struct image image = CATALOG_ENTRY(catalog->images, struct image, catalog->images->len - 1);
    struct process *process = g_new(struct process, 1);
    *process = (struct process){.trace = intern(trace->path),
                                .program = image.program,
                                .command = image.command,
                                .host = intern(trace->header.host),
                                .pid = trace->header.pid,
                                .rank = trace->header.rank,
                                .ending = trace->header.ending,
                                .status = trace->header.status,
                                .start_unix_ns = trace->header.start_unix_ns};
    g_ptr_array_add(profile->processes, process);
    return process;
}

/* By cell; NULL if there are none. */
static GSList **list_uses(struct profile *profile, const struct catalog *catalog,
                          const struct replay_result *result) {
    GSList **lists = g_hash_table_size(result->uses) ? g_new0(GSList *, result->cells->len) : NULL;
    GHashTableIter each;
    g_hash_table_iter_init(&each, result->uses);
    for (gpointer key; lists && g_hash_table_iter_next(&each, &key, NULL);) {
        uint64_t cell = GPOINTER_TO_SIZE(key) >> 32, id = (uint32_t)GPOINTER_TO_SIZE(key);
        struct use {
            GSList link;
            struct argument argument;
        } *use = g_new(struct use, 1);
        *use = (struct use){{&use->argument, lists[cell]},
                            CATALOG_ENTRY(catalog->arguments, struct argument, id)};
        lists[cell] = &use->link;
        g_ptr_array_add(profile->owned, use);
    }
    return lists;
}

/* By id, with one more for those that are unknown. A job with no name stands for none. */
static const struct job *list_jobs(struct profile *profile, const struct catalog *catalog) {
    struct job *jobs = g_new0(struct job, catalog->contexts->len + 1);
    for (guint i = 1; i < catalog->contexts->len; i++) {
        struct context context = g_array_index(catalog->contexts, struct context, i);
        if (context.name && !context.is_region)
            jobs[i] = (struct job){runtimes_job_name(context.name), &jobs[context.parent]};
    }
    g_ptr_array_add(profile->owned, jobs);
    return jobs;
}

static void add_entries(struct loader *loader, const struct process *process,
                        const struct catalog *catalog, const struct replay_result *result,
                        bool has_finished) {
    enum { CELLS_PER_PROGRESS = 256 };
    struct profile *profile = loader->profile;
    const GArray *cells = result->cells;
    g_autofree const char **regions = regions_paths(catalog);
    const struct job *jobs = loader->query->keys & BY_JOB ? list_jobs(profile, catalog) : NULL;
    for (guint i = 0; i < catalog->contexts->len; i++) {
        loader->region_found |= regions[i] && query_wants_region(loader->query, regions[i]);
        if (regions[i])
            g_hash_table_add(loader->regions, (gpointer)regions[i]);
    }
    g_autofree GSList **uses = list_uses(profile, catalog, result);
    g_autofree const char **types = g_new0(const char *, catalog->types->len + 1);
    for (guint i = 0; i < catalog->types->len; i++) {
        struct type type = g_array_index(catalog->types, struct type, i);
        types[i] = runtimes_type_name(CATALOG_ENTRY(catalog->heaps, struct heap, type.heap).name,
                                      type.name);
    }
    symbolizer_begin_trace(profile->symbolizer, catalog, loader->bundle);
    struct path_builder builder;
    path_builder_init(&builder, profile->paths, profile->symbolizer, catalog, loader->query);
    for (guint i = 0; i < cells->len; i++) {
        const struct cell *cell = &g_array_index(cells, struct cell, i);
        if (i % CELLS_PER_PROGRESS == 0)
            loader->progress("naming frames", (double)i / cells->len);
        bool is_of_metric = cell->key.is_sample == (loader->query->metric == METRIC_CPU);
        if (cell->key.excluded || !(is_of_metric || loader->query->keeps_both))
            continue;
        struct stack stack = path_builder_stack(&builder, cell->key.node, cell->key.is_sample);
        struct entry entry = {
            .counts = cell->counts,
            .wrapper = stack.wrapper,
            .path = stack.path,
            .phase = stack.phase != PHASE_PROGRAM ? stack.phase : (uint8_t)cell->key.phase,
            .cut = stack.cut,
            .collects = stack.collects,
            .region = regions[MIN(cell->key.contexts[CONTEXT_REGION], catalog->contexts->len)],
            .job =
                jobs ? &jobs[MIN(cell->key.contexts[CONTEXT_JOB], catalog->contexts->len)] : NULL,
            .heap = cell->key.is_sample
                        ? NULL
                        : CATALOG_ENTRY(catalog->heaps, struct heap, cell->key.heap).name,
            .type = types[MIN(cell->key.type, catalog->types->len)],
            .process = process,
            .thread = CATALOG_ENTRY(catalog->threads, struct thread, cell->key.thread),
            .size = cell->key.size,
            .alignment = cell->key.alignment,
            .uses = uses ? uses[i] : NULL,
        };
        /* An interpreter has let go of its objects when it ends. What it still holds is its own. */
        if (stack.kept || (stack.by_interpreter && has_finished)) {
            entry.counts.kept_bytes = entry.counts.leaked_bytes;
            entry.counts.leaked_bytes = 0;
        }
        g_array_append_val(profile->entries, entry);
    }
    path_builder_deinit(&builder);
}

static gpointer keep_bytes(gconstpointer bytes, gpointer unused) {
    return g_bytes_ref((GBytes *)bytes);
}

static void add_trace(struct loader *loader, struct trace *trace) {
    bool only_samples = trace->header.modes & MODE_CPU_ONLY;
    if (only_samples && !loader->query->has_metric && !loader->profile->processes->len)
        loader->query->metric = METRIC_CPU;
    loader->any_sampled |= trace->header.modes & MODE_CPU;
    loader->any_allocations |= !only_samples;
    struct catalog catalog;
    catalog_init(&catalog, trace);
    for (guint i = 0; i < catalog.heaps->len; i++)
        if (g_array_index(catalog.heaps, struct heap, i).name)
            g_hash_table_add(loader->heap_names,
                             (gpointer)g_array_index(catalog.heaps, struct heap, i).name);
    for (guint i = 1; i < catalog.threads->len; i++)
        loader->thread_found |=
            query_wants_thread(loader->query, g_array_index(catalog.threads, struct thread, i));
    struct replay_result result = replay(trace, &catalog, loader->query, loader->progress);
    health_add(loader->profile, trace, &catalog, &result);
    add_entries(loader, add_process(loader->profile, trace, &catalog), &catalog, &result,
                trace->header.ending == TRACE_EXITED && !loader->query->has_to);
    for (guint i = 0; i < catalog.heaps->len; i++) {
        gpointer name = (gpointer)g_array_index(catalog.heaps, struct heap, i).name;
        gsize before = GPOINTER_TO_SIZE(g_hash_table_lookup(loader->profile->other_heaps, name));
        if (name && result.passed_over[i])
            g_hash_table_insert(loader->profile->other_heaps, name,
                                GSIZE_TO_POINTER(before + result.passed_over[i]));
    }
    g_ptr_array_extend(loader->profile->ir_texts, catalog.ir_texts, keep_bytes, NULL);
    g_free(result.passed_over);
    g_array_unref(result.cells);
    g_hash_table_unref(result.uses);
    catalog_deinit(&catalog);
}

static char *identity_of(const struct trace_header *header) {
    return g_strdup_printf("%s %u %" G_GUINT64_FORMAT, header->host, header->pid,
                           header->start_unix_ns);
}

/* A process that is named twice, or named and found as a child, counts once. Returns whether it is
 * new. */
static bool take(struct loader *loader, struct trace *trace, bool named) {
    bool is_new = g_hash_table_add(loader->loaded, identity_of(&trace->header));
    if (is_new && (named || loader->query->children))
        add_trace(loader, trace);
    else if (is_new)
        loader->left_out++;
    else if (named)
        profile_note(loader->profile, "%s is of a process that was named before, and counts once.",
                     trace->path);
    return is_new;
}

static bool load_bundle(struct loader *loader, const char *path, GError **error) {
    struct bundle *bundle = bundle_open(path, error);
    if (!bundle)
        return false;
    g_ptr_array_add(loader->profile->bundles, bundle);
    for (guint i = 0; i < bundle->members->len; i++) {
        struct bundle_member member = g_array_index(bundle->members, struct bundle_member, i);
        struct trace *trace = trace_open_part(path, member.offset, member.size, error);
        if (!trace)
            return false;
        loader->bundle = bundle;
        take(loader, trace, member.named);
        loader->bundle = NULL;
        trace_close(trace);
    }
    return true;
}

static bool load(struct loader *loader, const char *path, bool named, GError **error) {
    if (bundle_recognize(path))
        return load_bundle(loader, path, error);
    struct trace *trace = trace_open(path, error);
    if (!trace)
        return false;
    if (take(loader, trace, named) && named) {
        /* The first process of a run claims all others, so one search serves them too. */
        if (!g_hash_table_contains(loader->searched_runs, &trace->header.run))
            g_ptr_array_extend_and_steal(loader->relatives,
                                         family_descendants(path, &trace->header));
        if (!trace->header.parent_pid)
            g_hash_table_add(loader->searched_runs,
                             g_memdup2(&trace->header.run, sizeof(uint64_t)));
    }
    trace_close(trace);
    return true;
}

static bool fail_for_region(const struct loader *loader, GError **error) {
    enum { MOST = 12 };
    g_autoptr(GList) names =
        g_list_sort(g_hash_table_get_keys(loader->regions), (GCompareFunc)strcmp);
    g_autoptr(GString) list = g_string_new(names ? ". It has: " : ", nor any other");
    int count = 0;
    for (const GList *name = names; name && count <= MOST; name = name->next, count++)
        g_string_append_printf(list, "%s%s", count ? ", " : "",
                               count < MOST ? (const char *)name->data : "…");
    return FAIL(error, "--region: the trace has no region '%s'%s.", loader->query->region,
                list->str);
}

static bool check_filters(const struct loader *loader, GError **error) {
    const struct query *query = loader->query;
    for (char **name = query->heaps; name && *name; name++) {
        if (strcmp(*name, "all") == 0 || g_hash_table_contains(loader->heap_names, *name))
            continue;
        g_autofree gpointer *names = g_hash_table_get_keys_as_array(loader->heap_names, NULL);
        g_autofree char *list = g_strjoinv(", ", (char **)names);
        return FAIL(error, "--heap: the trace has no heap '%s'. It has: %s; or say all.", *name,
                    list);
    }
    if (query->threads && !loader->thread_found)
        return FAIL(error,
                    "--thread: no thread has the id or name '%s'. List them with --by thread.",
                    query->threads[0]);
    if (query->region && !loader->region_found)
        return fail_for_region(loader, error);
    if (query->metric == METRIC_TEMPORARY && loader->profile->sample_bytes)
        return FAIL(
            error,
            "--metric temporary: a sample cannot tell those. Record without --sample-bytes.");
    if (query->metric == METRIC_CPU && !loader->any_sampled)
        return FAIL(error, "--metric cpu: the trace has no CPU samples. Record it with --cpu.");
    if (query->metric != METRIC_CPU && !loader->any_allocations)
        return FAIL(error, "the trace has no allocations, as it was recorded with --cpu-only. Use "
                           "--metric cpu, or record with --cpu.");
    return true;
}

static bool load_all(struct loader *loader, char *const *paths, GError **error) {
    for (; *paths; paths++)
        if (!load(loader, *paths, true, error))
            return false;
    for (guint i = 0; i < loader->relatives->len; i++)
        if (!load(loader, loader->relatives->pdata[i], false, error))
            return false;
    if (loader->left_out)
        profile_note(loader->profile, "%s child %s left out. Add --children to include %s.",
                     format_count(loader->left_out).text,
                     loader->left_out == 1 ? "process is" : "processes are",
                     loader->left_out == 1 ? "it" : "them");
    return check_filters(loader, error);
}

struct profile *profile_load(char *const *paths, struct query *query, progress_function *progress,
                             GError **error) {
    struct profile *profile = profile_new(query);
    g_autoptr(GHashTable) loaded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) runs = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autoptr(GHashTable) heap_names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) relatives = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) regions = g_hash_table_new(NULL, NULL);
    struct loader loader = {profile, query,      progress,  loaded,
                            runs,    heap_names, relatives, .regions = regions};
    bool succeeded = load_all(&loader, paths, error);
    progress(NULL, 1);
    if (!succeeded) {
        profile_free(profile);
        return NULL;
    }
    profile->has_samples = loader.any_sampled && (query->keeps_both || query->metric == METRIC_CPU);
    profile->only_samples = !loader.any_allocations;
    profile_filter(profile, query);
    return profile;
}
