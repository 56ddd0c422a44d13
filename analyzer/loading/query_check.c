#include "loading/query_check.h"

#include "base/numbers.h"
#include "loading/lost.h"

static bool fail_for_region(const struct merger *merger, GError **error) {
    enum { MOST = 12 };
    g_autoptr(GList) names =
        g_list_sort(g_hash_table_get_keys(merger->profile->regions), (GCompareFunc)strcmp);
    g_autoptr(GString) list = g_string_new(names ? ". It has: " : ", nor any other");
    int count = 0;
    for (const GList *name = names; name && count <= MOST; name = name->next, count++)
        g_string_append_printf(list, "%s%s", count ? ", " : "",
                               count < MOST ? (const char *)name->data : "…");
    return FAIL(error, "--region: the trace has no region '%s'%s.", merger->query->filter.region,
                list->str);
}

static bool check_window(const struct profile *profile, const struct query *query, GError **error) {
    double longest = 0;
    for (guint i = 0; i < profile->processes->len; i++)
        longest = MAX(longest, ((const struct process *)profile->processes->pdata[i])->seconds);
    return query->filter.from <= longest ||
           FAIL(error, "--from %g: the trace ends at %.3f s. Give an earlier time.",
                query->filter.from, longest);
}

bool query_check(const struct merger *merger, GError **error) {
    const struct query *query = merger->query;
    if (merger->found.refusal)
        return FAIL(error, "%s", merger->found.refusal);
    for (char **name = query->filter.heaps; name && *name; name++) {
        if (strcmp(*name, "all") == 0 || g_hash_table_contains(merger->found.heap_names, *name))
            continue;
        g_autofree gpointer *names = g_hash_table_get_keys_as_array(merger->found.heap_names, NULL);
        g_autofree char *list = g_strjoinv(", ", (char **)names);
        return FAIL(error, "--heap: the trace has no heap '%s'. It has: %s; or say all.", *name,
                    list);
    }
    if (query->filter.threads && !merger->found.thread_found)
        return FAIL(error,
                    "--thread: no thread has the id or name '%s'. List them with --by thread.",
                    query->filter.threads[0]);
    if (query->filter.region && !merger->found.region_found)
        return fail_for_region(merger, error);
    if (query->filter.region_entry && !merger->found.named_entries)
        return FAIL(error,
                    "--region: '%s' was entered %s time%s while it was recorded. Name one of "
                    "those, or leave the @ out.",
                    query->filter.region, format_count(merger->found.most_named_entries).text,
                    plural(merger->found.most_named_entries));
    if (query->show.per_entry && !query->filter.region && !query->filter.timed.file &&
        !(query->show.keys & BY_REGION))
        return FAIL(error, "--per-entry: of which region? Add --region NAME, or --by region.");
    if (metrics[merger->profile->metric].needs_all_events && merger->profile->sample_bytes)
        return FAIL(error,
                    "--metric %s: a sample cannot tell those. Record without --sample-bytes.",
                    metrics[merger->profile->metric].name);
    if (metrics[merger->profile->metric].needs_snapshot && !merger->profile->has_snapshot)
        return FAIL(error, "--metric %s: %s", metrics[merger->profile->metric].name,
                    lost_doubt(merger->profile, query));
    if (merger->profile->metric == METRIC_CPU && !merger->found.any_cpu_samples)
        return FAIL(error, "--metric cpu: the trace has no CPU samples. Record it with --cpu.");
    if (merger->profile->metric != METRIC_CPU && !merger->found.any_allocations)
        return FAIL(error, "the trace has no allocations, as it was recorded with --cpu-only. Use "
                           "--metric cpu, or record with --cpu.");
    return check_window(merger->profile, query, error);
}
