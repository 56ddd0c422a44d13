#include "views/compile_costs.h"

#include "base/files.h"
#include "views/text.h"

enum { USUAL_CALLERS = 15, USUAL_FUNCTIONS = 5, USUAL_SIGNATURES = 3, MANY_SPECIALIZATIONS = 8 };

#define CONSTANT_REMEDY                                                                            \
    "Pass the arrays as arguments. Numba copies a global array into the code of each "             \
    "specialization that reads it, and again into that of its callers."

static void print_cells(const struct cost_printer *printer, enum style style, const char *time,
                        const char *share, const char *count, const char *bytes) {
    if (printer->profile->has_cpu_samples)
        print(style, "  %9s  %6s", time, share);
    if (!printer->profile->only_cpu_samples)
        print(style, "  %11s  %10s", count, bytes);
    print(PLAIN, "  ");
}

void costs_print_titles(const struct cost_printer *printer, const char *rest) {
    newline();
    print_cells(printer, DIM, "time", "share", "allocations", "bytes");
    print(DIM, "%s", rest);
    newline();
}

void costs_print(const struct cost_printer *printer, const struct counts *counts) {
    print_cells(
        printer, PLAIN, format_time((double)counts->nanoseconds).text,
        format_share((double)counts->nanoseconds, (double)printer->compilation->whole.nanoseconds)
            .text,
        format_amount(counts->allocations).text, format_size(counts->bytes).text);
}

struct formatted costs_format(const struct cost_printer *printer, const struct counts *counts) {
    return printer->profile->has_cpu_samples ? format_time((double)counts->nanoseconds)
                                             : format_amount(counts->allocations);
}

static void print_signature(const char *signature, size_t used) {
    enum { NARROWEST = 40, WIDEST = 110 };
    size_t room = terminal_width() - MIN(terminal_width(), used);
    g_autofree char *shorter = text_abbreviate(signature, CLAMP(room, NARROWEST, WIDEST));
    print(PLACE, "%s", shorter);
}

/* ---- Callers ---- */

/* Counts the node's specializations that are known to have been compiled, and returns one. */
static const struct specialization *count_compiled(const struct caller *caller, size_t *count) {
    const struct specialization *any = NULL;
    GHashTableIter each;
    gpointer found;
    *count = 0;
    g_hash_table_iter_init(&each, caller->specializations);
    while (g_hash_table_iter_next(&each, &found, NULL)) {
        if (((const struct specialization *)found)->signature) {
            any = found;
            ++*count;
        }
    }
    return any;
}

struct caller_row {
    const struct caller *caller;
    guint depth;
};

/* Lists the nodes that cost more than `least`, each before its callees. */
static GArray *list_callers(const struct compilation *compilation, double least) {
    GArray *rows = g_array_new(false, false, sizeof(struct caller_row));
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct caller_row));
    g_array_append_vals(pending, &(struct caller_row){compilation->specializations.root}, 1);
    while (pending->len) {
        struct caller_row row = g_array_index(pending, struct caller_row, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        if (row.depth)
            g_array_append_val(rows, row);
        for (guint i = row.caller->callees->len; i-- > 0;) {
            struct caller_row callee = {row.caller->callees->pdata[i], row.depth + 1};
            if (counts_get(&callee.caller->with_callees, compilation->metric) > least)
                g_array_append_val(pending, callee);
        }
    }
    return rows;
}

/* True for a node that has nearly all its cost in one callee, and so tells little. */
static bool only_passes_on(const struct caller *caller, enum metric metric) {
    const struct caller *greatest = caller->callees->len ? caller->callees->pdata[0] : NULL;
    return greatest && counts_get(&greatest->with_callees, metric) >
                           0.9 * counts_get(&caller->with_callees, metric);
}

/* A node below one that only passes on is printed only if it ends that chain. */
static bool is_inside_chain(const struct caller *caller, enum metric metric) {
    return caller->outer->name && only_passes_on(caller->outer, metric) &&
           caller->outer->callees->pdata[0] == caller && only_passes_on(caller, metric);
}

/* Returns a cost such that about `count` rows to print cost more. */
static double least_shown(const struct compilation *compilation, size_t count) {
    g_autoptr(GPtrArray) callers = g_ptr_array_new();
    for (guint i = 1; i < compilation->specializations.callers->len; i++)
        if (!is_inside_chain(compilation->specializations.callers->pdata[i], compilation->metric))
            g_ptr_array_add(callers, compilation->specializations.callers->pdata[i]);
    sort_pointers_by_counts(callers, offsetof(struct caller, with_callees), compilation->metric);
    const struct caller *next = count < callers->len ? callers->pdata[count] : NULL;
    return next ? counts_get(&next->with_callees, compilation->metric) : 0;
}

void costs_print_callers(const struct cost_printer *printer) {
    enum { CELLS = 34 };
    const struct compilation *compilation = printer->compilation;
    size_t limit = query_rows_shown(printer->query, SIZE_MAX, USUAL_CALLERS);
    g_autoptr(GArray) rows = list_callers(compilation, least_shown(compilation, limit));
    if (rows->len)
        costs_print_titles(printer, "        own  caller, with the callees compiled for it");
    for (guint i = 0; i < rows->len; i++) {
        const struct caller *caller = g_array_index(rows, struct caller_row, i).caller;
        bool folds = limit != SIZE_MAX;
        if (folds && is_inside_chain(caller, compilation->metric))
            continue;
        int indent = 0;
        for (const struct caller *outer = caller->outer; outer->name; outer = outer->outer)
            indent += folds && is_inside_chain(outer, compilation->metric) ? 0 : 2;
        bool follows_gap =
            folds && caller->outer->name && is_inside_chain(caller->outer, compilation->metric);
        size_t count;
        const struct specialization *any = count_compiled(caller, &count);
        costs_print(printer, &caller->with_callees);
        print(PLAIN, "%11s  %*s%s", costs_format(printer, &caller->own).text, indent, "",
              follows_gap ? "… " : "");
        print_signature(count == 1 ? any->signature : caller->name, CELLS + (size_t)indent);
        if (count > 1)
            print(DIM, "  %s specializations", format_count(count).text);
        newline();
    }
}

void costs_put(struct json *json, const char *name, const struct counts *counts) {
    json_text(json, "name", name);
    json_seconds(json, "seconds", counts->nanoseconds);
    json_amount(json, "allocations", true, counts->allocations);
    json_amount(json, "bytes", true, counts->bytes);
}

void costs_put_with_callees(struct json *json, const char *name, const struct counts *own,
                            const struct counts *with_callees) {
    costs_put(json, name, own);
    json_seconds(json, "callee_seconds", with_callees->nanoseconds - own->nanoseconds);
    json_amount(json, "callee_allocations", true, with_callees->allocations - own->allocations);
    json_amount(json, "callee_bytes", true, with_callees->bytes - own->bytes);
}

void costs_put_callers(struct json *json, const struct compilation *compilation) {
    g_autoptr(GArray) rows = list_callers(compilation, 0);
    json_array(json, "callers");
    for (guint i = 0; i < rows->len; i++) {
        const struct caller_row *row = &g_array_index(rows, struct caller_row, i);
        size_t count;
        count_compiled(row->caller, &count);
        json_object(json, NULL);
        costs_put_with_callees(json, row->caller->name, &row->caller->own,
                               &row->caller->with_callees);
        json_number(json, "depth", row->depth - 1);
        json_number(json, "specializations", count);
        json_end_object(json);
    }
    json_end_array(json);
}

/* ---- Signatures ---- */

static void print_signatures_of(const struct cost_printer *printer,
                                const struct function_cost *function) {
    enum { CELLS_AND_PLACE = 44 };
    const GPtrArray *all = function->specializations;
    size_t shown = printer->query->show.limit == 0 ? all->len : MIN(all->len, USUAL_SIGNATURES);
    costs_print(printer, &function->own);
    print(BOLD, "%s", function->name);
    print(PLAIN, " has %s specialization%s", format_count(all->len).text, plural(all->len));
    newline();
    for (size_t i = 0; i < shown; i++) {
        const struct specialization *specialization = all->pdata[i];
        costs_print(printer, &specialization->own);
        print(PLAIN, "  ");
        print_signature(specialization->signature, CELLS_AND_PLACE);
        print(DIM, "  %s%s", specialization->place ? file_name_of(specialization->place) : "",
              specialization->has_code ? "" : ", only inferred");
        newline();
    }
}

/* Advises on the costliest function that has machine code for many types from one definition. */
static void print_advice(const GPtrArray *functions, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const GPtrArray *all = ((const struct function_cost *)functions->pdata[i])->specializations;
        const struct specialization *greatest = all->pdata[0];
        size_t alike = 0;
        for (guint n = 0; n < all->len; n++) {
            const struct specialization *other = all->pdata[n];
            alike += other->has_code && other->place == greatest->place;
        }
        if (alike < MANY_SPECIALIZATIONS || !greatest->place)
            continue;
        print(WARNING, "%s (%s) was compiled for %zu lists of types. %s", greatest->name,
              file_name_of(greatest->place), alike,
              strstr(greatest->place, ".py:")
                  ? "Convert its arguments to fewer types before the call, or add cache=True."
                  : "Convert its arguments to fewer types before the call, or mark those that "
                    "need no speed with @nospecialize.");
        newline();
        return;
    }
}

void costs_print_signatures(const struct cost_printer *printer, const GPtrArray *functions) {
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (guint i = 0; i < functions->len; i++)
        if (((const struct function_cost *)functions->pdata[i])->specializations->len)
            g_ptr_array_add(known, functions->pdata[i]);
    size_t shown = query_rows_shown(printer->query, known->len, USUAL_FUNCTIONS);
    if (shown)
        costs_print_titles(printer, "function, and its costliest signatures");
    for (size_t i = 0; i < shown; i++)
        print_signatures_of(printer, known->pdata[i]);
    print_advice(known, shown);
}

static void put_place(struct json *json, const char *place) {
    const char *colon = place ? strrchr(place, ':') : NULL;
    g_autofree char *file = colon ? g_strndup(place, (size_t)(colon - place)) : NULL;
    json_text(json, "file", file);
    json_number_if(json, "line", colon, colon ? g_ascii_strtoull(colon + 1, NULL, 10) : 0);
}

void costs_put_signatures(struct json *json, const struct function_cost *function) {
    json_array(json, "signatures");
    for (guint i = 0; i < function->specializations->len; i++) {
        const struct specialization *specialization = function->specializations->pdata[i];
        json_object(json, NULL);
        costs_put(json, specialization->signature, &specialization->own);
        put_place(json, specialization->place);
        json_bool(json, "has_code", specialization->has_code);
        json_end_object(json);
    }
    json_end_array(json);
}

/* ---- Constants ---- */

static int compare_by_size(gconstpointer left, gconstpointer right) {
    const struct constant *a = left, *b = right;
    return (a->bytes * a->copies < b->bytes * b->copies) -
           (a->bytes * a->copies > b->bytes * b->copies);
}

static void print_constants_of(const struct cost_printer *printer,
                               const struct specialization *specialization) {
    enum { USUAL_CONSTANTS = 8 };
    g_autoptr(GArray) constants = g_array_copy(specialization->constants);
    g_array_sort(constants, compare_by_size);
    const struct constant *all = (const void *)constants->data;
    uint64_t bytes = 0;
    for (guint i = 0; i < constants->len; i++)
        bytes += all[i].bytes * all[i].copies;
    costs_print(printer, &specialization->own);
    print(PLACE, "%s",
          specialization->signature ? specialization->signature : specialization->name);
    print(PLAIN, " holds %s: ", format_bytes(bytes).text);
    size_t shown = query_rows_shown(printer->query, constants->len, USUAL_CONSTANTS);
    for (size_t i = 0; i < shown; i++) {
        print(BOLD, "%s%s", i ? ", " : "", all[i].name);
        print(PLAIN, " %s", format_bytes(all[i].bytes).text);
        if (all[i].copies > 1)
            print(PLAIN, " × %s", format_count(all[i].copies).text);
    }
    if (shown < constants->len)
        print(DIM, ", and %zu more", constants->len - shown);
    newline();
}

void costs_print_constants(const struct cost_printer *printer) {
    const GPtrArray *all = printer->compilation->specializations.all;
    g_autoptr(GPtrArray) holders = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++)
        if (((const struct specialization *)all->pdata[i])->constants)
            g_ptr_array_add(holders, all->pdata[i]);
    if (!holders->len)
        return;
    costs_print_titles(printer, "function, and the arrays that are frozen into its code");
    size_t shown = query_rows_shown(printer->query, holders->len, USUAL_FUNCTIONS);
    for (size_t i = 0; i < shown; i++)
        print_constants_of(printer, holders->pdata[i]);
    if (shown < holders->len) {
        print(DIM, "and %zu more (--limit 0 shows all)", holders->len - shown);
        newline();
    }
    print(WARNING, CONSTANT_REMEDY);
    newline();
}

void costs_put_constants(struct json *json, const struct compilation *compilation) {
    const GPtrArray *all = compilation->specializations.all;
    json_array(json, "constants");
    for (guint i = 0; i < all->len; i++) {
        const struct specialization *holder = all->pdata[i];
        for (guint n = 0; holder->constants && n < holder->constants->len; n++) {
            const struct constant *constant = &g_array_index(holder->constants, struct constant, n);
            json_object(json, NULL);
            json_text(json, "name", constant->name);
            json_number(json, "bytes", constant->bytes);
            json_number(json, "copies", constant->copies);
            json_text(json, "function", holder->name);
            json_text(json, "signature", holder->signature);
            put_place(json, holder->place);
            json_text(json, "remedy", CONSTANT_REMEDY);
            json_end_object(json);
        }
    }
    json_end_array(json);
}
