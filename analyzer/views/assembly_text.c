#include "analyses/calls.h"
#include "base/files.h"
#include "profile/source_text.h"
#include "views/assembly.h"
#include "views/ir.h"
#include "views/summary.h"
#include "views/text.h"

enum { SHORT_FUNCTION = 120, USUAL_FUNCTIONS = 10 };

struct printer {
    const struct profile *profile;
    const struct query *query;
    struct columns counts, times; /* `counts` is unused if the metric is CPU time */
    GHashTable *sources;          /* by file: its lines, or NULL if they cannot be trusted */
    const struct frame *place;    /* of the last source line that was printed */
    size_t folded;
};

static void print_margin(const struct printer *printer, const struct counts *counts,
                         const char *class) {
    if (printer->profile->metric != METRIC_CPU)
        columns_print(&printer->counts, counts && counts->allocations ? counts : NULL);
    if (printer->profile->has_cpu_samples)
        columns_print(&printer->times, counts && counts->nanoseconds ? counts : NULL);
    print(counts && counts->allocations ? BOLD : PLAIN, "%-*s  ", CLASS_WIDTH, class ? class : "");
}

static void print_fold(struct printer *printer) {
    if (!printer->folded)
        return;
    print_margin(printer, NULL, NULL);
    print(DIM, "  ⋮ %zu more", printer->folded);
    newline();
    printer->folded = 0;
}

/* A file may have been edited during the run. Only the frames on stacks know their version. */
static const struct file_version *version_of(const struct profile *profile,
                                             const struct frame *place) {
    const struct file_version *version = NULL;
    for (guint i = 1; i < profile->paths->len; i++) {
        const struct frame *frame = path_at(profile->paths, i)->frame;
        if (frame->file == place->file && (!version || frame->symbol == place->symbol))
            version = frame->version;
    }
    return version;
}

static const char *source_line(struct printer *printer, const struct frame *place) {
    if (!g_hash_table_contains(printer->sources, place->file)) {
        struct source source = source_read(printer->profile, printer->query, place->file,
                                           version_of(printer->profile, place));
        g_hash_table_insert(printer->sources, (gpointer)place->file,
                            source.text && !source.has_changed ? g_strsplit(source.text, "\n", -1)
                                                               : NULL);
        g_free(source.text);
    }
    char **lines = g_hash_table_lookup(printer->sources, place->file);
    return lines && place->line <= g_strv_length(lines) ? g_strstrip(lines[place->line - 1]) : "";
}

static void print_source(struct printer *printer, const struct frame *place) {
    const struct frame *last = printer->place;
    if (!place->file || !place->line ||
        (last && last->file == place->file && last->line == place->line))
        return;
    printer->place = place;
    const struct typed_source *typed = source_typed(printer->profile, place->file);
    const char *text = source_line(printer, place);
    print_margin(printer, NULL, NULL);
    print(PLACE, "%s:%u", typed ? typed->label : file_name_of(place->file), place->line);
    print(PLAIN, "%s%s", *text ? "  " : "", text);
    newline();
}

static void print_explanation(const struct printer *printer, const struct assembly_line *line) {
    const struct tally_at *tally = line->tally;
    print_margin(printer, NULL, NULL);
    print(PLAIN, "    ^ %s", line->explanation);
    if (tally->leader && tally->leader->type) {
        g_autofree char *type = text_type(tally->leader->type);
        print(DIM, "; %s%s", tally->several_types ? "chiefly " : "", type);
    }
    g_autofree char *way = tally->leader ? text_way_down(printer->profile, tally->leaders_call.path,
                                                         tally->leader->path)
                                         : NULL;
    if (way && strstr(way, "→"))
        print(DIM, "; by %s", way);
    if (line->is_call && line->innermost.function != line->place.function) {
        g_autofree char *inlined = text_frame(&line->innermost);
        print(DIM, "; inlined from %s", inlined);
    }
    if (!line->is_wanted && line->place.traits & FRAME_LOSES_CALLERS)
        print(WARNING, "; not in the total, but Julia's debug data can lose an inlined frame");
    newline();
}

static void print_line(struct printer *printer, const struct assembly_line *line) {
    print_fold(printer);
    print_source(printer, &line->place);
    print_margin(printer, &line->tally->counts, class_name(line->class));
    print(DIM, "  %" G_GINT64_MODIFIER "x  ", line->instruction->address);
    print(line->class == CLASS_NONE ? DIM : PLAIN, "%s", line->instruction->text);
    if (line->name)
        print(line->is_call ? PLACE : DIM, "  <%s%s>", line->name,
              line->reference->route == ROUTE_PLT   ? "@plt"
              : line->reference->route == ROUTE_GOT ? "@got"
                                                    : "");
    newline();
    if (line->explanation)
        print_explanation(printer, line);
}

static bool is_shown(const struct assembly_line *line, bool folds) {
    if (!line->is_wanted)
        return line->tally->leader && line->place.traits & FRAME_LOSES_CALLERS;
    return !folds || counts_any(&line->tally->counts) ||
           (line->class != CLASS_NONE && !line->only_throwing);
}

static void print_head(const struct printer *printer, const struct listed_function *function) {
    const struct frame *entry = &function->entry;
    g_autofree char *name =
        entry->function ? g_strdup(call_target_name(entry)) : text_function(entry);
    if (function->inlined) {
        print(BOLD, "%s", function->inlined);
        print(PLAIN, ", inlined into ");
    }
    print(function->inlined ? PLAIN : BOLD, "%s", name);
    if (frame_is_wrapper(entry) || entry->traits & FRAME_WRAPPER)
        print(PLAIN, ", its entry wrapper");
    if (function->total.allocations && function->total.nanoseconds)
        print(PLAIN, "    %s", format_time((double)function->total.nanoseconds).text);
    if (counts_any(&function->total) || printer->profile->metric == METRIC_CPU) {
        summary_print_total(printer->profile, &function->total);
    } else {
        print(PLAIN, " allocated nothing.");
        newline();
    }
    if (printer->profile->metric != METRIC_CPU)
        columns_print_titles(&printer->counts);
    if (printer->profile->has_cpu_samples)
        columns_print_titles(&printer->times);
    print(DIM, "%-*s  %s%s%s", CLASS_WIDTH, "class", entry->symbol ? entry->symbol : "",
          entry->symbol ? " in " : "", file_name_of(entry->module));
    newline();
}

static void print_function(struct printer *printer, const struct listing *listing,
                           const struct listed_function *function, bool full) {
    g_autoptr(GArray) lines = assembly_lines(listing, function);
    const struct assembly_line *all = (const void *)lines->data;
    size_t wanted = 0;
    for (guint i = 0; i < lines->len; i++)
        wanted += all[i].is_wanted;
    print_head(printer, function);
    printer->place = NULL;
    bool in_cold_part = false;
    for (guint i = 0; i < lines->len; i++) {
        if (!full && !is_shown(&all[i], wanted > SHORT_FUNCTION)) {
            printer->folded++;
            continue;
        }
        if (all[i].is_cold && !in_cold_part) {
            print_fold(printer);
            print_margin(printer, NULL, NULL);
            print(BOLD, "the cold part, which the compiler expects to run seldom");
            newline();
            in_cold_part = true;
            printer->place = NULL;
        }
        print_line(printer, &all[i]);
    }
    print_fold(printer);
    g_autofree char *warning = assembly_warning(function, lines, printer->query);
    if (warning) {
        print(WARNING, "%s", warning);
        newline();
    }
}

static void print_listing(const struct listing *listing, const struct query *query, bool full) {
    const struct profile *profile = listing->profile;
    g_autoptr(GHashTable) sources =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_strfreev);
    struct printer printer = {profile, query, columns_for(profile, profile->metric),
                              columns_for(profile, METRIC_CPU), sources};
    size_t shown = query_rows_shown(query, listing->functions->len, USUAL_FUNCTIONS);
    text_print_part(profile, query->show.keys);
    for (size_t i = 0; i < shown; i++) {
        if (i > 0)
            newline();
        print_function(&printer, listing, listing->functions->pdata[i], full);
    }
    if (shown < listing->functions->len) {
        print(DIM, "and %zu more (--limit 0 shows all)", listing->functions->len - shown);
        newline();
    }
    for (guint i = 0; i < listing->problems->len; i++) {
        print(WARNING, "Other code of this function is left out. %s",
              (const char *)listing->problems->pdata[i]);
        newline();
    }
}

void view_assembly_text(const struct profile *profile, const struct query *query,
                        const struct listing *listings, size_t count, bool full) {
    summary_print_caveats(profile);
    for (size_t i = 0; i < count; i++)
        print_listing(&listings[i], query, full);
}
