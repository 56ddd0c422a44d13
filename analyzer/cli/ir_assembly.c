#include "cli/ir_assembly.h"

#include "analyses/definitions.h"
#include "base/patterns.h"
#include "views/assembly.h"

static bool show(const struct profile *profile, const struct query *query, const char *wanted,
                 bool full, GError **error) {
    g_autoptr(GPtrArray) parts = profile_split(profile, query->show.keys, profile->metric);
    g_autofree struct listing *listings = g_new(struct listing, parts->len);
    guint count = 0;
    bool fine = true;
    for (; fine && count < parts->len; count++)
        fine = listing_init(&listings[count], parts->pdata[count], wanted, error);
    if (fine && query->show.json)
        view_assembly_json(profile, query, listings, count);
    else if (fine)
        view_assembly_text(profile, query, listings, count, full);
    while (count)
        listing_deinit(&listings[--count]);
    return fine;
}

int ir_run_assembly(struct invocation *invocation, bool full, GError **error) {
    const struct query *query = &invocation->query;
    guint count = invocation->arguments ? g_strv_length(invocation->arguments) : 0;
    if (count < 2 || patterns_match("*.ll|*.bc|-", invocation->arguments[0])) {
        g_set_error(
            error, ALLOCTRACE_ERROR, 0,
            "--asm needs a trace and a function, as in: alloctrace ir app.trace main --asm.");
        return EXIT_ERROR;
    }
    g_auto(GStrv) traces = g_strdupv(invocation->arguments);
    g_autofree char *last = g_steal_pointer(&traces[count - 1]);
    char *wanted = last + patterns_match(":-|:..", last);
    struct profile *profile = command_load(
        traces, query, (struct load_options){.follows_calls = true, .keeps_both = true}, error);
    bool fine = profile && definitions_choose(profile, query, wanted, error) &&
                show(profile, query, wanted, full, error);
    g_clear_pointer(&profile, profile_free);
    return fine ? 0 : EXIT_ERROR;
}
