#include <sys/stat.h>

#include "cli/command.h"
#include "holders/holders.h"
#include "loading/ir_input.h"
#include "profile/gaps.h"
#include "profile/source_text.h"
#include "views/summary.h"
#include "views/text.h"

static char *output, **ir_paths;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
     "Write the bundle here, and not to TRACE.pack", "FILE"},
    IR_OPTION(&ir_paths),

    {0},
};

static bool check_trace(const char *path, const char *bundle, GError **error) {
    struct stat from, to;
    if (stat(path, &from) == 0 && stat(bundle, &to) == 0 && from.st_dev == to.st_dev &&
        from.st_ino == to.st_ino)
        return FAIL(error, "%s is one of the traces. Name another file with -o.", bundle);
    if (bundle_recognize(path))
        return FAIL(error, "%s is a bundle already. Name the traces themselves.", path);
    struct trace *trace = trace_open(path, error);
    bool is_finished =
        trace &&
        (!trace->running ||
         FAIL(
             error,
             "%s is still being written. Wait for its program to end, or pause it and pack a copy.",
             path));
    g_clear_pointer(&trace, trace_close);
    return is_finished;
}

static bool pack_ir(const struct profile *profile, GByteArray *records, GError **error) {
    struct ir *ir = ir_new();
    bool fine = ir_paths || ir_input_add_binaries(ir, profile, error);
    for (char **path = ir_paths; fine && path && *path; path++)
        fine = ir_input_add_path(ir, *path, error);
    for (guint i = 0; i < ir->modules->len; i++) {
        const struct ir_module *module = ir->modules->pdata[i];
        g_autoptr(GByteArray) fields = g_byte_array_new();
        bytes_put_text(fields, module->name);
        bytes_put_text(fields, module->text);
        bundle_add_record(records, BUNDLE_IR, fields);
    }
    ir_free(ir);
    return fine;
}

static bool pack(const struct profile *profile, const struct query *query, const char *path,
                 GError **error) {
    g_autoptr(GPtrArray) traces = g_ptr_array_new();
    g_autofree const char **named = g_new0(const char *, profile->processes->len + 1);
    for (guint i = 0, count = 0; i < profile->processes->len; i++) {
        const struct process *process = profile->processes->pdata[i];
        g_ptr_array_add(traces, (gpointer)process->trace);
        if (process->is_named)
            named[count++] = process->trace;
        if (!check_trace(traces->pdata[i], path, error))
            return false;
    }
    /* A bundle has no way to record that a trace was left out of it. */
    for (guint i = 0; i < profile->gaps->len; i++) {
        const struct gap *gap = profile->gaps->pdata[i];
        if (!gap->process && (gap->kind == GAP_FILE || gap->kind == GAP_PROCESS))
            return FAIL(error, "the bundle would not be whole. %s", gap->text);
    }
    g_autoptr(GByteArray) records = g_byte_array_new();
    symbolizer_pack(profile->symbolizer, records);
    variables_pack(profile->symbolizer, records);
    sources_pack(profile, query, records);
    struct stat status = {0};
    if (!pack_ir(profile, records, error) ||
        !bundle_write(path, records, traces, (char *const *)named, error))
        return false;
    stat(path, &status);
    summary_print_caveats(profile);
    print(PLAIN, "%s holds %u process%s, with symbols, IR and whole source files: %s.", path,
          traces->len, traces->len == 1 ? "" : "es", format_bytes((uint64_t)status.st_size).text);
    newline();
    return true;
}

static int run(struct invocation *invocation, GError **error) {
    /* This query reaches every frame that any later query of the bundle can. */
    struct query query = {
        .filter = {.heaps = (char *[]){"all", NULL}, .phases = ALL_PHASES, .children = true},
        .show = {.all_frames = true},
        .places = invocation->query.places};
    struct load_options needs = {.keeps_both = true};
    /* Finding the holders looks up the variables that the bundle must name. */
    struct holders holders;
    holders_init(&holders, &needs);
    g_autofree char *first = g_strdup(invocation->arguments[0]);
    if (g_str_has_suffix(first, "/"))
        first[strlen(first) - 1] = '\0';
    g_autofree char *path = output ? g_strdup(output) : g_strconcat(first, ".pack", NULL);
    struct profile *profile = command_load(invocation->arguments, &query, needs, error);
    bool packed = profile && pack(profile, &query, path, error);
    holders_deinit(&holders);
    g_clear_pointer(&profile, profile_free);
    return packed ? 0 : EXIT_ERROR;
}

const struct command pack_command = {
    .name = "pack",
    .arguments = "TRACE...",
    .summary = "Make one file that reads the same on a machine with no binaries or sources.",
    .examples = "  alloctrace pack app.trace -o app.pack\n"
                "  alloctrace report app.pack\n",
    .fewest_arguments = 1,
    .finds_files = true,
    .options = options,
    .run = run,
};
