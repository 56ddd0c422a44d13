/* Interrupts replays for the tests.
 *
 *   replay-driver fold TRACE SHARE   prints the trace, folded up to that share of its time
 *   replay-driver steps TRACE COUNT  follows a finished trace in that many steps
 *   replay-driver follow TRACE MS    follows a growing trace to its end, at that interval
 *
 * The last two make a profile at each step, and print the final one as JSON, by stack and type. On
 * stderr they print the number of steps that played events, and that of restarts. */
#include <stdio.h>
#include <stdlib.h>

#include "loading/followed.h"
#include "replay/checkpoint.h"
#include "views/views.h"

static int fail(const GError *error) {
    (void)fprintf(stderr, "%s\n", error->message);
    return 1;
}

static uint64_t stamp_at(const struct trace *trace, uint64_t latest, double share) {
    uint64_t start = trace->header.start_stamp;
    return start + (uint64_t)((double)(latest - start) * share);
}

/* Prints a trace without slabs, with the checkpoint in place of the chunks that it covers. */
static int print_folded(const char *path, GBytes *checkpoint, uint64_t stamp) {
    g_autofree char *old = NULL;
    if (!g_file_get_contents(path, &old, NULL, NULL))
        return 1;
    const struct trace_header *header = (const void *)old;
    g_autoptr(GByteArray) file = g_byte_array_new();
    g_byte_array_append(file, (const void *)old, header->size);
    for (uint64_t at = header->size; at < header->end;) {
        const struct trace_chunk *chunk = (const void *)(old + at);
        if (chunk->kind != CHUNK_CHECKPOINT &&
            (chunk->kind != CHUNK_EVENTS || chunk->last_stamp > stamp))
            g_byte_array_append(file, (const void *)chunk, (guint)trace_chunk_span(chunk));
        at += trace_chunk_span(chunk);
    }
    gsize size;
    const void *bytes = g_bytes_get_data(checkpoint, &size);
    struct trace_chunk chunk = {TRACE_CHUNK_MAGIC, CHUNK_CHECKPOINT,
                                CHUNK_PLAIN,       (uint32_t)size,
                                (uint32_t)size,    .payload_checksum = trace_checksum(bytes, size)};
    chunk.checksum = trace_chunk_checksum(&chunk);
    g_byte_array_append(file, (const void *)&chunk, sizeof chunk);
    g_byte_array_append(file, bytes, (guint)size);
    g_byte_array_append(file, (const uint8_t[TRACE_CHUNK_ALIGNMENT]){0},
                        -size % TRACE_CHUNK_ALIGNMENT);
    ((struct trace_header *)file->data)->end = file->len;
    return fwrite(file->data, file->len, 1, stdout) != 1;
}

static int fold(const char *path, double share) {
    g_autoptr(GError) error = NULL;
    struct trace *trace = trace_open(path, &error);
    if (!trace)
        return fail(error);
    struct catalog catalog;
    catalog_init(&catalog, trace);
    uint64_t stamp = stamp_at(trace, frontier_of(trace, 0).latest, share);
    g_autoptr(GBytes) bytes = replay_fold(trace, &catalog, &stamp, &error);
    catalog_deinit(&catalog);
    trace_close(trace);
    if (!bytes)
        return fail(error);
    return print_folded(path, bytes, stamp);
}

static int follow(const char *path, bool is_growing, double amount) {
    struct query query = {.show = {.keys = BY_STACK | BY_TYPE, .json = true}};
    g_autoptr(GError) error = NULL;
    struct follower *follower = follower_open(path, &query, &error);
    if (!follower)
        return fail(error);
    struct frame_names *names = frame_names_new(&query);
    struct follower_status status = {0};
    unsigned busy_steps = 0;
    for (unsigned step = 1; !error && !status.has_ended; step++) {
        uint64_t until = follower_read(follower), before = status.events;
        status = follower_status(follower);
        if (is_growing)
            g_usleep((gulong)(amount * 1000));
        else if (step < amount)
            until = stamp_at(status.trace, status.latest_stamp, step / amount);
        if (!follower_play(follower, until, &error))
            break;
        status = follower_status(follower);
        busy_steps += status.events > before;
        struct profile *profile =
            profile_of_followers(&follower, 1, names, &query, (struct load_options){0}, &error);
        if (profile && status.has_ended)
            view_report_json(profile, &query);
        g_clear_pointer(&profile, profile_free);
    }
    (void)fprintf(stderr, "%u %" G_GUINT64_FORMAT "\n", busy_steps, status.restarts);
    frame_names_free(names);
    follower_free(follower);
    return error ? fail(error) : 0;
}

int main(int count, char **arguments) {
    if (count != 4)
        return 2;
    double amount = strtod(arguments[3], NULL);
    if (strcmp(arguments[1], "fold") == 0)
        return fold(arguments[2], amount);
    return follow(arguments[2], strcmp(arguments[1], "follow") == 0, amount);
}
