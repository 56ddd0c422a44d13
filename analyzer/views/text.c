#include "views/text.h"

enum { BYTES_WIDTH = 10, TIME_WIDTH = 9, SHARE_WIDTH = 6, ERROR_WIDTH = 5, GAP = 2 };

static const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *text_function(const struct frame *frame) {
    if (frame->name)
        return g_strdup(frame->name);
    return g_strdup_printf("%s%s0x%" G_GINT64_MODIFIER "x",
                           frame->module ? last_part(frame->module) : "", frame->module ? "+" : "",
                           frame->offset);
}

char *text_position(const struct frame *frame) {
    if (frame->file && frame->line)
        return g_strdup_printf("%s:%u", frame->label ? frame->label : last_part(frame->file),
                               frame->line);
    const char *place = frame->file ? frame->file : frame->name ? frame->module : NULL;
    return g_strdup(place ? last_part(place) : "");
}

char *text_frame(const struct frame *frame) {
    g_autofree char *position = text_position(frame), *function = text_function(frame);
    return g_strconcat(position, *position ? "  " : "", function, NULL);
}

char *text_type(const char *type) {
    enum { LONGEST = 44, MOST_LEVELS = 4 };
    GString *text = g_string_new(type);
    for (int levels = MOST_LEVELS; levels >= 0 && text_width(text->str) > LONGEST; levels--) {
        g_string_truncate(text, 0);
        int depth = 0;
        for (const char *at = type; *at; at++) {
            depth -= *at == '}';
            if (depth <= levels)
                g_string_append_c(text, *at);
            if (*at == '{' && depth++ == levels && at[1] != '}')
                g_string_append(text, "…");
        }
    }
    return g_string_free(text, false);
}

char *text_way_down(const struct profile *profile, uint32_t top, uint32_t bottom) {
    const GArray *paths = profile->paths;
    enum { SHOWN = 3 };
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t at = bottom; at > top; at = path_at(paths, at)->parent) {
        if (path_at(paths, at)->frame->traits & profile->unshown)
            continue;
        char *name = text_function(path_at(paths, at)->frame);
        if (names->len && strcmp(name, names->pdata[0]) == 0)
            g_free(name);
        else
            g_ptr_array_insert(names, 0, name);
    }
    if (names->len > SHOWN) {
        g_ptr_array_remove_range(names, 1, names->len - 2);
        g_ptr_array_insert(names, 1, g_strdup("…"));
    }
    g_ptr_array_add(names, NULL);
    return g_strjoinv(" → ", (char **)names->pdata);
}

char *text_part(const struct entry *entry, unsigned keys) {
    GString *text = g_string_new("");
    if (keys & BY_PROCESS)
        g_string_append_printf(text, "process %u %s  ", entry->process->pid,
                               entry->process->program ? entry->process->program : "");
    if (keys & BY_PROCESS && entry->process->rank)
        g_string_append_printf(text, "rank %u on %s  ", entry->process->rank - 1,
                               entry->process->host);
    if (keys & BY_THREAD)
        g_string_append_printf(text, "thread %u %s  ", entry->thread.tid,
                               entry->thread.name ? entry->thread.name : "");
    if (keys & BY_REGION)
        g_string_append(text, entry->region ? entry->region : "(no region)");
    return g_strchomp(g_string_free(text, false));
}

void text_print_part(const struct profile *part, unsigned keys) {
    if (!part->part)
        return;
    g_autofree char *text = text_part(part->part, keys);
    newline();
    print(BOLD, "── %s", text);
    newline();
}

struct columns columns_for(const struct profile *profile, enum metric metric) {
    size_t digits = strlen(format_amount(profile->totals.allocations).text);
    return (struct columns){.metric = metric,
                            .count_width = (int)MAX(digits, strlen("count")),
                            .whole_ns = profile->totals.nanoseconds,
                            .errors = profile->totals.is_estimate};
}

static bool has_metric_column(const struct columns *columns) {
    return columns->metric > METRIC_BYTES;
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
    static const char *const titles[METRIC_COUNT] = {[METRIC_PEAK] = "at peak",
                                                     [METRIC_LEAKED] = "leaked",
                                                     [METRIC_TEMPORARY] = "temporary",
                                                     [METRIC_CPU] = "time"};
    print_cells(columns, DIM, titles[columns->metric],
                columns->metric == METRIC_CPU ? "share" : "count", "bytes", "rounding", "error");
}

/* The greater of the two relative errors. */
static struct formatted format_error(const struct counts *counts) {
    struct formatted formatted;
    double error = MAX(sqrt(counts->allocations_variance) / (double)MAX(counts->allocations, 1),
                       sqrt(counts->bytes_variance) / (double)MAX(counts->bytes, 1));
    g_snprintf(formatted.text, sizeof formatted.text, "±%.0f%%", ceil(100 * error));
    return formatted;
}

void columns_print(const struct columns *columns, const struct counts *counts) {
    if (!counts) {
        print_cells(columns, PLAIN, "", "", "", "", "");
        return;
    }
    uint64_t value = counts_get(counts, columns->metric);
    if (columns->metric == METRIC_CPU)
        return print_cells(columns, PLAIN, format_time(value).text,
                           format_share(value, columns->whole_ns).text, "", "", "");
    print_cells(columns, PLAIN, metric_format(columns->metric)(value).text,
                format_amount(counts->allocations).text, format_size(counts->bytes).text,
                format_size(counts->rounding_bytes).text, format_error(counts).text);
}

static void print_headline(const struct profile *profile) {
    enum { LONGEST_COMMAND = 48 };
    const struct process *first = profile->processes->pdata[0];
    g_autofree char *command =
        text_abbreviate(first->command ? first->command : first->trace, LONGEST_COMMAND);
    guint others = profile->processes->len - 1;
    print(BOLD, "%s", command);
    if (others)
        print(PLAIN, " and %s more process%s", format_count(others).text, others == 1 ? "" : "es");
    if (profile->has_samples)
        print(BOLD, "    %s of CPU time", format_time(profile->totals.nanoseconds).text);
    else if (profile->is_blind && !profile->totals.allocations)
        print(BOLD, "    not traced");
    else if (profile->totals.is_estimate)
        print(BOLD, "    about %s allocations    %s    %s",
              format_amount(profile->totals.allocations).text,
              format_size(profile->totals.bytes).text, format_error(&profile->totals).text);
    else
        print(BOLD, "    %s allocation%s    %s", format_amount(profile->totals.allocations).text,
              plural_amount(profile->totals.allocations), format_size(profile->totals.bytes).text);
    newline();
}

void text_print_tracer_time(const struct profile *profile) {
    print(DIM, "the tracer: %s more%s", format_time(profile->tracer_ns).text,
          profile->only_samples ? "" : " (--cpu-only distorts less)");
    newline();
}

static void print_memory(const struct profile *profile) {
    const struct counts *totals = &profile->totals;
    const struct memory *memory = &profile->memory;
    /* Processes peak at different moments. */
    const char *bound = profile->processes->len > 1 ? "at most " : "";
    uint64_t peak = totals->peak_bytes;
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        peak += profile->folded[phase].peak_bytes;
    if (totals->frees_unknown)
        print(PLAIN, "peak and leaks not known: a garbage collector frees these blocks unseen");
    else
        print(PLAIN, "peak %s%s    leaked %s    temporary %s", bound, format_size(peak).text,
              format_size(totals->leaked_bytes).text,
              totals->is_estimate ? "not known" : format_amount(totals->temporary).text);
    newline();
    print(PLAIN, "peak resident %s%s anonymous, %s from files", bound,
          format_bytes(memory->peak_anonymous).text, format_bytes(memory->peak_file).text);
    newline();
    if (memory->jemalloc.resident) {
        print(PLAIN,
              "jemalloc: %s lost to size classes; at exit %s allocated, %s active, %s resident",
              format_size(totals->rounding_bytes).text,
              format_bytes(memory->jemalloc.allocated).text,
              format_bytes(memory->jemalloc.active).text,
              format_bytes(memory->jemalloc.resident).text);
        newline();
    }
}

static void print_folded(const struct profile *profile, bool names_options) {
    static const char *const titles[PHASE_COUNT][2] = {
        [PHASE_STARTUP] = {"start-up", "startup"}, [PHASE_COMPILE] = {"compiler", "compile"}};
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        const struct counts *counts = &profile->folded[phase];
        if (!counts_any(counts))
            continue;
        if (counts->allocations)
            print(DIM, "%s: %s more allocation%s, %s", titles[phase][0],
                  format_amount(counts->allocations).text, plural_amount(counts->allocations),
                  format_size(counts->bytes).text);
        else
            print(DIM, "%s: %s more", titles[phase][0], format_time(counts->nanoseconds).text);
        if (names_options)
            print(DIM, " (--phase %s)", titles[phase][1]);
        newline();
    }
}

static void print_other_heaps(const struct profile *profile, bool names_options) {
    g_autoptr(GList) names =
        g_list_sort(g_hash_table_get_keys(profile->other_heaps), (GCompareFunc)strcmp);
    for (const GList *name = names; name; name = name->next)
        print(DIM, "%s%s in %s", name == names ? "other heaps: " : ", ",
              format_count(GPOINTER_TO_SIZE(g_hash_table_lookup(profile->other_heaps, name->data)))
                  .text,
              (const char *)name->data);
    if (names) {
        print(DIM, "%s", names_options ? " (--heap all)" : "");
        newline();
    }
}

static void print_notes(const struct profile *profile, const char *unwanted) {
    enum { MOST = 8 };
    for (guint i = 0; i < MIN(profile->notes->len, MOST); i++) {
        if (profile->notes->pdata[i] == unwanted)
            continue;
        print(WARNING, "%s", (const char *)profile->notes->pdata[i]);
        newline();
    }
    if (profile->notes->len > MOST) {
        print(WARNING, "… and %u more notes, which --json lists.", profile->notes->len - MOST);
        newline();
    }
    if (profile->cut_allocations) {
        print(WARNING, "The stack is cut in %s allocation%s: --by stack shows where, and why.",
              format_amount(profile->cut_allocations).text,
              plural_amount(profile->cut_allocations));
        newline();
    }
    if (profile->stacks_verified) {
        print(profile->stacks_different ? WARNING : PLAIN,
              "%s stacks were checked against libunwind, and %s differ.",
              format_count(profile->stacks_verified).text,
              format_count(profile->stacks_different).text);
        newline();
    }
}

void text_print_caveats(const struct profile *profile) {
    print_folded(profile, true);
    print_notes(profile, profile->memory.note);
}

void text_print_total(const struct profile *profile, const struct counts *total) {
    if (total->allocations)
        print(PLAIN, "    %s allocation%s    %s", format_amount(total->allocations).text,
              plural_amount(total->allocations), format_size(total->bytes).text);
    else if (total->nanoseconds)
        print(PLAIN, "    %s", format_time(total->nanoseconds).text);
    else
        print(PLAIN, profile->has_samples ? " has no samples." : " allocated nothing.");
    newline();
}

void text_print_summary(const struct profile *profile) {
    print_headline(profile);
    if (!profile->has_samples && !(profile->is_blind && !profile->totals.allocations))
        print_memory(profile);
    print_folded(profile, true);
    if (profile->has_samples)
        text_print_tracer_time(profile);
    else
        print_other_heaps(profile, true);
    print_notes(profile, profile->has_samples ? profile->memory.note : NULL);
    newline();
}

void text_print_inline_summary(const struct profile *profile) {
    print(BOLD, "%s allocation%s    %s", format_amount(profile->totals.allocations).text,
          plural_amount(profile->totals.allocations), format_size(profile->totals.bytes).text);
    newline();
    print_folded(profile, false);
    print_other_heaps(profile, false);
    print_notes(profile, NULL);
}
