#include "loading/load.h"
#include "analyses/definitions.h"
#include "cli/command.h"
#include "views/terminal.h"

struct profile *command_load(char *const *traces, struct query *query, GError **error) {
    query->folds_phases = !query->json && !query->phases;
    struct profile *profile = profile_load(traces, query, terminal_progress, error);
    if (!profile)
        return NULL;
    profile->unshown = query->all_frames ? 0 : FRAME_MACHINERY;
    return profile;
}

struct profile *command_load_calls(char *const *traces, struct query *query, GError **error) {
    query->follows_calls = true;
    struct profile *profile = command_load(traces, query, error);
    if (profile && query->metric == METRIC_CPU) {
        g_set_error(error, ALLOCTRACE_ERROR, 0,
                    "this command shows allocations, and not CPU time. For that, use report, tree "
                    "or source.");
        g_clear_pointer(&profile, profile_free);
    }
    return profile;
}

int command_view_subject(struct invocation *invocation, subject_view *view, bool follows_calls,
                         GError **error) {
    g_auto(GStrv) traces = g_strdupv(invocation->arguments);
    g_autofree char *subject = g_steal_pointer(&traces[g_strv_length(traces) - 1]);
    struct profile *profile =
        (follows_calls ? command_load_calls : command_load)(traces, &invocation->query, error);
    if (!profile)
        return EXIT_ERROR;
    bool shown = definitions_choose(profile, &invocation->query, subject, error) &&
                 view(profile, &invocation->query, subject, error);
    profile_free(profile);
    return shown ? 0 : EXIT_ERROR;
}
