#include "views/columns.h"

#include "views/terminal.h"

enum { BYTES_WIDTH = 10, TIME_WIDTH = 9, SHARE_WIDTH = 6, ERROR_WIDTH = 5, GAP = 2 };

struct columns columns_for(const struct profile *profile, enum metric metric) {
    size_t digits = strlen(format_amount(profile->totals.allocations).text);
    return (struct columns){.metric = metric,
                            .count_width = (int)MAX(digits, strlen("count")),
                            .whole_ns = profile->totals.nanoseconds,
                            .errors = profile->totals.is_estimate};
}

static bool has_metric_column(const struct columns *columns) {
    return metrics[columns->metric].column != NULL;
}

static int metric_width(const struct columns *columns) {
    return MAX(columns->count_width, BYTES_WIDTH);
}

size_t columns_width(const struct columns *columns) {
    if (columns->metric == METRIC_CPU)
        return GAP + TIME_WIDTH + GAP + SHARE_WIDTH + GAP;
    int width = GAP + columns->count_width + (GAP + BYTES_WIDTH) * (1 + columns->rounding) + GAP +
                (ERROR_WIDTH + GAP) * columns->errors;
    return (size_t)width + (has_metric_column(columns) ? (size_t)metric_width(columns) + GAP : 0);
}

static void print_cells(const struct columns *columns, enum style style, const char *metric,
                        const char *count, const char *bytes, const char *rounding,
                        const char *error) {
    if (columns->metric == METRIC_CPU) {
        print(style, "  %*s  %*s  ", TIME_WIDTH, metric, SHARE_WIDTH, count);
        return;
    }
    if (has_metric_column(columns))
        print(style, "  %*s", metric_width(columns), metric);
    print(style, "  %*s  %*s  ", columns->count_width, count, BYTES_WIDTH, bytes);
    if (columns->rounding)
        print(style, "%*s  ", BYTES_WIDTH, rounding);
    if (columns->errors)
        print(DIM, "%*s%s  ", ERROR_WIDTH - (int)text_width(error), "", error);
}

void columns_print_titles(const struct columns *columns) {
    print_cells(columns, DIM, metrics[columns->metric].column,
                columns->metric == METRIC_CPU ? "share" : "count",
                columns->metric == METRIC_LEAKED || columns->metric == METRIC_LOST ? "allocated"
                                                                                   : "bytes",
                "rounding", "error");
}

/* The greater of the two relative errors. */
struct formatted format_error(const struct counts *counts) {
    struct formatted formatted;
    double error = MAX(sqrt(counts->allocations_variance) / MAX(counts->allocations, 1),
                       sqrt(counts->bytes_variance) / MAX(counts->bytes, 1));
    g_snprintf(formatted.text, sizeof formatted.text, "±%.0f%%", ceil(100 * error));
    return formatted;
}

void columns_print(const struct columns *columns, const struct counts *counts) {
    if (!counts) {
        print_cells(columns, PLAIN, "", "", "", "", "");
        return;
    }
    double value = counts_get(counts, columns->metric);
    bool is_live = columns->metric == METRIC_LEAKED; /* then the count is of live blocks too */
    if (columns->metric == METRIC_CPU)
        return print_cells(columns, PLAIN, format_time(value).text,
                           format_share(value, (double)columns->whole_ns).text, "", "", "");
    print_cells(columns, PLAIN, metric_format(columns->metric)(value).text,
                format_amount(columns->metric == METRIC_LOST ? counts->lost_blocks
                              : is_live                      ? counts->live_blocks
                                                             : counts->allocations)
                    .text,
                format_size(counts->bytes).text,
                format_size(is_live ? counts->live_rounding_bytes : counts->rounding_bytes).text,
                format_error(counts).text);
}
