#include "views/diff.h"

#include "base/numbers.h"
#include "profile/gaps.h"
#include "views/row.h"
#include "views/summary.h"
#include "views/terminal.h"
#include "views/text.h"

static char *signed_text(double old, double new, struct formatted (*format)(double)) {
    return g_strconcat(amount_exceeds(new, old)   ? "+"
                       : amount_exceeds(old, new) ? "-"
                                                  : "",
                       format(MAX(old, new) - MIN(old, new)).text, NULL);
}

static void print_cells(enum style style, const char *change, const char *old, const char *new,
                        const char *bytes) {
    print(style, "  %12s  %12s  %12s  %12s  ", change, old, new, bytes);
}

static void print_counts(enum metric metric, const struct counts *old, const struct counts *new) {
    double before = counts_get(old, metric), after = counts_get(new, metric);
    bool is_count = metric == METRIC_ALLOCATIONS || metric == METRIC_CPU;
    g_autofree char *change = signed_text(before, after, metric_format(metric));
    g_autofree char *second = is_count
                                  ? signed_text(old->bytes, new->bytes, format_size)
                                  : signed_text(old->allocations, new->allocations, format_amount);
    print_cells(PLAIN, change, metric_format(metric)(before).text,
                metric_format(metric)(after).text, metric == METRIC_CPU ? "" : second);
}

void diff_print_rows(const struct comparison *comparison, size_t limit) {
    enum metric metric = comparison->metric;
    print_cells(DIM, metrics[metric].name, "old", "new",
                metric == METRIC_CPU           ? ""
                : metric == METRIC_ALLOCATIONS ? "bytes"
                                               : "allocations");
    print(DIM, "        where");
    newline();
    for (size_t i = 0; i < MIN(limit, comparison->changes->len); i++) {
        const struct change *change = &g_array_index(comparison->changes, struct change, i);
        const struct profile *profile = comparison->profiles[change_side(change)];
        const struct row *row = &change->rows[change_side(change)];
        g_autofree char *where = row_where(profile, comparison->keys, row);
        print_counts(metric, &change->rows[OLD].counts, &change->rows[NEW].counts);
        print(PLAIN, "%-8s", change_kind(change, metric));
        print(PLACE, "%s", where);
        newline();
        for (uint32_t at = comparison->keys & BY_STACK ? row->leader->path : 0; at;
             at = path_at(profile->paths, at)->parent) {
            g_autofree char *frame = text_frame(path_at(profile->paths, at)->frame);
            print_cells(PLAIN, "", "", "", "");
            print(DIM, "          %s", frame);
            newline();
        }
    }
}

static void put_difference(struct json *json, const char *key, bool known, double old, double new,
                           struct formatted (*format)(double)) {
    g_autofree char *text = signed_text(old, new, format);
    json_literal(json, key, known ? text + (*text == '+') : NULL);
}

static struct formatted format_seconds(double nanoseconds) {
    struct formatted formatted;
    g_ascii_formatd(formatted.text, sizeof formatted.text, "%.9f", nanoseconds * 1e-9);
    return formatted;
}

static void put_both(struct json *json, const struct comparison *comparison,
                     const struct counts *old, const struct counts *new) {
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        bool is_time = metric_is_time(metric);
        bool known = is_time ? comparison->profiles[NEW]->has_cpu_samples
                             : counts_know(old, metric) && counts_know(new, metric);
        if (metrics[metric].is_in_diffs)
            put_difference(json, metrics[metric].key, known, counts_get(old, metric),
                           counts_get(new, metric), is_time ? format_seconds : format_exactly);
    }
    for (int side = 0; side < SIDES; side++) {
        json_object(json, side == OLD ? "old" : "new");
        json_counts(json, side == OLD ? old : new);
        json_end_object(json);
    }
}

void diff_put_rows(struct json *json, const struct comparison *comparison, size_t limit) {
    json_array(json, "rows");
    for (size_t i = 0; i < MIN(limit, comparison->changes->len); i++) {
        const struct change *change = &g_array_index(comparison->changes, struct change, i);
        const struct row *row = &change->rows[change_side(change)];
        json_object(json, NULL);
        json_text(json, "change", change_kind(change, comparison->metric));
        put_both(json, comparison, &change->rows[OLD].counts, &change->rows[NEW].counts);
        json_row_keys(json, comparison->profiles[change_side(change)], row, comparison->keys);
        json_end_object(json);
    }
    json_end_array(json);
}

void diff_put_all(struct json *json, const struct comparison *comparison, size_t limit) {
    const struct profile *old = comparison->profiles[OLD], *new = comparison->profiles[NEW];
    json->has_cpu_samples = new->has_cpu_samples;
    json_bool(json, "complete", profile_is_complete(old) && profile_is_complete(new));
    json_object(json, "totals");
    put_both(json, comparison, &old->totals, &new->totals);
    json_end_object(json);
    json_caveats(json, comparison->profiles, SIDES);
    json_number(json, "unchanged", comparison->unchanged);
    diff_put_rows(json, comparison, limit);
}

void view_diff(const struct comparison *comparison, const struct query *query,
               const char *const titles[SIDES]) {
    enum { USUAL_ROWS = 15, USUAL_STACKS = 3 };
    size_t count = comparison->changes->len;
    size_t limit =
        query_rows_shown(query, count, comparison->keys & BY_STACK ? USUAL_STACKS : USUAL_ROWS);
    if (query->show.json) {
        struct json *json = json_begin(NULL);
        diff_put_all(json, comparison, limit);
        return json_end(json);
    }
    for (int side = 0; side < SIDES; side++) {
        print(BOLD, "%s  %s", side == OLD ? "old" : "new", titles[side]);
        summary_print_total(comparison->profiles[side], &comparison->profiles[side]->totals);
        summary_print_caveats(comparison->profiles[side]);
    }
    newline();
    if (count) {
        diff_print_rows(comparison, limit);
        print_counts(comparison->metric, &comparison->profiles[OLD]->totals,
                     &comparison->profiles[NEW]->totals);
    }
    print(DIM, "%s%u row%s the same", count ? "in all; " : "Nothing changed; ",
          comparison->unchanged, comparison->unchanged == 1 ? " is" : "s are");
    if (limit < count)
        print(DIM, ", and %zu more differ (--limit 0 shows all)", count - limit);
    newline();
}
