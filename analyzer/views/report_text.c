#include "profile/explain.h"
#include "views/advice.h"
#include "views/growth.h"
#include "views/row.h"
#include "views/summary.h"
#include "views/table.h"
#include "views/text.h"
#include "views/timed.h"
#include "views/views.h"

/* With the summary above them and the hint below, these fill 24 lines. */
enum { USUAL_ROWS = 12, LEADERS_BY_COUNT = 7, USUAL_STACKS = 3, ROWS_AFTER_TIMED = 3 };

/* Moves the greatest rows by bytes up behind the first `by_count` rows, unless they are among
 * those. Returns how many it moved. */
static size_t promote_by_bytes(GArray *rows, size_t by_count, size_t most) {
    g_autoptr(GArray) all = g_array_copy(rows);
    rows_sort(all, METRIC_BYTES);
    size_t promoted = 0;
    for (size_t i = 0; i < MIN(most, all->len); i++) {
        struct row leader = g_array_index(all, struct row, i);
        for (size_t at = by_count + promoted; at < rows->len; at++) {
            if (g_array_index(rows, struct row, at).leader == leader.leader) {
                g_array_insert_val(g_array_remove_index(rows, at), by_count + promoted++, leader);
                break;
            }
        }
    }
    return promoted;
}

/* Whether the charged function allocates in a call that was not inlined. */
static bool is_out_of_sight(const GArray *paths, const struct bucket *bucket) {
    for (uint32_t at = bucket->path; at > path_charged(paths, bucket->path);
         at = path_at(paths, at)->parent)
        if (!path_at(paths, at)->frame->inlined &&
            !(path_at(paths, at)->frame->traits & FRAME_RUNTIME))
            return true;
    return false;
}

static void print_hint(const struct table *table, const struct row *first) {
    const struct frame *frame = row_frame(table->profile, first);
    g_autofree char *trace = text_for_shell(first->leader->process->trace);
    const struct cause *cause = bucket_cause(table->profile, first->leader);
    bool is_about_churn = first->metric == METRIC_ALLOCATIONS || first->metric == METRIC_BYTES;
    newline();
    if (cause && cause->remedy && is_about_churn && !table->profile->has_cpu_samples) {
        print(PLAIN, "Next: alloctrace why %s", trace);
    } else if (first->metric == METRIC_LOST) {
        print(PLAIN, "Next: alloctrace report %s --metric lost --by stack", trace);
    } else if (first->metric == METRIC_LEAKED && table->profile->has_snapshot) {
        print(PLAIN, "Next: alloctrace holders %s", trace);
    } else if (frame && frame->name && (frame->line || frame->traits & FRAME_KERNEL) &&
               !(frame->traits & FRAME_LIBRARY)) {
        bool is_script = frame->traits & FRAME_SCRIPT && frame->name[0] == '<' && frame->file;
        g_autofree char *file = is_script ? g_path_get_basename(frame->file) : NULL;
        g_autofree char *function = text_for_shell(file ? file : frame->name);
        bool has_ir = table->profile->ir_texts->len && g_strcmp0(frame->module, JIT_MODULE) == 0;
        const char *command = is_script                                               ? "source"
                              : has_ir && frame->traits & FRAME_KERNEL                ? "ir"
                              : is_out_of_sight(table->profile->paths, first->leader) ? "hidden"
                              : has_ir                                                ? "ir"
                                                                                      : "source";
        print(PLAIN, "Next: alloctrace %s %s %s",
              table->profile->has_cpu_samples ? "source" : command, trace, function);
    } else {
        print(PLAIN, "Next: alloctrace tree %s --bottom-up", trace);
    }
    print(PLAIN, "%s",
          table->profile->has_cpu_samples && !table->profile->only_cpu_samples ? " --metric cpu"
                                                                               : "");
    newline();
}

/* The macro must have a bucket. */
static void print_timed_hint(const struct profile *profile, const struct timed_macro *macro) {
    const struct bucket *bucket = (const void *)profile->buckets->data;
    while (!nest_weight(bucket->nest, macro))
        bucket++;
    g_autofree char *trace = text_for_shell(bucket->process->trace),
                    *position = text_for_shell(macro->position);
    newline();
    print(PLAIN, "Next: alloctrace why %s --timed %s", trace, position);
    newline();
}

static void print_table(const struct profile *profile, const struct query *query, size_t usual_rows,
                        bool has_hint) {
    struct table table = {profile, query->show.keys ? query->show.keys : BY_LINE,
                          columns_for(profile, profile->metric)};
    table.columns.rounding = profile->totals.rounding_bytes > 0;
    g_autoptr(GArray) rows = rows_group(profile, table.keys, profile->metric);
    if (rows->len == 0 && (profile->is_blind || query->show.is_inline))
        return;
    if (rows->len == 0) {
        print(PLAIN, "%s",
              profile->totals.allocations ||
                      (profile->metric == METRIC_CPU && !profile->has_cpu_samples)
                  ? advice_for_empty_metric(profile, query)
              : profile->has_cpu_samples ? "No CPU samples to show."
                                         : "No allocations to show.");
        newline();
        return;
    }
    size_t limit = query->show.limit > 0    ? (size_t)query->show.limit
                   : query->show.limit == 0 ? rows->len
                   : table.keys & BY_STACK  ? USUAL_STACKS
                                            : usual_rows;
    size_t shown = MIN(limit, rows->len), by_count = shown;
    if (!query->show.has_metric && profile->metric != METRIC_CPU && limit < rows->len) {
        by_count = (limit * LEADERS_BY_COUNT + USUAL_ROWS - 1) / USUAL_ROWS;
        shown = by_count + promote_by_bytes(rows, by_count, limit - by_count);
        if (shown == by_count)
            shown = by_count = limit;
    }
    const struct row *all = (const void *)rows->data;
    table_fit(&table, all, shown);
    table_print_titles(&table);
    for (size_t i = 0; i < shown; i++) {
        if (i == by_count) {
            print(DIM, "  and by bytes:");
            newline();
        }
        table_print_row(&table, &all[i]);
    }
    if (shown < rows->len)
        table_print_rest(&table, all + shown, rows->len - shown);
    if (has_hint)
        print_hint(&table, &all[0]);
    table_deinit(&table);
}

void report_print_rows(const struct profile *profile, const struct query *query) {
    print_table(profile, query, USUAL_ROWS, false);
}

void view_report_text(const struct profile *profile, const struct query *query) {
    (query->show.is_inline ? summary_print_inline : summary_print)(profile);
    size_t growing = query->show.is_inline ? 0 : growth_print(profile);
    if (growing)
        newline();
    if (!timed_leads(profile, query))
        return print_table(profile, query, USUAL_ROWS - growing - (growing > 0),
                           !query->show.is_inline);
    const struct timed_macro *greatest = timed_print(profile, query);
    print(BOLD, "The whole run");
    newline();
    print_table(profile, query, ROWS_AFTER_TIMED, !greatest);
    if (greatest)
        print_timed_hint(profile, greatest);
}
