#include "views/json.h"

#include <stdio.h>

#include "profile/rows.h"

enum { SCHEMA = 1 };

static bool has_samples;

/* yajl escapes the control codes of ASCII, but not those of Latin-1, which some terminals obey. */
static void write_out(void *unused, const char *text, size_t length) {
    for (const char *lead; (lead = memchr(text, 0xc2, length)) && lead + 1 < text + length;) {
        size_t plain = (size_t)(lead - text);
        (void)fwrite_unlocked(text, 1, plain, stdout);
        printf("\\u%04x", (uint8_t)lead[1]);
        text += plain + 2;
        length -= plain + 2;
    }
    (void)fwrite_unlocked(text, 1, length, stdout);
}

static void put_text(yajl_gen json, const char *text) {
    g_autofree char *mended = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    text = mended ? mended : text;
    yajl_gen_string(json, (const unsigned char *)text, strlen(text));
}

static void put_key(yajl_gen json, const char *key) {
    if (key)
        yajl_gen_string(json, (const unsigned char *)key, strlen(key));
}

void json_object(yajl_gen json, const char *key) {
    put_key(json, key);
    yajl_gen_map_open(json);
}

void json_array(yajl_gen json, const char *key) {
    put_key(json, key);
    yajl_gen_array_open(json);
}

void json_text(yajl_gen json, const char *key, const char *text) {
    put_key(json, key);
    if (text)
        put_text(json, text);
    else
        yajl_gen_null(json);
}

void json_number(yajl_gen json, const char *key, uint64_t value) {
    char digits[20], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    put_key(json, key);
    yajl_gen_number(json, first, (size_t)(digits + sizeof digits - first));
}

void json_number_if(yajl_gen json, const char *key, bool known, uint64_t value) {
    if (known)
        json_number(json, key, value);
    else
        json_text(json, key, NULL);
}

void json_bool(yajl_gen json, const char *key, bool value) {
    put_key(json, key);
    yajl_gen_bool(json, value);
}

void json_seconds(yajl_gen json, const char *key, uint64_t nanoseconds) {
    enum { BILLION = 1000 * 1000 * 1000 };
    char digits[32];
    int length = snprintf(digits, sizeof digits, "%" G_GUINT64_FORMAT ".%09u",
                          nanoseconds / BILLION, (unsigned)(nanoseconds % BILLION));
    put_key(json, key);
    if (has_samples)
        yajl_gen_number(json, digits, (size_t)length);
    else
        yajl_gen_null(json);
}

void json_part(yajl_gen json, const struct profile *part, unsigned keys) {
    const struct entry *entry = part->part;
    if (entry && keys & BY_REGION)
        json_text(json, "region", entry->region);
    if (entry && keys & BY_THREAD) {
        json_number(json, "thread", entry->thread.tid);
        json_text(json, "thread_name", entry->thread.name);
    }
    if (entry && keys & BY_PROCESS)
        json_number(json, "process", entry->process->pid);
}

void json_counts(yajl_gen json, const struct counts *counts) {
    json_number(json, "allocations", counts->allocations);
    json_number(json, "bytes", counts->bytes);
    json_number_if(json, "frees", !counts->frees_unknown, counts->frees);
    json_number_if(json, "peak_bytes", !counts->frees_unknown, counts->peak_bytes);
    json_number_if(json, "leaked_bytes", !counts->frees_unknown, counts->leaked_bytes);
    json_number_if(json, "temporary", !counts->frees_unknown && !counts->is_estimate,
                   counts->temporary);
    if (counts->is_estimate) {
        json_number(json, "allocations_error", estimate_error(counts->allocations_variance));
        json_number(json, "bytes_error", estimate_error(counts->bytes_variance));
    }
    json_seconds(json, "seconds", counts->nanoseconds);
}

void json_frame(yajl_gen json, const struct frame *frame) {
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

void json_frames(yajl_gen json, const char *key, const struct profile *profile, uint32_t top,
                 uint32_t bottom) {
    const GArray *paths = profile->paths;
    json_array(json, key);
    for (uint32_t at = bottom; at > top; at = path_at(paths, at)->parent)
        if (!(path_at(paths, at)->frame->traits & profile->unshown))
            json_frame(json, path_at(paths, at)->frame);
    json_end_array(json);
}

void json_place(yajl_gen json, const struct profile *profile, const struct entry *entry,
                unsigned keys) {
    const GArray *paths = profile->paths;
    uint32_t path = entry->path;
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
    if (keys & BY_LINE && entry_caller(profile, entry))
        json_frame(json, entry_caller(profile, entry));
    json_end_array(json);
    if (keys & (BY_LINE | BY_FUNCTION))
        json_frames(json, "path", profile, charged, path);
}

static void put_totals(yajl_gen json, const struct profile *profile) {
    const struct memory *memory = &profile->memory;
    json_object(json, "totals");
    json_counts(json, &profile->totals);
    json_number(json, "kept_bytes", profile->totals.kept_bytes);
    json_number(json, "lost_events", profile->lost_events);
    json_number(json, "cut_stacks", profile->cut_allocations);
    json_number_if(json, "peak_rss_bytes", memory->peak_anonymous, memory->peak_anonymous);
    json_number_if(json, "peak_rss_file_bytes", memory->peak_anonymous, memory->peak_file);
    json_seconds(json, "gc_seconds", profile->collector_ns);
    json_seconds(json, "tracer_seconds", profile->tracer_ns);
    json_seconds(json, "unsampled_seconds", profile->unsampled_ns);
    json_bool(json, "peak_is_upper_bound", profile->processes->len > 1);
    json_end_object(json);
    if (memory->jemalloc.resident) {
        json_object(json, "jemalloc");
        json_number(json, "allocated", memory->jemalloc.allocated);
        json_number(json, "active", memory->jemalloc.active);
        json_number(json, "resident", memory->jemalloc.resident);
        json_number(json, "rounding_bytes", profile->totals.rounding_bytes);
        json_end_object(json);
    }
    if (profile->stacks_verified) {
        json_object(json, "verified");
        json_number(json, "stacks", profile->stacks_verified);
        json_number(json, "different", profile->stacks_different);
        json_end_object(json);
    }
}

static void put_processes(yajl_gen json, const struct profile *profile) {
    json_array(json, "processes");
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct process *process = profile->processes->pdata[i];
        json_object(json, NULL);
        json_number(json, "pid", process->pid);
        json_text(json, "host", process->host);
        json_number_if(json, "rank", process->rank, process->rank - 1);
        json_number_if(json, "exit_status", process->ending == TRACE_EXITED, process->status);
        json_number_if(json, "signal", process->ending == TRACE_KILLED, process->status);
        json_text(json, "command", process->command);
        json_text(json, "trace", process->trace);
        json_end_object(json);
    }
    json_end_array(json);
}

yajl_gen json_begin(const struct profile *profile) {
    yajl_gen json = yajl_gen_alloc(NULL);
    yajl_gen_config(json, yajl_gen_print_callback, write_out, NULL);
    json_object(json, NULL);
    json_number(json, "schema", SCHEMA);
    has_samples = profile && profile->has_samples;
    if (!profile)
        return json;
    json_bool(json, "complete", profile->complete);
    json_bool(json, "estimated", profile->sample_bytes);
    json_number_if(json, "sample_bytes", profile->sample_bytes, profile->sample_bytes);
    put_totals(json, profile);
    put_processes(json, profile);
    json_array(json, "notes");
    for (guint i = 0; i < profile->notes->len; i++)
        json_text(json, NULL, profile->notes->pdata[i]);
    json_end_array(json);
    return json;
}

void json_end(yajl_gen json) {
    json_end_object(json);
    yajl_gen_free(json);
    putchar('\n');
}
