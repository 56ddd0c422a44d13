#include "loading/followed.h"

#include "loading/load.h"
#include "loading/merge.h"
#include "loading/programs.h"
#include "profile/gaps.h"

struct frame_names {
    struct symbolizer *symbolizer;
    /* The symbolizer says each of these only once, and every profile needs them. */
    GPtrArray *notes, *unnamed;
};

struct frame_names *frame_names_new(const struct query *query) {
    struct frame_names *names = g_new(struct frame_names, 1);
    *names = (struct frame_names){.notes = g_ptr_array_new(), .unnamed = g_ptr_array_new()};
    names->symbolizer = symbolizer_new(query->places.debug_dirs, names->notes);
    return names;
}

void frame_names_free(struct frame_names *names) {
    symbolizer_free(names->symbolizer);
    g_ptr_array_unref(names->notes);
    g_ptr_array_unref(names->unnamed);
    g_free(names);
}

static void ignore_progress(const char *activity, double fraction) {}

/* True if the catalog tells of a time that the events have not reached by far. */
static bool is_behind(const struct follower_status *status) {
    static const double usual_lag = 1;
    return status->trace->running
               ? catalog_seconds_at(status->catalog, status->latest_stamp) >
                     catalog_seconds_at(status->catalog, status->stamp) + usual_lag
               : !status->has_ended;
}

static void merge_follower(struct merger *merger, struct follower *follower) {
    struct profile *profile = merger->profile;
    struct follower_status status = follower_status(follower);
    g_autoptr(GPtrArray) no_snapshots = g_ptr_array_new();
    struct replayed_trace replayed = {.trace = status.trace,
                                      .is_named = true,
                                      .catalog = *status.catalog,
                                      .snapshots = no_snapshots,
                                      .result = follower_result(follower),
                                      .is_behind = is_behind(&status)};
    struct memory before = profile->memory;
    merge(merger, &replayed);
    programs_note_process(profile, &replayed, before);
    struct process *process = profile->processes->pdata[profile->processes->len - 1];
    if (!process->cells)
        process->cells = g_array_ref(replayed.result.cells);
    replay_result_deinit(&replayed.result);
    /* Whoever follows a program knows that it has not ended. */
    for (guint i = profile->gaps->len;
         !status.has_ended && !status.trace->header.stop_errno && i-- > 0;) {
        const struct gap *gap = profile->gaps->pdata[i];
        if (gap->kind != GAP_ENDING || gap->process != process)
            continue;
        g_ptr_array_remove(profile->notes, (gpointer)gap->text);
        g_ptr_array_remove_index(profile->gaps, i);
    }
}

static void recall_unnamed(struct profile *profile, struct frame_names *names) {
    guint known = names->unnamed->len;
    for (guint i = 0; i < profile->gaps->len; i++) {
        const struct gap *gap = profile->gaps->pdata[i];
        if (gap->kind == GAP_UNNAMED && !g_ptr_array_find(names->unnamed, gap->text, NULL))
            g_ptr_array_add(names->unnamed, (gpointer)gap->text);
    }
    for (guint i = 0; i < known; i++)
        if (!note_is_gap(profile, names->unnamed->pdata[i]))
            profile_gap(profile, NULL, GAP_UNNAMED, "%s", (const char *)names->unnamed->pdata[i]);
    for (guint i = 0; i < names->notes->len; i++)
        profile_note(profile, "%s", (const char *)names->notes->pdata[i]);
}

struct profile *profile_of_followers(struct follower *const *followers, size_t count,
                                     struct frame_names *names, const struct query *query,
                                     struct load_options options, GError **error) {
    struct profile *profile = profile_new(query);
    symbolizer_free(profile->symbolizer);
    profile->symbolizer = names->symbolizer;
    profile->borrows_symbolizer = true;
    g_autoptr(GHashTable) heap_names = g_hash_table_new(g_str_hash, g_str_equal);
    struct merger merger = {profile,         query,        options,
                            ignore_progress, {heap_names}, witnesses_new()};
    for (size_t i = 0; i < count; i++)
        merge_follower(&merger, followers[i]);
    witnesses_free(merger.witnesses);
    recall_unnamed(profile, names);
    if (query->filter.phases && query->filter.phases != ALL_PHASES && !options.skips_peak)
        profile_note(profile, "The peak is these phases' share of the whole program's peak.");
    if (profile_conclude(&merger, error))
        return profile;
    profile_free(profile);
    return NULL;
}
