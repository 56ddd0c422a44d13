#include "cli/command.h"
#include "views/terminal.h"

struct profile *command_load(char *const *traces, const struct query *query, bool follows_calls,
                             GError **error) {
    struct query loading = *query;
    loading.follows_calls = follows_calls;
    loading.folds_phases = !query->json && !query->phases;
    struct profile *profile = profile_load(traces, &loading, terminal_progress, error);
    if (!profile)
        return NULL;
    profile->unshown = query->all_frames ? 0 : FRAME_MACHINERY;
    if (loading.folds_phases)
        profile_fold_phases(profile);
    return profile;
}

int command_view_subject(const struct invocation *invocation, subject_view *view,
                         bool follows_calls, GError **error) {
    g_auto(GStrv) traces = g_strdupv(invocation->arguments);
    g_autofree char *subject = g_steal_pointer(&traces[g_strv_length(traces) - 1]);
    struct profile *profile = command_load(traces, &invocation->query, follows_calls, error);
    if (!profile)
        return EXIT_ERROR;
    bool shown = view(profile, &invocation->query, subject, error);
    profile_free(profile);
    return shown ? 0 : EXIT_ERROR;
}
