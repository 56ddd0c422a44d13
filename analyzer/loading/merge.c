#include "loading/merge.h"

#include "base/intern.h"
#include "loading/allocators.h"
#include "loading/arenas.h"
#include "loading/audit.h"
#include "loading/endings.h"
#include "loading/folded.h"
#include "loading/health.h"
#include "loading/resident.h"
#include "loading/snapshots.h"
#include "profile/gaps.h"
#include "runtimes/runtimes.h"
#include "typed/records.h"

static struct process *add_process(struct profile *profile, const struct trace *trace,
                                   const struct catalog *catalog) {
    struct image image = CATALOG_GET(catalog->images, struct image, catalog->images->len - 1);
    struct process *process = g_new(struct process, 1);
    *process = (struct process){
        .trace = intern(trace->path),
        .program = image.program,
        .command = image.command,
        .host = intern(trace->header.host),
        .pid = trace->header.pid,
        .rank = trace->header.rank,
        .ending = trace->header.ending == TRACE_DISMISSED ? TRACE_KILLED : trace->header.ending,
        .status = trace->header.status,
        .machine = machine_of(&trace->header),
        .page_size = page_size_of(&trace->header),
        .start_unix_ns = trace->header.start_unix_ns};
    for (guint i = profile->processes->len; i-- > 0 && !process->shares_pid;) {
        struct process *other = profile->processes->pdata[i];
        if (other->pid == process->pid)
            other->shares_pid = process->shares_pid = true;
    }
    g_ptr_array_add(profile->processes, process);
    return process;
}

/* Returns, for each cell, the kernel arguments that its blocks were passed as. NULL if no block
 * was. */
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
                            CATALOG_GET(catalog->arguments, struct argument, id)};
        lists[cell] = &use->link;
        g_ptr_array_add(profile->owned, use);
    }
    return lists;
}

static const struct job *list_jobs(struct profile *profile, const struct catalog *catalog) {
    struct job *jobs = jobs_list(catalog);
    g_ptr_array_add(profile->owned, jobs);
    return jobs;
}

static struct counts counts_of(const struct cell *cell) {
    const struct tally *tally = &cell->tally;
    return (struct counts){.allocations = (double)tally->allocations,
                           .bytes = (double)tally->bytes,
                           .frees = (double)tally->frees,
                           .temporary = (double)tally->temporary,
                           .peak_bytes = (double)tally->peak_bytes,
                           .leaked_bytes = (double)tally->live_bytes,
                           .live_blocks = (double)cell->live_blocks,
                           .uncollected_bytes = (double)cell->uncollected_bytes,
                           .uncollected_blocks = (double)estimate_round(cell->uncollected_blocks),
                           .is_collected = tally->is_collected,
                           .rounding_bytes = (double)tally->rounding_bytes,
                           .live_rounding_bytes = (double)tally->live_rounding_bytes,
                           .padding_bytes = (double)tally->padding_bytes,
                           .nanoseconds = tally->nanoseconds,
                           .allocations_variance = cell->estimate.allocations_variance,
                           .bytes_variance = cell->estimate.bytes_variance,
                           .is_estimate = cell->estimate.allocations > 0,
                           .frees_unknown = tally->frees_unknown};
}

static void add_buckets(struct merger *merger, const struct process *process,
                        const struct catalog *catalog, const struct replay_result *result,
                        struct path_builder *builder) {
    enum { CELLS_PER_PROGRESS = 256 };
    struct profile *profile = merger->profile;
    const GArray *cells = result->cells;
    const struct job *jobs = merger->query->show.keys & BY_JOB ? list_jobs(profile, catalog) : NULL;
    g_autofree GSList **uses = list_uses(profile, catalog, result);
    g_autofree const char **types = g_new0(const char *, catalog->types->len + 1);
    for (guint i = 0; i < catalog->types->len; i++) {
        struct type type = g_array_index(catalog->types, struct type, i);
        types[i] =
            runtimes_type_name(CATALOG_GET(catalog->heaps, struct heap, type.heap).name, type.name);
    }
    struct arena_finder arenas;
    arena_finder_init(&arenas, builder, result);
    for (guint i = 0; i < cells->len; i++) {
        const struct cell *cell = &g_array_index(cells, struct cell, i);
        if (i % CELLS_PER_PROGRESS == 0)
            merger->progress("naming frames", (double)i / cells->len);
        bool is_of_metric = cell->key.is_cpu_sample == (merger->profile->metric == METRIC_CPU);
        if (cell->key.excluded || !(is_of_metric || merger->options.keeps_both))
            continue;
        struct resolved_stack stack =
            path_builder_stack(builder, cell->key.node, cell->key.is_cpu_sample);
        if (stack.is_harness)
            continue;
        struct bucket bucket = {
            .counts = counts_of(cell),
            .sizes = cell->tally.sizes,
            .wrapper = stack.wrapper,
            .entry = stack.entry,
            .trend =
                cell->trend ? &g_array_index(process->trends, struct trend, cell->trend - 1) : NULL,
            .path = arena_finder_path(&arenas, cell, stack.path),
            .cell = i,
            .phase = stack.phase != PHASE_PROGRAM ? stack.phase : (uint8_t)cell->key.phase,
            .cut = stack.cut,
            .collects = stack.collects,
            .region = regions_at(&result->regions, cell->key.contexts[CONTEXT_REGION])->path,
            .job =
                jobs ? &jobs[MIN(cell->key.contexts[CONTEXT_JOB], catalog->contexts->len)] : NULL,
            .heap = cell->key.is_cpu_sample
                        ? NULL
                        : CATALOG_GET(catalog->heaps, struct heap, cell->key.heap).name,
            .type = types[MIN(cell->key.type, catalog->types->len)],
            .process = process,
            .nest = profile->timed->nests->pdata[cell->key.nest],
            .thread = CATALOG_GET(catalog->threads, struct thread, cell->key.thread),
            .size = cell->key.size,
            .alignment = cell->key.alignment,
            .uses = uses ? uses[i] : NULL,
        };
        bucket.counts.has_sampled_stacks = stack.is_borrowed;
        /* Julia's exit frees its compiled code, which was live until then. */
        if (bucket.phase == PHASE_COMPILE && !cell->tally.is_collected &&
            cell->held_bytes > cell->tally.live_bytes) {
            bucket.counts.leaked_bytes = (double)cell->held_bytes;
            bucket.counts.live_blocks = (double)cell->held_blocks;
        }
        /* An interpreter frees its objects when it ends, so what is still live is its own and no
         * leak. With --objects, the figures are from before that. */
        bool is_left_over = stack.by_interpreter && process->has_finished &&
                            !result->has_teardown && g_strcmp0(bucket.heap, TRACE_PYTHON_HEAP) != 0;
        if (stack.is_library_buffer || is_left_over)
            bucket.counts.kept_bytes = counts_excuse_leaks(&bucket.counts);
        g_array_append_val(profile->buckets, bucket);
    }
    arena_finder_deinit(&arenas);
}

static void add_regions(struct merger *merger, const struct catalog *catalog,
                        const struct regions *regions) {
    GHashTable *entry_counts = merger->profile->regions;
    for (const struct region_state *each = regions->all; each < regions->all + regions->count;
         each++) {
        merger->found.region_found |= each->named;
        if (each->path)
            g_hash_table_insert(
                entry_counts, (gpointer)each->path,
                GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(entry_counts, each->path)) +
                                 each->entry_count));
    }
    merger->found.named_entries +=
        regions->chosen ? regions->seen >= regions->chosen : regions->seen;
    merger->found.most_named_entries = MAX(merger->found.most_named_entries, regions->seen);
    /* Definitions that were typed after a measurement do not belong to it. */
    for (guint i = 0; i < catalog->typed->len; i++) {
        struct typed_source source = g_array_index(catalog->typed, struct typed_source, i);
        source.is_hidden = merger->query->show.is_inline && source.stamp > regions->first_stamp;
        g_array_append_val(merger->profile->typed, source);
    }
}

static gpointer keep_bytes(gconstpointer bytes, gpointer unused) {
    return g_bytes_ref((GBytes *)bytes);
}

static void add_heaps(struct merger *merger, const struct replayed_trace *replayed) {
    for (guint i = 0; i < replayed->catalog.heaps->len; i++) {
        gpointer name = (gpointer)g_array_index(replayed->catalog.heaps, struct heap, i).name;
        gsize before = GPOINTER_TO_SIZE(g_hash_table_lookup(merger->profile->other_heaps, name));
        if (name)
            g_hash_table_add(merger->found.heap_names, name);
        if (name && replayed->result.heaps[i].passed_over)
            g_hash_table_insert(merger->profile->other_heaps, name,
                                GSIZE_TO_POINTER(before + replayed->result.heaps[i].passed_over));
    }
}

static void keep_for_rerun(struct process *process, const struct replayed_trace *replayed) {
    const struct catalog *catalog = &replayed->catalog;
    process->base = replayed->trace->base;
    process->size = replayed->trace->size;
    process->cells = g_array_ref(replayed->result.cells);
    process->schedule = replayed->schedule ? g_array_ref(replayed->schedule) : NULL;
    process->workers = replayed->workers;
    process->resident = g_array_new(false, false, sizeof(struct resident_point));
    for (guint i = 0; i < catalog->memory->len; i++) {
        struct memory_usage usage = g_array_index(catalog->memory, struct memory_usage, i);
        struct resident_point point = {catalog_seconds_at(catalog, usage.stamp), usage.anonymous};
        g_array_append_val(process->resident, point);
    }
    process->pauses = g_array_new(false, false, sizeof(struct collector_pause));
    for (guint i = 0; i < catalog->collections->len; i++) {
        struct collection each = g_array_index(catalog->collections, struct collection, i);
        struct collector_pause pause = {catalog_seconds_at(catalog, each.stamp),
                                        (double)each.pause_ns * 1e-9, each.count, each.full_count};
        g_array_append_val(process->pauses, pause);
    }
}

static void add_unnamed(struct profile *profile, const struct process *process) {
    g_autoptr(GPtrArray) texts = symbolizer_take_unnamed(profile->symbolizer);
    for (guint i = 0; i < texts->len; i++)
        profile_gap(profile, process, GAP_UNNAMED, "%s", (const char *)texts->pdata[i]);
}

void merge(struct merger *merger, const struct replayed_trace *replayed) {
    const struct trace *trace = replayed->trace;
    const struct catalog *catalog = &replayed->catalog;
    bool only_cpu_samples = trace->header.modes & MODE_CPU_ONLY;
    if (only_cpu_samples && !merger->query->show.has_metric && !merger->profile->processes->len)
        merger->profile->metric = METRIC_CPU;
    merger->found.any_cpu_samples |= trace->header.modes & MODE_CPU;
    merger->found.any_allocations |= !only_cpu_samples;
    for (guint i = 1; i < catalog->threads->len; i++)
        merger->found.thread_found |= filters_want_thread(
            &merger->query->filter, g_array_index(catalog->threads, struct thread, i));
    add_regions(merger, catalog, &replayed->result.regions);
    add_heaps(merger, replayed);
    witnesses_supply_ending(merger->witnesses, replayed->trace, replayed->bundle);
    struct process *process = add_process(merger->profile, trace, catalog);
    process->was_cut_short = trace->header.ending == TRACE_KILLED ||
                             (trace->header.ending == TRACE_RUNNING && !trace->running);
    process->collector = collector_work_in(catalog, &merger->query->filter);
    process->is_named = replayed->is_named;
    process->has_finished =
        ending_is_orderly(trace->header.ending) && !merger->query->filter.has_to;
    struct memory_usage last =
        CATALOG_GET(catalog->memory, struct memory_usage, catalog->memory->len - 1);
    process->seconds = catalog_seconds_at(catalog, MAX(replayed->result.last_stamp, last.stamp));
    process->trends = g_array_ref(replayed->result.trends.all);
    process->trend_start = catalog_seconds_at(catalog, replayed->result.trends.first);
    process->trend_step = (double)replayed->result.trends.step * catalog->seconds_per_stamp;
    merger->profile->whole_peak_bytes += replayed->result.peak_bytes;
    health_add(merger->profile, process, merger->query, trace, catalog, &replayed->result);
    folded_explain(merger, process, replayed);
    ending_check_execs(merger, process, replayed);
    if (merger->options.keeps_cells)
        keep_for_rerun(process, replayed);
    symbolizer_begin_trace(merger->profile->symbolizer, catalog, replayed->bundle);
    struct path_builder builder;
    path_builder_init(&builder, merger->profile->paths, merger->profile->symbolizer, catalog,
                      merger->query, merger->options);
    guint first_bucket = merger->profile->buckets->len;
    add_buckets(merger, process, catalog, &replayed->result, &builder);
    allocators_add_gaps(merger->profile, process, merger->query, catalog, &replayed->result);
    snapshots_merge(merger, process, replayed, &builder, first_bucket);
    add_unnamed(merger->profile, process);
    if (!replayed->is_behind) {
        audit_check(merger->profile, process, merger->query, replayed);
        resident_check(merger, process, replayed, &builder);
    }
    path_builder_deinit(&builder);
    g_ptr_array_extend(merger->profile->ir_texts, catalog->ir_texts, keep_bytes, NULL);
    typed_code_add(merger->profile->typed_code, catalog->typed_code);
}
