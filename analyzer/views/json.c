#include "views/json.h"

#include "profile/gaps.h"
#include "profile/inferred.h"
#include "profile/rows.h"

enum { SCHEMA = 1 };

void json_timed_place(struct json *json, const struct timed_macro *macro) {
    json_text(json, "file", macro->place.file);
    json_number(json, "line", macro->place.line);
    json_text(json, "macro", macro->place.macro);
}

static void put_nest(struct json *json, const struct nest *nest) {
    json_array(json, "timed");
    for (uint32_t i = 0; nest && i < nest->count; i++) {
        json_object(json, NULL);
        json_timed_place(json, nest->members[i].macro);
        json_end_object(json);
    }
    json_end_array(json);
}

void json_part(struct json *json, const struct profile *part, unsigned keys) {
    const struct bucket *bucket = part->part;
    if (bucket && keys & BY_REGION)
        json_text(json, "region", bucket->region);
    if (bucket && keys & BY_TIMED)
        put_nest(json, bucket->nest);
    if (bucket && keys & BY_THREAD) {
        json_number(json, "thread", bucket->thread.tid);
        json_text(json, "thread_name", bucket->thread.name);
    }
    if (bucket && keys & BY_PROCESS)
        json_number(json, "process", bucket->process->pid);
}

/* Writes the figures that are no metrics themselves, each after the metric that it goes with. */
static void put_companions(struct json *json, const struct counts *counts, enum metric metric) {
    if (metric == METRIC_BYTES)
        json_amount(json, "frees", !counts->frees_unknown, counts->frees);
    if (metric == METRIC_LEAKED)
        json_amount(json, "live_blocks", !counts->frees_unknown, counts->live_blocks);
    if (metric == METRIC_LOST) {
        json_amount(json, "lost_blocks", counts->has_snapshot, counts->lost_blocks);
        json_amount(json, "indirectly_lost_bytes", counts->has_snapshot,
                    counts->indirectly_lost_bytes);
        json_amount(json, "possibly_lost_bytes", counts->has_snapshot, counts->possibly_lost_bytes);
    }
    if (metric == METRIC_LEAKED && counts->is_collected) {
        json_amount(json, "uncollected_bytes", true, counts->uncollected_bytes);
        json_amount(json, "uncollected_blocks", true, counts->uncollected_blocks);
    }
    if (metric == METRIC_TEMPORARY && counts->is_estimate) {
        json_amount(json, "allocations_error", true, estimate_error(counts->allocations_variance));
        json_amount(json, "bytes_error", true, estimate_error(counts->bytes_variance));
    }
}

void json_counts(struct json *json, const struct counts *counts) {
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        double value = counts_get(counts, metric);
        if (metric_is_time(metric))
            json_seconds(json, metrics[metric].key, estimate_round(value));
        else
            json_amount(json, metrics[metric].key, counts_know(counts, metric), value);
        put_companions(json, counts, metric);
    }
    if (counts->has_sampled_stacks)
        json_bool(json, "sampled_stacks", true);
}

void json_frame(struct json *json, const struct frame *frame) {
    json_object(json, NULL);
    json_text(json, "function", frame->function);
    json_text(json, "file", frame->file);
    json_number_if(json, "line", frame->line, frame->line);
    json_bool(json, "inlined", frame->inlined);
    json_text(json, "module", frame->module);
    if (!frame->function)
        json_number(json, "offset", frame->offset);
    if (frame->traits & FRAME_CUT)
        json_bool(json, "cut", true);
    json_end_object(json);
}

void json_frames(struct json *json, const char *key, const struct profile *profile, uint32_t top,
                 uint32_t bottom) {
    const GArray *paths = profile->paths;
    json_array(json, key);
    for (uint32_t at = bottom; at > top; at = path_at(paths, at)->parent)
        if (!(path_at(paths, at)->frame->traits & profile->unshown))
            json_frame(json, path_at(paths, at)->frame);
    json_end_array(json);
}

void json_place(struct json *json, const struct profile *profile, const struct bucket *bucket,
                unsigned keys) {
    const GArray *paths = profile->paths;
    uint32_t path = bucket->path;
    if (keys & BY_STACK) {
        json_frames(json, "frames", profile, 0, path);
        return;
    }
    uint32_t charged = path_charged(paths, path);
    const struct frame *frame = path_at(paths, charged)->frame;
    json_array(json, "frames");
    if (frame && keys & (BY_LINE | BY_FUNCTION))
        json_frame(json, keys & BY_LINE ? frame : frame->function_key);
    else if (frame && keys & BY_MODULE)
        json_frame(json, &(struct frame){.module = frame->module});
    if (keys & BY_LINE && bucket_caller(profile, bucket))
        json_frame(json, bucket_caller(profile, bucket));
    json_end_array(json);
    if (keys & (BY_LINE | BY_FUNCTION))
        json_frames(json, "path", profile, charged, path);
}

/* "cause" is set only if it holds for the whole row. Otherwise "causes" has each one's share. */
static void put_causes(struct json *json, const struct profile *profile, const struct row *row) {
    g_autoptr(GArray) shares = row_shares(profile, row);
    const struct cause_share *all = (const void *)shares->data;
    json_text(json, "cause", shares->len == 1 ? all->cause : NULL);
    if (shares->len == 1 && all->cause)
        json_bool(json, "likely", all->is_likely);
    if (shares->len < 2)
        return;
    json_array(json, "causes");
    for (guint i = 0; i < shares->len; i++) {
        json_object(json, NULL);
        json_text(json, "cause", all[i].cause);
        if (all[i].cause)
            json_bool(json, "likely", all[i].is_likely);
        json_counts(json, &all[i].counts);
        json_end_object(json);
    }
    json_end_array(json);
}

void json_row_keys(struct json *json, const struct profile *profile, const struct row *row,
                   unsigned keys) {
    const struct bucket *leader = row->leader;
    json_text(json, "heap", row->heap);
    json_text(json, "type", row->type);
    json_number_if(json, "thread", leader->thread.tid, leader->thread.tid);
    json_text(json, "region", leader->region);
    if (keys & (BY_LINE | BY_FUNCTION | BY_STACK | BY_CAUSE))
        put_causes(json, profile, row);
    if (keys & BY_THREAD)
        json_text(json, "thread_name", leader->thread.name);
    if (keys & BY_TIMED)
        put_nest(json, leader->nest);
    if (keys & BY_SIZE)
        json_number(json, "size", leader->size);
    if (keys & BY_PROCESS) {
        json_number(json, "process", leader->process->pid);
        json_text(json, "host", leader->process->host);
        json_text(json, "trace", leader->process->trace);
        json_number_if(json, "rank", leader->process->rank, leader->process->rank - 1);
        json_text(json, "program", leader->process->program);
    }
    struct counts inferred = row_inferred(profile, row);
    if (counts_any(&inferred)) {
        json_object(json, "inferred");
        json_counts(json, &inferred);
        json_end_object(json);
    }
    json_place(json, profile, leader, keys);
}

static void put_collections(struct json *json, const struct profile *profile) {
    struct collector_work work = profile_collector_work(profile);
    if (!work.collections && !profile->totals.is_collected)
        return;
    json_object(json, "collections");
    json_number(json, "count", work.collections);
    json_number(json, "full", work.full_collections);
    json_amount(json, "pause_seconds", true, (double)work.pause_ns / 1e9);
    json_amount(json, "last_at_seconds", work.collections, work.last_seconds);
    json_bool(json, "last_spared_old", work.spared_old);
    json_end_object(json);
}

static void put_totals(struct json *json, const struct profile *profile) {
    const struct memory *memory = &profile->memory;
    json_object(json, "totals");
    json_counts(json, &profile->totals);
    json_amount(json, "kept_bytes", true, profile->totals.kept_bytes);
    json_amount(json, "suppressed_bytes", true, profile->totals.suppressed_bytes);
    json_number_if(json, "whole_peak_bytes", !profile->totals.frees_unknown,
                   profile->whole_peak_bytes);
    json_number(json, "live_before_bytes", profile->live_before_bytes);
    json_number(json, "lost_events", profile->lost_events);
    json_amount(json, "cut_stacks", true, profile->cut_allocations);
    json_number_if(json, "peak_rss_bytes", memory->peak_anonymous, memory->peak_anonymous);
    json_number_if(json, "peak_rss_file_bytes", memory->peak_anonymous, memory->peak_file);
    json_seconds(json, "gc_seconds", profile->collector_ns);
    json_seconds(json, "tracer_seconds", profile->tracer_ns);
    json_seconds(json, "unsampled_seconds", profile->unsampled_ns);
    json_bool(json, "peak_is_upper_bound", profile->processes->len > 1);
    json_end_object(json);
    put_collections(json, profile);
    if (memory->jemalloc.resident) {
        json_object(json, "jemalloc");
        json_number(json, "allocated", memory->jemalloc.allocated);
        json_number(json, "active", memory->jemalloc.active);
        json_number(json, "resident", memory->jemalloc.resident);
        json_amount(json, "rounding_bytes", true, profile->totals.rounding_bytes);
        json_amount(json, "live_rounding_bytes", true, profile->totals.live_rounding_bytes);
        json_end_object(json);
    }
    if (profile->stacks_verified) {
        json_object(json, "verified");
        json_number(json, "stacks", profile->stacks_verified);
        json_number(json, "different", profile->stacks_different);
        json_end_object(json);
    }
}

static void put_processes(struct json *json, const struct profile *profile) {
    json_array(json, "processes");
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct process *process = profile->processes->pdata[i];
        json_object(json, NULL);
        json_number(json, "pid", process->pid);
        json_text(json, "host", process->host);
        json_number_if(json, "rank", process->rank, process->rank - 1);
        json_number_if(json, "exit_status", process->ending == TRACE_EXITED, process->status);
        json_number_if(json, "signal", process->ending == TRACE_KILLED, process->status);
        json_number(json, "machine", process->machine);
        json_number(json, "page_size", process->page_size);
        json_text(json, "command", process->command);
        json_text(json, "trace", process->trace);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_regions(struct json *json, const struct profile *profile) {
    g_autoptr(GList) paths =
        g_list_sort(g_hash_table_get_keys(profile->regions), (GCompareFunc)strcmp);
    json_array(json, "regions");
    for (const GList *path = paths; path; path = path->next) {
        json_object(json, NULL);
        json_text(json, "name", path->data);
        json_number(json, "entries",
                    GPOINTER_TO_SIZE(g_hash_table_lookup(profile->regions, path->data)));
        json_end_object(json);
    }
    json_end_array(json);
}

void json_caveats(struct json *json, const struct profile *const *profiles, size_t count) {
    json_array(json, "gaps");
    for (size_t n = 0; n < count; n++) {
        for (guint i = 0; i < profiles[n]->gaps->len; i++) {
            const struct gap *gap = profiles[n]->gaps->pdata[i];
            json_object(json, NULL);
            json_text(json, "kind", gap_kind_name(gap->kind));
            json_text(json, "text", gap->text);
            json_number_if(json, "process", gap->process, gap->process ? gap->process->pid : 0);
            json_end_object(json);
        }
    }
    json_end_array(json);
    json_array(json, "notes");
    for (size_t n = 0; n < count; n++)
        for (guint i = 0; i < profiles[n]->notes->len; i++)
            json_text(json, NULL, profiles[n]->notes->pdata[i]);
    json_end_array(json);
}

void json_summary(struct json *json, const struct profile *profile) {
    json_bool(json, "complete", profile_is_complete(profile));
    json_bool(json, "estimated", profile->sample_bytes);
    json_number_if(json, "sample_bytes", profile->sample_bytes, profile->sample_bytes);
    put_totals(json, profile);
    put_processes(json, profile);
    put_regions(json, profile);
    json_caveats(json, &profile, 1);
}

struct json *json_begin(const struct profile *profile) {
    struct json *json = json_open(false);
    json_number(json, "schema", SCHEMA);
    json->has_cpu_samples = profile && profile->has_cpu_samples;
    if (profile)
        json_summary(json, profile);

    return json;
}
