#include "cli/export_intervals.h"

#include <errno.h>

#include "cli/interruption.h"
#include "cli/output.h"
#include "live/intervals.h"
#include "live/tail.h"
#include "views/terminal.h"

static const char *destination;
static GHashTable *told; /* the notes of the last interval */

/* The names of one process's files sort by time. */
static char *path_for(const struct profile *profile, struct interval interval) {
    enum { MILLION = 1000 * 1000, BILLION = 1000 * MILLION };
    g_autoptr(GDateTime) start =
        g_date_time_new_from_unix_utc((gint64)(interval.start_unix_ns / BILLION));
    g_autofree char *time = g_date_time_format(start, "%Y%m%dT%H%M%S");
    const struct process *first = profile->processes->pdata[0];
    return g_strdup_printf("%s/heap.%u.%s.%03uZ.pb.gz", destination, first->pid, time,
                           (unsigned)(interval.start_unix_ns % BILLION / MILLION));
}

static void tell_new_notes(const struct profile *profile) {
    for (guint i = 0; i < profile->notes->len; i++)
        if (!g_hash_table_contains(told, profile->notes->pdata[i]))
            terminal_complain("%s", (const char *)profile->notes->pdata[i]);
    g_hash_table_remove_all(told);
    for (guint i = 0; i < profile->notes->len; i++)
        g_hash_table_add(told, g_strdup(profile->notes->pdata[i]));
}

static bool write_interval(const struct profile *profile, const struct query *query,
                           struct interval interval, GError **error) {
    if (profile->only_cpu_samples)
        return FAIL(error, "--interval writes heap profiles, and the trace has only CPU samples. "
                           "Record without --cpu-only.");
    g_autofree char *path = path_for(profile, interval);
    struct output output;
    if (!output_init(&output, path, error))
        return false;
    export_pprof_interval(profile, query, interval);
    if (!output_deinit(&output, true, error))
        return false;
    tell_new_notes(profile);
    puts(path);
    return fflush(stdout) == 0 || FAIL(error, "cannot print a name: %s.", g_strerror(errno));
}

bool export_intervals(const struct invocation *invocation, const char *interval, const char *folder,
                      GError **error) {
    const struct presentation *show = &invocation->query.show;
    double seconds;
    if (!tail_parse_interval(interval, &seconds, error))
        return false;
    if (!folder || strcmp(folder, "-") == 0)
        return FAIL(error,
                    "--interval writes a file for each interval. Name their folder with -o.");
    if (show->has_metric || show->per_entry)
        return FAIL(error, "--interval always writes allocated and live blocks and bytes. Leave "
                           "out --metric and --per-entry.");
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return FAIL(error, "cannot make the folder %s: %s. Name another with -o.", folder,
                    g_strerror(errno));
    destination = folder;
    told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    interruption_catch();
    bool is_written = intervals_follow(invocation->arguments, &invocation->query, seconds,
                                       write_interval, &interruption, error);
    g_hash_table_unref(told);
    return is_written;
}
