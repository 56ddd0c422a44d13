#include "cli/command.h"
#include "loading/ir_input.h"

static int run(struct invocation *invocation, GError **error) {
    struct query *query = &invocation->query;
    query->show.keys |= BY_JOB;
    struct load_options needs = {.keeps_both = true, .follows_calls = true};
    query->filter.phases = query->filter.phases ? query->filter.phases : ALL_PHASES;
    struct profile *profile = command_load(invocation->arguments, query, needs, error);
    if (!profile)
        return EXIT_ERROR;
    struct ir *ir = ir_new();
    bool fine = ir_input_add_profile(ir, profile, false, error);
    if (fine)
        view_compile_time(profile, query, ir);
    ir_free(ir);
    profile_free(profile);
    return fine ? 0 : EXIT_ERROR;
}

const struct command compile_time_command = {
    .name = "compile-time",
    .arguments = "TRACE...",
    .summary = "Show what compiling cost, by phase, by LLVM pass and by function.",
    .examples = "  alloctrace record --cpu-only -o app.trace -- julia app.jl\n"
                "  alloctrace compile-time app.trace\n",
    .fewest_arguments = 1,
    .queries = true,
    .run = run,
};
