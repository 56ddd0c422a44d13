#include "loading/load.h"
#include "analyses/definitions.h"
#include "analyses/functions.h"
#include "base/patterns.h"
#include "cli/command.h"
#include "views/terminal.h"

struct profile *command_load(char *const *traces, const struct query *query,
                             struct load_options options, GError **error) {
    options.folds_phases |= !query->show.json && !query->filter.phases;
    return profile_load(traces, query, options, terminal_progress, error);
}

static struct profile *load_allocations(char *const *traces, const struct query *query,
                                        struct load_options options, GError **error) {
    struct profile *profile = command_load(traces, query, options, error);
    if (profile && profile->metric == METRIC_CPU) {
        g_set_error(error, ALLOCTRACE_ERROR, 0,
                    "this command shows allocations, and not CPU time. For that, use report, tree "
                    "or source.");
        g_clear_pointer(&profile, profile_free);
    }
    return profile;
}

struct profile *command_load_calls(char *const *traces, const struct query *query, GError **error) {
    return load_allocations(traces, query, (struct load_options){.follows_calls = true}, error);
}

/* A function may be named like a file that exists, as `main` often is, so the name alone decides.
 */
static bool names_trace(const char *word) {
    return patterns_match("*.trace|*.gz|*.bundle", word) ||
           (strchr(word, '/') && g_file_test(word, G_FILE_TEST_EXISTS) && strcmp(word, "/") != 0);
}

struct profile *command_load_under(struct invocation *invocation, struct load_options options,
                                   GError **error) {
    g_auto(GStrv) traces = g_strdupv(invocation->arguments);
    guint last = g_strv_length(traces) - 1;
    g_autofree char *function =
        last && !names_trace(traces[last]) ? g_steal_pointer(&traces[last]) : NULL;
    struct profile *profile = load_allocations(traces, &invocation->query, options, error);
    if (profile && function &&
        !(definitions_choose(profile, &invocation->query, function, error) &&
          functions_focus(profile, function, error)))
        g_clear_pointer(&profile, profile_free);
    return profile;
}

int command_view_subject(struct invocation *invocation, subject_view *view, bool follows_calls,
                         GError **error) {
    g_auto(GStrv) traces = g_strdupv(invocation->arguments);
    g_autofree char *subject = g_steal_pointer(&traces[g_strv_length(traces) - 1]);
    struct profile *profile =
        follows_calls ? command_load_calls(traces, &invocation->query, error)
                      : command_load(traces, &invocation->query, (struct load_options){0}, error);
    if (!profile)
        return EXIT_ERROR;
    bool shown = definitions_choose(profile, &invocation->query, subject, error) &&
                 view(profile, &invocation->query, subject, error);
    profile_free(profile);
    return shown ? 0 : EXIT_ERROR;
}
