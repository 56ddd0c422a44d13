/* Exports the report's rows for a spreadsheet. */
#include <stdio.h>

#include "base/numbers.h"
#include "exports/exports.h"
#include "views/row.h"
#include "views/text.h"

/* A spreadsheet skips spaces before a formula, and in East Asia takes full-width signs too. */
static bool looks_like_formula(const char *text) {
    while (*text &&
           (g_unichar_isspace(g_utf8_get_char(text)) || g_unichar_iscntrl(g_utf8_get_char(text))))
        text = g_utf8_next_char(text);
    return *text && g_utf8_strchr("=+-@＝＋－＠", -1, g_utf8_get_char(text));
}

void csv_add_text(GString *line, const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    bool is_quoted = strpbrk(valid, ",\";");
    g_string_append(line, is_quoted ? "\"" : "");
    g_string_append(line, looks_like_formula(valid) ? "'" : "");
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        g_string_append_unichar(g_string_append(line, letter == '"' ? "\"" : ""),
                                g_unichar_iscntrl(letter) ? ' ' : letter);
    }
    g_string_append(line, is_quoted ? "\"," : ",");
}

/* Without a snapshot, the table keeps the columns that it has always had. */
static bool has_column(const struct profile *profile, enum metric metric) {
    return !metrics[metric].needs_snapshot || profile->has_snapshot;
}

static void add_metric(GString *line, const struct profile *profile, const struct counts *counts,
                       enum metric metric) {
    double value = counts_get(counts, metric);
    if (metric_is_time(metric) && profile->has_cpu_samples)
        g_string_append_printf(line, "%.6f", value * 1e-9);
    else if (!metric_is_time(metric) && counts_know(counts, metric))
        g_string_append(line, format_exactly(value).text);
    g_string_append_c(line, ',');
}

static void add_number(GString *line, bool known, uint64_t number) {
    if (known)
        g_string_append_printf(line, "%" G_GUINT64_FORMAT, number);
    g_string_append_c(line, ',');
}

static void add_place(GString *line, const struct profile *profile, unsigned keys,
                      const struct row *row) {
    const struct frame *frame =
        keys & (BY_LINE | BY_FUNCTION | BY_STACK | BY_MODULE) ? row_frame(profile, row) : NULL;
    bool is_named = frame && keys & (BY_LINE | BY_FUNCTION | BY_STACK);
    g_autofree char *function = is_named && !frame->function ? text_function(frame) : NULL;
    csv_add_text(line, is_named && frame->function ? frame->function : function);
    csv_add_text(line, is_named ? frame->file : NULL);
    add_number(line, is_named && frame->line && keys & (BY_LINE | BY_STACK),
               frame ? frame->line : 0);
    csv_add_text(line, frame ? frame->module : NULL);
    g_autoptr(GString) stack = g_string_new("");
    for (uint32_t at = keys & BY_STACK ? row->leader->path : 0; at;
         at = path_at(profile->paths, at)->parent) {
        g_autofree char *text = text_frame(path_at(profile->paths, at)->frame);
        g_string_append_printf(stack, "%s%s", stack->len ? " < " : "", text);
    }
    csv_add_text(line, stack->str);
}

void export_csv(const struct profile *profile, const struct query *query) {
    unsigned keys = query->show.keys ? query->show.keys : BY_LINE;
    g_autoptr(GArray) rows = rows_group(profile, keys, profile->metric);
    g_autoptr(GString) line = g_string_new("");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (has_column(profile, metric))
            printf("%s,", metrics[metric].key);
    printf("heap,type,thread,region,process,size,function,file,line,module,stack%s\n",
           keys & BY_TIMED ? ",timed" : "");
    size_t shown = query_rows_shown(query, rows->len, SIZE_MAX);
    for (guint i = 0; i < shown; i++) {
        const struct row *row = &g_array_index(rows, struct row, i);
        g_string_truncate(line, 0);
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
            if (has_column(profile, metric))
                add_metric(line, profile, &row->counts, metric);
        csv_add_text(line, row->heap);
        csv_add_text(line, row->type);
        add_number(line, keys & BY_THREAD, row->leader->thread.tid);
        csv_add_text(line, row->leader->region);
        add_number(line, keys & BY_PROCESS, row->leader->process->pid);
        add_number(line, keys & BY_SIZE, row->leader->size);
        add_place(line, profile, keys, row);
        g_autofree char *macros = row->leader->nest ? text_part(row->leader, BY_TIMED) : NULL;
        if (keys & BY_TIMED)
            csv_add_text(line, macros);
        puts(g_string_truncate(line, line->len - 1)->str);
        terminal_progress_of_writing(i + 1, shown);
    }
}
