#include "loading/load.h"

#include "base/numbers.h"
#include "loading/cache.h"
#include "loading/compiled.h"
#include "loading/head_start.h"
#include "loading/lost.h"
#include "loading/merge.h"
#include "loading/phase_peak.h"
#include "loading/programs.h"
#include "loading/query_check.h"
#include "loading/snapshots.h"
#include "loading/suppressions.h"
#include "loading/timed.h"
#include "loading/worker_stacks.h"
#include "profile/gaps.h"
#include "symbols/modules.h"
#include "trace/family.h"
#include "trace/input.h"

struct loader {
    struct merger merger;
    GHashTable *loaded; /* the identities of the processes */
    GHashTable *searched_runs;
    GPtrArray *relatives; /* the paths of their descendants' traces */
    uint64_t left_out;
    GQueue tasks; /* oldest first */
};

/* The replay of one trace. Traces are replayed in parallel, and merged in the order in which they
 * were named. */
struct task {
    struct replayed_trace replayed;
    const struct query *query;
    progress_function *progress;
    GThread *thread;
    struct head_start *head_start;
    bool is_inspected;
};

static void replay_trace(struct task *task) {
    struct replayed_trace *replayed = &task->replayed;
    uint64_t census_stamp = snapshots_census_stamp(replayed, task->is_inspected);
    bool needs_only_sums = !replayed->workers && census_stamp == NO_CENSUS;
    g_autofree char *entry = needs_only_sums ? cache_entry_for(replayed, task->query) : NULL;
    if (entry && cache_read(entry, replayed, task->query))
        return;
    if (!needs_only_sums || replayed->schedule || !task->head_start ||
        !head_start_finish(task->head_start, replayed, task->progress))
        replayed->result =
            replay(replayed->trace, &replayed->catalog, replayed->schedule, replayed->workers,
                   task->query, task->progress, NULL, census_stamp);
    if (entry)
        cache_write(entry, replayed);
    snapshots_complete_census(replayed, task->query);
}

/* The replay of a trace with timing macros needs their schedule. That takes the symbolizer, which
 * only the main thread may use. */
static bool needs_schedule(const struct task *task) {
    return task->replayed.catalog.timers.readings->len;
}

static gpointer read_trace(gpointer pointer) {
    struct task *task = pointer;
    catalog_init(&task->replayed.catalog, task->replayed.trace);
    snapshots_choose(&task->replayed, task->query);
    /* Only the main thread can tell whether there are workers. Most traces have none, so another
     * thread replays as if this one had none. */
    if (!needs_schedule(task) &&
        !(task->progress && worker_stacks_are_possible(&task->replayed.catalog, task->query)))
        replay_trace(task);
    return NULL;
}

/* Finds the schedule and the workers, and replays with them unless an earlier replay will do. */
static void replay_with_names(struct profile *profile, struct task *task) {
    struct replayed_trace *replayed = &task->replayed;
    symbolizer_begin_trace(profile->symbolizer, &replayed->catalog, replayed->bundle);
    if (needs_schedule(task))
        replayed->schedule = timed_load(profile, &task->query->filter, &replayed->catalog);
    if (worker_stacks_are_possible(&replayed->catalog, task->query))
        replayed->workers =
            worker_stacks_find(profile->symbolizer, &replayed->catalog, task->query);
    /* The inference needs the events from before a task was queued. */
    replayed->lacks_inference = replayed->workers && replayed->trace->checkpoint_segments->len;
    if (replayed->lacks_inference)
        g_clear_pointer(&replayed->workers, workers_free);
    if (replayed->result.cells && !replayed->workers)
        return;
    if (replayed->result.cells)
        replay_result_deinit(&replayed->result);
    replay_trace(task);
    if (replayed->workers) {
        worker_stacks_add(&replayed->catalog, replayed->workers);
        g_ptr_array_add(profile->workers, replayed->workers);
    }
}

static void finish_tasks(struct loader *loader, guint left) {
    while (loader->tasks.length > left) {
        g_autofree struct task *task = g_queue_pop_head(&loader->tasks);
        if (task->thread)
            g_thread_join(task->thread);
        else
            read_trace(task);
        if (needs_schedule(task) ||
            worker_stacks_are_possible(&task->replayed.catalog, task->query))
            replay_with_names(loader->merger.profile, task);
        struct memory before = loader->merger.profile->memory;
        merge(&loader->merger, &task->replayed);
        programs_note_process(loader->merger.profile, &task->replayed, before);
        g_clear_pointer(&task->replayed.schedule, g_array_unref);
        replay_result_deinit(&task->replayed.result);
        g_ptr_array_unref(task->replayed.snapshots);
        catalog_deinit(&task->replayed.catalog);
        trace_close(task->replayed.trace);
    }
}

/* Queues a replay. The first in the queue runs on this thread, so that it can show its progress. */
static void start_task(struct loader *loader, struct replayed_trace replayed) {
    enum { MOST_TASKS = 16 };
    struct task *task = g_memdup2(&(struct task){replayed, loader->merger.query}, sizeof *task);
    task->head_start = loader->merger.options.head_start;
    task->is_inspected =
        loader->merger.options.inspect && !loader->merger.options.inspects_only_snapshots;
    if (loader->tasks.length)
        task->thread = g_thread_try_new("replay", read_trace, task, NULL);
    else
        task->progress = loader->merger.progress;
    g_queue_push_tail(&loader->tasks, task);
    finish_tasks(loader, MIN(g_get_num_processors(), MOST_TASKS));
}

static char *identity_of(const struct trace_header *header) {
    return g_strdup_printf("%s %u %" G_GUINT64_FORMAT, header->host, header->pid,
                           header->start_unix_ns);
}

/* Takes the trace over. A process that is named twice, or named and found as a child, counts once.
 */
static void take(struct loader *loader, struct replayed_trace replayed) {
    bool is_new = g_hash_table_add(loader->loaded, identity_of(&replayed.trace->header));
    if (is_new && (replayed.is_named || loader->merger.query->filter.children))
        return start_task(loader, replayed);
    if (is_new)
        loader->left_out++;
    else if (replayed.is_named)
        profile_note(loader->merger.profile,
                     "%s is of a process that was named before, and counts once.",
                     replayed.trace->path);
    trace_close(replayed.trace);
}

static bool load_bundle(struct loader *loader, const char *path, GError **error) {
    struct bundle *bundle = bundle_open(path, error);
    if (!bundle)
        return false;
    g_ptr_array_add(loader->merger.profile->bundles, bundle);
    for (guint i = 0; i < bundle->members->len; i++) {
        struct bundle_member member = g_array_index(bundle->members, struct bundle_member, i);
        struct trace *trace = trace_open_part(path, member.offset, member.size, error);
        if (!trace)
            return false;
        take(loader, (struct replayed_trace){trace, bundle, member.named});
    }
    return true;
}

/* Adds a gap for each child's trace that cannot be read. A child that changed its user leaves such
 * a trace, and only its name ties it to the run. */
static void check_unreadable_children(struct loader *loader, const char *path) {
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *prefix = g_strconcat(name, ".", NULL);
    g_autoptr(GPtrArray) problems = input_problems_in(folder, prefix);
    for (guint i = 0; i < problems->len; i++)
        profile_gap(loader->merger.profile, NULL, GAP_PROCESS, "%s", (char *)problems->pdata[i]);
}

/* A search from a run's first process finds all the others, so each run is searched only once. */
static void find_relatives(struct loader *loader, const struct trace *trace) {
    if (!g_hash_table_contains(loader->searched_runs, &trace->header.run))
        g_ptr_array_extend_and_steal(loader->relatives,
                                     family_descendants(trace->path, &trace->header));
    if (!trace->header.parent_pid)
        g_hash_table_add(loader->searched_runs, g_memdup2(&trace->header.run, sizeof(uint64_t)));
}

enum origin { NAMED, IN_FOLDER, RELATIVE };

static bool load(struct loader *loader, const char *path, enum origin origin, GError **error) {
    if (bundle_recognize(path))
        return load_bundle(loader, path, error);
    struct trace *trace = trace_open(path, error);
    if (trace && origin == NAMED && !loader->merger.query->show.is_inline)
        find_relatives(loader, trace);
    if (trace && origin == NAMED && !trace->header.parent_pid &&
        !loader->merger.query->show.is_inline)
        check_unreadable_children(loader, path);
    if (trace)
        take(loader, (struct replayed_trace){trace, NULL, origin != RELATIVE});
    return trace;
}

static bool load_folder(struct loader *loader, const char *folder, GError **error) {
    g_autoptr(GPtrArray) paths = family_in_folder(folder);
    loader->merger.profile->has_children = true;
    for (guint i = 0; i < paths->len; i++)
        if (!load(loader, paths->pdata[i], IN_FOLDER, error))
            return false;
    g_autoptr(GPtrArray) problems = input_problems_in(folder, "");
    for (guint i = 0; i < problems->len; i++)
        profile_gap(loader->merger.profile, NULL, GAP_FILE, "%s", (char *)problems->pdata[i]);
    return paths->len || FAIL(error, "the folder %s holds no trace. %s", folder,
                              problems->len ? (char *)problems->pdata[0]
                                            : "Name a trace, or the folder that they are in.");
}

/* Applies --per-entry. If the query names no region, each region is divided by its own number of
 * entries, and buckets outside all regions are dropped. */
static void divide_by_entries(const struct merger *merger) {
    struct profile *profile = merger->profile;
    struct bucket *buckets = (struct bucket *)profile->buckets->data;
    guint remaining = 0;
    for (guint i = 0; i < profile->buckets->len; i++) {
        uint64_t count =
            merger->query->filter.region
                ? merger->found.named_entries
                : GPOINTER_TO_SIZE(g_hash_table_lookup(profile->regions, buckets[i].region));
        if (!buckets[i].region)
            continue;
        buckets[remaining] = buckets[i];
        counts_divide(&buckets[remaining].counts, MAX(count, 1));
        buckets[remaining++].region =
            merger->query->show.keys & BY_REGION ? buckets[i].region : NULL;
    }
    g_array_set_size(profile->buckets, remaining);
    if (merger->query->filter.region)
        profile_note(profile, "Figures are for one entry, as the mean of %s.",
                     format_count(merger->found.named_entries).text);
    else
        profile_note(profile, "Figures are for one entry of each region.");
}

static bool load_all(struct loader *loader, char *const *paths, GError **error) {
    bool fine = true;
    for (; fine && *paths; paths++)
        fine = g_file_test(*paths, G_FILE_TEST_IS_DIR) ? load_folder(loader, *paths, error)
                                                       : load(loader, *paths, NAMED, error);
    for (guint i = 0; fine && i < loader->relatives->len; i++)
        fine = load(loader, loader->relatives->pdata[i], RELATIVE, error);
    finish_tasks(loader, 0);
    if (loader->left_out)
        profile_note(loader->merger.profile, "%s child %s left out. Add --children to include %s.",
                     format_count(loader->left_out).text,
                     loader->left_out == 1 ? "process is" : "processes are",
                     loader->left_out == 1 ? "it" : "them");
    return fine && query_check(&loader->merger, error) &&
           timed_conclude(loader->merger.profile, &loader->merger.query->filter, error);
}

static bool choose_programs(struct profile *profile, const char *name, bool leads, GError **error) {
    if (!name && leads)
        programs_keep_leading(profile);
    return !name || strcmp(name, "all") == 0 || programs_keep_named(profile, name, error);
}

bool profile_conclude(struct merger *merger, GError **error) {
    struct profile *profile = merger->profile;
    const struct query *query = merger->query;
    struct load_options options = merger->options;
    if (!choose_programs(profile, query->filter.program, options.leads, error))
        return false;
    profile->has_cpu_samples =
        merger->found.any_cpu_samples && (options.keeps_both || profile->metric == METRIC_CPU);
    profile->only_cpu_samples = !merger->found.any_allocations;
    if (query->show.per_entry && !query->filter.region && !(query->show.keys & BY_REGION))
        timed_divide(profile, &query->filter);
    else if (query->show.per_entry)
        divide_by_entries(merger);
    if (query->filter.suppressions)
        suppressions_apply(profile, query->filter.suppressions);
    if (profile->metric == METRIC_LEAKED)
        compiled_show_piles(profile, options.folds_phases && !options.keeps_cells);
    profile_filter(profile, &query->filter, options.folds_phases);
    lost_check_processes(profile, query);
    worker_stacks_explain(profile);
    if (profile->metric == METRIC_LEAKED)
        profile_explain_survivors(profile);
    return true;
}

struct profile *profile_load(char *const *paths, const struct query *query,
                             struct load_options options, progress_function *progress,
                             GError **error) {
    struct profile *profile = profile_new(query);
    g_autoptr(GHashTable) loaded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) runs = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autoptr(GHashTable) heap_names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) relatives = g_ptr_array_new_with_free_func(g_free);
    unsigned phases = query->filter.phases;
    bool needs_phase_peak = phases && phases != ALL_PHASES && !options.skips_peak;
    options.keeps_cells |= needs_phase_peak;
    struct loader loader = {
        {profile, query, options, progress, {heap_names}}, loaded, runs, relatives};
    loader.merger.witnesses = witnesses_new();
    if (options.head_start)
        symbolizer_modules(profile->symbolizer)->prepared = head_start_prepared(options.head_start);

    profile->has_children = query->filter.children;
    bool succeeded = load_all(&loader, paths, error) &&
                     (!needs_phase_peak || phase_peak_find(profile, query, error)) &&
                     profile_conclude(&loader.merger, error);
    witnesses_free(loader.merger.witnesses);
    progress(NULL, 1);
    if (!succeeded) {
        profile_free(profile);
        return NULL;
    }
    return profile;
}
