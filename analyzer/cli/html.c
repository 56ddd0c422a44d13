#include "cli/command.h"
#include "cli/output.h"
#include "loading/ir_input.h"
#include "page/page.h"
#include "views/terminal.h"

static char *output_path, **ir_paths;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path,
     "Write the page here, and not to TRACE.html", "FILE"},
    IR_OPTION(&ir_paths),
    {0},
};

static int run(struct invocation *invocation, GError **error) {
    struct query *query = &invocation->query;
    query->show.keys = BY_JOB;
    struct load_options needs = {.follows_calls = true, .keeps_both = true, .keeps_cells = true};
    struct holders holders;
    holders_init(&holders, &needs);
    g_autofree char *whole = g_canonicalize_filename(invocation->arguments[0], NULL);
    g_autofree char *path = output_path ? g_strdup(output_path) : g_strconcat(whole, ".html", NULL);
    struct profile *profile =
        profile_load(invocation->arguments, query, needs, terminal_progress, error);
    struct ir *ir = ir_new();
    struct output output;
    bool written = profile && ir_input_add_all(ir, profile, ir_paths, error) &&
                   output_init(&output, path, error) &&
                   output_deinit(&output, page_write(profile, query, ir, &holders, error), error);
    if (written && !output_path) {
        print(PLAIN, "Open %s in a browser.", path);
        newline();
    }
    ir_free(ir);
    holders_deinit(&holders);
    g_clear_pointer(&profile, profile_free);
    return written ? 0 : EXIT_ERROR;
}

const struct command html_command = {
    .name = "html",
    .arguments = "TRACE...",
    .summary = "Write one page with a flame graph, the heap over time, source and IR.",
    .examples = "  alloctrace html app.trace -o app.html\n",
    .fewest_arguments = 1,
    .queries = true,
    .options = options,
    .run = run,
};
