#include "cli/command.h"
#include "loading/ir_input.h"
#include "mapping/alignment.h"

static char *required_text, **ir_paths;

static const GOptionEntry options[] = {
    {"require", 0, 0, G_OPTION_ARG_FILENAME, &required_text,
     "List only the sites that missed this alignment, or met it by luck", "N"},
    IR_OPTION(&ir_paths),
    {0},
};

static bool parse_required(guint64 *required, GError **error) {
    *required = 0;
    return !required_text ||
           (g_ascii_string_to_unsigned(required_text, 10, 1, GREATEST_ALIGNMENT, required, NULL) &&
            !(*required & (*required - 1))) ||
           FAIL(error, "--require: '%s' is not an alignment. Give a power of two, such as 64.",
                required_text);
}

static int run(struct invocation *invocation, GError **error) {
    struct query query = invocation->query;
    query.show.keys = (query.show.keys ? query.show.keys : BY_LINE) | BY_ALIGNMENT;
    guint64 required;
    struct profile *profile = parse_required(&required, error)
                                  ? command_load_calls(invocation->arguments, &query, error)
                                  : NULL;
    if (!profile)
        return EXIT_ERROR;
    struct ir *ir = ir_new();
    bool fine = ir_input_add_all(ir, profile, ir_paths, error);
    g_autoptr(GArray) rows = fine ? alignment_rows(profile, &query, ir, required, error) : NULL;
    if (rows)
        view_align(profile, &query, rows, required);
    ir_free(ir);
    profile_free(profile);
    return rows ? 0 : EXIT_ERROR;
}

const struct command align_command = {
    .name = "align",
    .arguments = "TRACE...",
    .summary = "Show the alignment that blocks asked for, were assumed to have, and got.",
    .examples = "  alloctrace align app.trace\n"
                "  alloctrace align app.trace --require 64 --focus gemm\n",
    .fewest_arguments = 1,
    .queries = true,
    .options = options,
    .run = run,
};
