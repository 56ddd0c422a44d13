#include "analyses/compilation.h"
#include "views/json.h"
#include "views/summary.h"
#include "views/text.h"
#include "views/views.h"

enum { USUAL_ROWS = 10, PASSES_SHOWN = 2, WIDEST_NAME = 44 };

static const enum stage order[] = {STAGE_FRONTEND, STAGE_INFERENCE, STAGE_LOWERING, STAGE_OPT,
                                   STAGE_CODEGEN,  STAGE_LINK,      STAGE_OTHER};

#define NO_FUNCTION "[no one function]"

static void put_cost(struct json *json, const char *name, const struct counts *counts) {
    json_text(json, "name", name);
    json_seconds(json, "seconds", counts->nanoseconds);
    json_amount(json, "allocations", true, counts->allocations);
    json_amount(json, "bytes", true, counts->bytes);
}

static void put_passes(struct json *json, const GArray *passes, size_t count) {
    json_array(json, "passes");
    for (size_t i = 0; i < count; i++) {
        const struct pass_cost *pass = &g_array_index(passes, struct pass_cost, i);
        json_object(json, NULL);
        put_cost(json, pass->name, &pass->counts);
        json_text(json, "phase", stage_name(pass->stage));
        json_bool(json, "is_pass", pass->is_pass);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_compilation(struct json *json, const struct query *query,
                            const struct compilation *compilation) {
    json_seconds(json, "seconds", compilation->whole.nanoseconds);
    json_seconds(json, "running_seconds", compilation->running.nanoseconds);
    json_seconds(json, "startup_seconds", compilation->startup.nanoseconds);
    json_seconds(json, "llvm_seconds", compilation->llvm.nanoseconds);
    json_bool(json, "pass_names_hidden", compilation->hides_passes);
    json_array(json, "phases");
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        json_object(json, NULL);
        put_cost(json, stage_name(order[i]), &compilation->stages[order[i]]);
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
        put_cost(json, function->name ? function->name : NO_FUNCTION, &function->own);
        json_seconds(json, "callee_seconds",
                     function->with_callees.nanoseconds - function->own.nanoseconds);
        json_amount(json, "callee_allocations", true,
                    function->with_callees.allocations - function->own.allocations);
        json_amount(json, "callee_bytes", true, function->with_callees.bytes - function->own.bytes);
        json_number(json, "compiled", function->times_compiled);
        json_number_if(json, "instructions", function->times_compiled, function->instructions);
        put_passes(json, function->passes, function->passes->len);
        json_end_object(json);
    }
    json_end_array(json);
}

struct printer {
    const struct profile *profile;
    const struct query *query;
    const struct compilation *compilation;
};

static void print_cells(const struct printer *printer, enum style style, const char *time,
                        const char *share, const char *count, const char *bytes) {
    if (printer->profile->has_cpu_samples)
        print(style, "  %9s  %6s", time, share);
    if (!printer->profile->only_cpu_samples)
        print(style, "  %11s  %10s", count, bytes);
    print(PLAIN, "  ");
}

static void print_titles(const struct printer *printer, const char *rest) {
    newline();
    print_cells(printer, DIM, "time", "share", "allocations", "bytes");
    print(DIM, "%s", rest);
    newline();
}

static void print_cost(const struct printer *printer, const struct counts *counts) {
    print_cells(
        printer, PLAIN, format_time((double)counts->nanoseconds).text,
        format_share((double)counts->nanoseconds, (double)printer->compilation->whole.nanoseconds)
            .text,
        format_amount(counts->allocations).text, format_size(counts->bytes).text);
}

static void print_rest(const struct printer *printer, const struct counts *rest, size_t count) {
    if (!count)
        return;
    print_cost(printer, rest);
    print(DIM, "in %s more (--limit 0 shows all)", format_count(count).text);
    newline();
}

static void print_headline(const struct printer *printer) {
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

static void print_passes(const struct printer *printer) {
    const GArray *passes = printer->compilation->passes;
    size_t shown = query_rows_shown(printer->query, passes->len, USUAL_ROWS);
    struct counts rest = {0};
    if (passes->len)
        print_titles(printer, "LLVM's pass, or [activity]");
    for (size_t i = 0; i < passes->len; i++) {
        const struct pass_cost *pass = &g_array_index(passes, struct pass_cost, i);
        if (i >= shown) {
            counts_add(&rest, &pass->counts);
            continue;
        }
        print_cost(printer, &pass->counts);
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

static void print_function(const struct printer *printer, const struct function_cost *function) {
    g_autofree char *name =
        text_abbreviate(function->name ? function->name : NO_FUNCTION, WIDEST_NAME);
    struct counts callees = {
        .nanoseconds = function->with_callees.nanoseconds - function->own.nanoseconds,
        .allocations = function->with_callees.allocations - function->own.allocations};
    print_cost(printer, &function->own);
    print(PLAIN, "%11s  %8s  %12s  ",
          printer->profile->has_cpu_samples ? format_time(callees.nanoseconds).text
                                            : format_amount(callees.allocations).text,
          function->times_compiled ? format_count(function->times_compiled).text : "-",
          function->times_compiled ? format_count(function->instructions).text : "-");
    print(PLACE, "%s", name);
    for (guint i = 0; i < MIN(function->passes->len, PASSES_SHOWN); i++)
        print(DIM, "%s%s", i ? ", " : "  ",
              g_array_index(function->passes, struct pass_cost, i).name);
    newline();
}

static void print_compilation(const struct printer *printer) {
    const struct compilation *compilation = printer->compilation;
    if (!counts_any(&compilation->whole)) {
        print(PLAIN, "Nothing was compiled by Julia, Numba, TVM or LLVM.");
        newline();
        return;
    }
    print_titles(printer, "phase");
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        print_cost(printer, &compilation->stages[order[i]]);
        print(PLACE, "%s", stage_name(order[i]));
        newline();
    }
    print_passes(printer);
    print_titles(printer, " in callees  compiled  instructions  function, and its greatest passes");
    size_t shown = query_rows_shown(printer->query, compilation->functions->len, USUAL_ROWS);
    struct counts rest = {0};
    for (size_t i = 0; i < compilation->functions->len; i++) {
        const struct function_cost *function =
            &g_array_index(compilation->functions, struct function_cost, i);
        if (i < shown)
            print_function(printer, function);
        else
            counts_add(&rest, &function->own);
    }
    print_rest(printer, &rest, compilation->functions->len - shown);
}

void compile_time_put(struct json *json, const struct profile *profile, const struct ir *ir) {
    enum { MOST_ROWS = 200 };
    struct compilation compilation;
    compilation_init(&compilation, profile, ir,
                     profile->has_cpu_samples ? METRIC_CPU : METRIC_ALLOCATIONS);
    put_compilation(json, &(struct query){.show.limit = MOST_ROWS}, &compilation);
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
        struct printer printer = {part, query, &compilation};
        if (json && i) {
            json_object(json, NULL);
            json_part(json, part, query->show.keys);
        }
        if (json) {
            put_compilation(json, query, &compilation);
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
