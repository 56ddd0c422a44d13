#include "views/compile_costs.h"
#include "views/summary.h"
#include "views/text.h"
#include "views/views.h"

enum { USUAL_ROWS = 10, PASSES_SHOWN = 2, WIDEST_NAME = 44 };

static const enum stage order[] = {STAGE_FRONTEND, STAGE_INFERENCE, STAGE_LOWERING, STAGE_OPT,
                                   STAGE_CODEGEN,  STAGE_LINK,      STAGE_OTHER};

#define NO_FUNCTION "[no one function]"

static void put_passes(struct json *json, const GArray *passes, size_t count) {
    json_array(json, "passes");
    for (size_t i = 0; i < count; i++) {
        const struct pass_cost *pass = &g_array_index(passes, struct pass_cost, i);
        json_object(json, NULL);
        costs_put(json, pass->name, &pass->counts);
        json_text(json, "phase", stage_name(pass->stage));
        json_bool(json, "is_pass", pass->is_pass);
        json_end_object(json);
    }
    json_end_array(json);
}

/* Signatures and callers are many, and are written only with `is_whole`. */
static void put_compilation(struct json *json, const struct query *query,
                            const struct compilation *compilation, bool is_whole) {
    json_seconds(json, "seconds", compilation->whole.nanoseconds);
    json_seconds(json, "running_seconds", compilation->running.nanoseconds);
    json_seconds(json, "startup_seconds", compilation->startup.nanoseconds);
    json_seconds(json, "llvm_seconds", compilation->llvm.nanoseconds);
    json_bool(json, "pass_names_hidden", compilation->hides_passes);
    json_array(json, "phases");
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        json_object(json, NULL);
        costs_put(json, stage_name(order[i]), &compilation->stages[order[i]]);
        json_end_object(json);
    }
    json_end_array(json);
    put_passes(json, compilation->passes,
               query_rows_shown(query, compilation->passes->len, USUAL_ROWS));
    json_array(json, "functions");
    for (size_t i = 0; i < query_rows_shown(query, compilation->functions->len, USUAL_ROWS); i++) {
        const struct function_cost *function =
            &g_array_index(compilation->functions, struct function_cost, i);
        json_object(json, NULL);
        costs_put_with_callees(json, function->name ? function->name : NO_FUNCTION, &function->own,
                               &function->with_callees);
        json_number(json, "specializations", function->specializations->len);
        if (is_whole)
            costs_put_signatures(json, function);
        json_number(json, "compiled", function->times_compiled);
        json_number_if(json, "instructions", function->times_compiled, function->instructions);
        put_passes(json, function->passes, function->passes->len);
        json_end_object(json);
    }
    json_end_array(json);
    costs_put_constants(json, compilation);
    if (is_whole)
        costs_put_callers(json, compilation);
}

static void print_rest(const struct cost_printer *printer, const struct counts *rest,
                       size_t count) {
    if (!count)
        return;
    costs_print(printer, rest);
    print(DIM, "in %s more (--limit 0 shows all)", format_count(count).text);
    newline();
}

static void print_headline(const struct cost_printer *printer) {
    const struct compilation *all = printer->compilation;
    uint64_t whole = all->whole.nanoseconds + all->running.nanoseconds,
             inference = all->stages[STAGE_INFERENCE].nanoseconds;
    if (printer->profile->has_cpu_samples) {
        print(BOLD, "inference %s    LLVM %s    other compiling %s    running %s",
              format_share(inference, whole).text, format_share(all->llvm.nanoseconds, whole).text,
              format_share(all->whole.nanoseconds - all->llvm.nanoseconds - inference, whole).text,
              format_share(all->running.nanoseconds, whole).text);
        newline();
        print(PLAIN, "compiling took %s of %s of CPU time; running includes %s of start-up",
              format_time(all->whole.nanoseconds).text, format_time(whole).text,
              format_time(all->startup.nanoseconds).text);
        newline();
        summary_print_tracer_time(printer->profile);
    } else {
        print(BOLD, "compiling made %s allocation%s, %s",
              format_amount(all->whole.allocations).text, plural_amount(all->whole.allocations),
              format_size(all->whole.bytes).text);
        newline();
        print(PLAIN, "For its time, record with --cpu or --cpu-only.");
        newline();
    }
}

static void print_passes(const struct cost_printer *printer) {
    const GArray *passes = printer->compilation->passes;
    size_t shown = query_rows_shown(printer->query, passes->len, USUAL_ROWS);
    struct counts rest = {0};
    if (passes->len)
        costs_print_titles(printer, "LLVM's pass, or [activity]");
    for (size_t i = 0; i < passes->len; i++) {
        const struct pass_cost *pass = &g_array_index(passes, struct pass_cost, i);
        if (i >= shown) {
            counts_add(&rest, &pass->counts);
            continue;
        }
        costs_print(printer, &pass->counts);
        print(PLACE, "%s", pass->name);
        print(DIM, "  %s", stage_name(pass->stage));
        newline();
    }
    print_rest(printer, &rest, passes->len - shown);
    if (printer->compilation->hides_passes) {
        print(WARNING, "This LLVM is stripped, which hides its passes' names, so only its coarser "
                       "activities are shown.");
        newline();
    }
}

static void print_function(const struct cost_printer *printer,
                           const struct function_cost *function) {
    g_autofree char *name =
        text_abbreviate(function->name ? function->name : NO_FUNCTION, WIDEST_NAME);
    struct counts callees = {
        .nanoseconds = function->with_callees.nanoseconds - function->own.nanoseconds,
        .allocations = function->with_callees.allocations - function->own.allocations};
    costs_print(printer, &function->own);
    guint count = function->specializations->len;
    print(PLAIN, "%11s  %10s  %8s  %12s  ", costs_format(printer, &callees).text,
          count ? format_count(count).text : "-",
          function->times_compiled ? format_count(function->times_compiled).text : "-",
          function->times_compiled ? format_count(function->instructions).text : "-");
    print(PLACE, "%s", name);
    for (guint i = 0; i < MIN(function->passes->len, PASSES_SHOWN); i++)
        print(DIM, "%s%s", i ? ", " : "  ",
              g_array_index(function->passes, struct pass_cost, i).name);
    newline();
}

static void print_functions(const struct cost_printer *printer, const GPtrArray *functions) {
    costs_print_titles(
        printer,
        " in callees  signatures  compiled  instructions  function, and its greatest passes");
    size_t shown = query_rows_shown(printer->query, functions->len, USUAL_ROWS);
    struct counts rest = {0};
    for (size_t i = 0; i < functions->len; i++) {
        const struct function_cost *function = functions->pdata[i];
        if (i < shown)
            print_function(printer, function);
        else
            counts_add(&rest, &function->own);
    }
    print_rest(printer, &rest, functions->len - shown);
}

static void print_compilation(const struct cost_printer *printer) {
    const struct compilation *compilation = printer->compilation;
    if (!counts_any(&compilation->whole)) {
        print(PLAIN, "Nothing was compiled by Julia, Numba, TVM or LLVM.");
        newline();
        return;
    }
    costs_print_titles(printer, "phase");
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        costs_print(printer, &compilation->stages[order[i]]);
        print(PLACE, "%s", stage_name(order[i]));
        newline();
    }
    print_passes(printer);
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    for (guint i = 0; i < compilation->functions->len; i++)
        g_ptr_array_add(functions, &g_array_index(compilation->functions, struct function_cost, i));
    sort_pointers_by_counts(functions, offsetof(struct function_cost, own), compilation->metric);
    print_functions(printer, functions);
    costs_print_callers(printer);
    costs_print_signatures(printer, functions);
    costs_print_constants(printer);
}

void compile_time_put(struct json *json, const struct profile *profile, const struct ir *ir) {
    enum { MOST_ROWS = 200 };
    struct compilation compilation;
    compilation_init(&compilation, profile, ir,
                     profile->has_cpu_samples ? METRIC_CPU : METRIC_ALLOCATIONS);
    put_compilation(json, &(struct query){.show.limit = MOST_ROWS}, &compilation, false);
    compilation_deinit(&compilation);
}

void view_compile_time(const struct profile *profile, const struct query *query,
                       const struct ir *ir) {
    enum metric metric = query->show.has_metric     ? profile->metric
                         : profile->has_cpu_samples ? METRIC_CPU
                                                    : METRIC_ALLOCATIONS;
    g_autoptr(GPtrArray) parts = profile_split(profile, query->show.keys, metric);
    bool is_split = ((const struct profile *)parts->pdata[0])->part;
    struct json *json = query->show.json ? json_begin(profile) : NULL;
    for (guint i = 0; i < 1 + (is_split ? parts->len : 0); i++) {
        const struct profile *part = i ? parts->pdata[i - 1] : profile;
        struct compilation compilation;
        compilation_init(&compilation, part, ir, metric);
        struct cost_printer printer = {part, query, &compilation};
        if (json && i) {
            json_object(json, NULL);
            json_part(json, part, query->show.keys);
        }
        if (json) {
            put_compilation(json, query, &compilation, true);
            i ? json_end_object(json) : json_array(json, "parts");
        } else {
            text_print_part(part, query->show.keys);
            print_headline(&printer);
            if (i == 0)
                summary_print_caveats(profile);
            if (i > 0 || !is_split)
                print_compilation(&printer);
        }
        compilation_deinit(&compilation);
    }
    if (json) {
        json_end_array(json);
        json_end(json);
    }
}
