#include "views/ir.h"

#include <unistd.h>

#include "analyses/definitions.h"
#include "analyses/qualified.h"
#include "base/patterns.h"
#include "cli/command.h"
#include "cli/ir_assembly.h"
#include "cli/ir_typed.h"
#include "frames/names.h"
#include "loading/ir_input.h"
#include "trace/family.h"
#include "views/advice.h"

static char **ir_paths;
static gboolean typed, full, assembly;

static const GOptionEntry options[] = {
    IR_OPTION(&ir_paths),
    {"asm", 0, 0, G_OPTION_ARG_NONE, &assembly, "Show machine code, which needs no IR"},
    {"typed", 0, 0, G_OPTION_ARG_NONE, &typed, "Show Julia's typed code, as @code_typed does"},
    {"full", 0, 0, G_OPTION_ARG_NONE, &full, "Print every instruction"},
    {0},
};

static bool is_trace(const char *path) {
    g_autoptr(GPtrArray) inside =
        g_file_test(path, G_FILE_TEST_IS_DIR) ? family_in_folder(path) : NULL;
    return family_recognize(path) || (inside && inside->len) || g_str_has_suffix(path, ".trace");
}

/* Sorts the words into traces and IR files, and returns the function's name or NULL. A function may
 * be named like a file beside it, so the last word is a file only if it ends as an IR file does. */
static char *sort_arguments(char **words, bool ends_in_function, GPtrArray *traces,
                            GPtrArray *files) {
    for (char **word = words; *word; word++) {
        if (ends_in_function && word != words && !word[1])
            return *word;
        /* The operators - and .. would mean standard input and a folder, so they are quoted as in
         * Julia. */
        if (!word[1] && patterns_match(":-|:..", *word))
            return *word + 1;
        if (is_trace(*word))
            g_ptr_array_add(traces, *word);
        else if (word == words || word[1] || patterns_match("*.ll|*.bc|-", *word))
            g_ptr_array_add(files, *word);
        else
            return *word;
    }
    return NULL;
}

static bool check_for_ir(const struct ir *ir, const struct profile *profile,
                         const struct mapping *mapping, const char *wanted, GError **error) {
    bool has_ir = !wanted && ir->functions->len;
    for (guint i = 0; i < mapping->functions->len; i++)
        has_ir |= ((struct mapped_function *)mapping->functions->pdata[i])->ir != NULL;
    return has_ir || !profile ||
           FAIL(error, "there is no IR for %s. %s", wanted ? wanted : "this trace",
                advice_for_missing_ir(profile, wanted));
}

/* The sort is stable: a function's own code comes before the hosts that it was inlined into. */
static int compare_by_inlining(gconstpointer a, gconstpointer b) {
    return ((*(const struct mapped_function *const *)a)->inlined != NULL) -
           ((*(const struct mapped_function *const *)b)->inlined != NULL);
}

/* With no trace, only the IR can tell whether a dotted name is that of a Julia function. */
static const char *name_in_ir(const struct ir *ir, const char *wanted) {
    const char *bare = wanted ? qualified_bare_name(wanted) : NULL;
    for (guint i = 0; bare && i < ir->functions->len; i++) {
        const char *symbol = ((const struct ir_function *)ir->functions->pdata[i])->symbol;
        if (patterns_match("julia_*|japi*", symbol) && strcmp(symbol, wanted) != 0 &&
            name_matches(runtimes_function_of(symbol), bare))
            return bare;
    }
    return wanted;
}

static bool show(struct ir *ir, const struct profile *profile, const struct query *query,
                 const char *wanted, GError **error) {
    g_autoptr(GPtrArray) parts =
        profile ? profile_split(profile, query->show.keys, profile->metric) : NULL;
    guint count = parts ? parts->len : 1, mapped = 0;
    g_autofree struct mapping *mappings = g_new(struct mapping, count);
    g_autofree struct ir_view *views = g_new(struct ir_view, count);
    bool fine = true;
    for (; fine && mapped < count; mapped++) {
        views[mapped] =
            (struct ir_view){&mappings[mapped], parts ? parts->pdata[mapped] : NULL, query, full};
        fine = mapping_init(&mappings[mapped], ir, views[mapped].profile, wanted, error) &&
               (mapped || check_for_ir(ir, profile, mappings, wanted, error));
        g_ptr_array_sort(mappings[mapped].functions, compare_by_inlining);
    }
    if (fine)
        (query->show.json ? view_ir_json : view_ir_text)(profile, views, count);
    while (mapped)
        mapping_deinit(&mappings[--mapped]);
    return fine;
}

static bool has_typed_code(const struct ir *ir) {
    for (guint i = 0; i < ir->modules->len; i++)
        if (((const struct ir_module *)ir->modules->pdata[i])->is_typed_code)
            return true;
    return false;
}

static bool show_files(struct ir *ir, const struct query *query, const char *wanted,
                       GError **error) {
    return typed || has_typed_code(ir) ? ir_show_pasted_typed(ir, query, wanted, full, error)
                                       : show(ir, NULL, query, name_in_ir(ir, wanted), error);
}

static bool show_traces(struct ir *ir, char **traces, const struct query *query, char *wanted,
                        GError **error) {
    if (typed && ir->modules->len)
        return FAIL(error, "--typed takes a trace's typed code from the trace. Leave out the IR.");
    struct profile *profile = command_load_calls(traces, query, error);
    bool fine = profile && (!wanted || definitions_choose(profile, query, wanted, error)) &&
                (typed ? ir_show_typed(profile, query, wanted, full, error)
                       : ir_input_add_profile(ir, profile, !ir->modules->len, error) &&
                             show(ir, profile, query, wanted, error));
    g_clear_pointer(&profile, profile_free);
    return fine;
}

static int run(struct invocation *invocation, GError **error) {
    if (assembly && (ir_paths || typed)) {
        g_set_error(error, ALLOCTRACE_ERROR, 0, "--asm reads no %s. Leave out --asm or %s.",
                    typed ? "typed code" : "IR", typed ? "--typed" : "--ir");
        return EXIT_ERROR;
    }
    if (assembly)
        return ir_run_assembly(invocation, full, error);
    g_autoptr(GPtrArray) traces = g_ptr_array_new();
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    char *wanted =
        sort_arguments(invocation->arguments, invocation->query.show.is_inline, traces, files);
    for (char **path = ir_paths; path && *path; path++)
        g_ptr_array_add(files, *path);
    if (!traces->len && !files->len && isatty(STDIN_FILENO)) {
        g_set_error(error, ALLOCTRACE_ERROR, 0,
                    "name a trace or an IR file; or give - and paste IR, ending with Ctrl-D.");
        return EXIT_ERROR;
    }
    if (!traces->len && !files->len)
        g_ptr_array_add(files, "-");
    struct ir *ir = ir_new();
    ir->takes_typed_code = !traces->len;
    bool has_traces = traces->len, fine = true;
    for (guint i = 0; fine && i < files->len; i++)
        fine = ir_input_add_path(ir, files->pdata[i], error);
    g_ptr_array_add(traces, NULL);
    fine = fine &&
           (has_traces ? show_traces(ir, (char **)traces->pdata, &invocation->query, wanted, error)
                       : show_files(ir, &invocation->query, wanted, error));
    ir_free(ir);
    return fine ? 0 : EXIT_ERROR;
}

const struct command ir_command = {
    .name = "ir",
    .arguments = "TRACE|FILE.ll|- [FUNC]",
    .summary = "Show a function's LLVM IR, with what each instruction allocates.",
    .examples = "  alloctrace ir demo.trace sum_of_diff_1\n"
                "  alloctrace ir demo.trace sum_of_diff_1 --typed\n"
                "  alloctrace ir app.trace render_frame --ir render.ll\n"
                "  alloctrace ir app.trace render_frame --asm\n"
                "  alloctrace ir render.ll render_frame\n"
                "  julia -e 'using InteractiveUtils; @code_llvm diff([1.0])' | alloctrace ir -\n",
    .queries = true,
    .options = options,
    .run = run,
};
