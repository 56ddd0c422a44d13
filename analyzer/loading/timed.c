#include "loading/timed.h"

#include "base/containers.h"
#include "base/numbers.h"
#include "base/patterns.h"
#include "loading/timer_sites.h"
#include "profile/explain.h"

/* ---- Pairing readings ---- */

struct pairing {
    uint64_t task;
    struct timer_scope scope;
};

DEFINE_KEY_FUNCTIONS(pairing)

/* What has been found out about one reading. */
struct step {
    struct timed_macro *macro; /* NULL unless it begins or ends a finished entry */
    uint64_t stamp;
    bool begins;
};

struct open_entry {
    struct timed_macro *macro;
    guint reading;
};

static void finish_entry(struct timed_macro *macro, const struct timer_reading *begin,
                         const struct timer_reading *end) {
    uint64_t allocations = end->allocations - MIN(begin->allocations, end->allocations);
    macro->fewest = macro->entries ? MIN(macro->fewest, allocations) : allocations;
    macro->most = MAX(macro->most, allocations);
    macro->entries++;
    macro->unfinished--;
    macro->allocations += allocations;
    macro->bytes += end->bytes - MIN(begin->bytes, end->bytes);
}

/* Returns the stack of the entries that are open in the reading's task and the site's scope. */
static GArray *entries_open_at(GHashTable *open, const struct timer_reading *reading,
                               const struct timer_site *site) {
    struct pairing key = {reading->task, site->scope};
    GArray *entries = g_hash_table_lookup(open, &key);
    if (!entries) {
        entries = g_array_new(false, false, sizeof(struct open_entry));
        g_hash_table_insert(open, g_memdup2(&key, sizeof key), entries);
    }
    return entries;
}

/* Fills in a step for each reading, and returns how many readings cannot be told. An end belongs to
 * the latest begin of its task and scope. An earlier one there was left by an exception. */
static uint64_t pair_readings(struct profile *profile, const struct catalog *catalog,
                              struct step *steps) {
    const struct timer_reading *readings = (const void *)catalog->timers.readings->data;
    struct timer_sites *sites = timer_sites_new(profile->symbolizer, catalog);
    g_autoptr(GHashTable) open =
        g_hash_table_new_full(hash_pairing, equal_pairing, g_free, (GDestroyNotify)g_array_unref);
    uint64_t unknown = 0;
    for (guint i = 0; i < catalog->timers.readings->len; i++) {
        if (!readings[i].node) {
            g_hash_table_remove_all(open);
            continue;
        }
        const struct timer_site *site = timer_sites_find(sites, i);
        unknown += site->role == TIMER_UNKNOWN;
        if (site->role != TIMER_BEGINS && site->role != TIMER_ENDS)
            continue;
        GArray *entries = entries_open_at(open, &readings[i], site);
        if (site->role == TIMER_BEGINS) {
            struct open_entry entry = {timed_macro_at(profile->timed, site->place), i};
            entry.macro->unfinished++;
            g_array_append_val(entries, entry);
        } else if (entries->len) {
            struct open_entry entry = g_array_index(entries, struct open_entry, entries->len - 1);
            g_array_set_size(entries, entries->len - 1);
            const struct timer_reading *begin = &readings[entry.reading];
            finish_entry(entry.macro, begin, &readings[i]);
            steps[entry.reading] = (struct step){entry.macro, begin->stamp, true};
            steps[i] = (struct step){entry.macro, MAX(readings[i].stamp, begin->stamp)};
        }
    }
    timer_sites_free(sites);
    return unknown;
}

/* ---- The schedule ---- */

static int compare_steps(gconstpointer left, gconstpointer right) {
    const struct step *a = left, *b = right;
    return (a->stamp > b->stamp) - (a->stamp < b->stamp);
}

/* `running` is an array of struct nest_member. */
static void take_step(GArray *running, const struct step *step) {
    guint index = 0;
    while (index < running->len &&
           g_array_index(running, struct nest_member, index).macro != step->macro)
        index++;
    if (index == running->len)
        g_array_append_vals(running, &(struct nest_member){step->macro}, 1);
    struct nest_member *member = &g_array_index(running, struct nest_member, index);
    if (step->begins)
        step->macro->overlaps |= ++member->entries > 1;
    else if (--member->entries == 0)
        g_array_remove_index(running, index);
}

static GArray *make_schedule(struct timed *timed, const struct filters *filter, GArray *steps) {
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < timed->macros->len; i++)
        if (timed_is_chosen(timed->macros->pdata[i], filter))
            g_hash_table_add(chosen, timed->macros->pdata[i]);
    GArray *schedule = g_array_new(false, false, sizeof(struct period));
    g_autoptr(GArray) running = g_array_new(false, false, sizeof(struct nest_member));
    uint64_t chosen_entries = 0;
    /* Threads may have written their readings out of order. The sort is stable. */
    g_array_sort(steps, compare_steps);
    for (guint i = 0; i < steps->len; i++) {
        const struct step *step = &g_array_index(steps, struct step, i);
        if (!step->macro)
            continue;
        take_step(running, step);
        if (g_hash_table_contains(chosen, step->macro))
            chosen_entries = step->begins ? chosen_entries + 1 : chosen_entries - 1;
        const struct nest *nest = timed_nest_of(timed, (const void *)running->data, running->len);
        struct period period = {step->stamp, nest ? nest->number : 0, chosen_entries > 0};
        g_array_append_val(schedule, period);
    }
    return schedule;
}

GArray *timed_load(struct profile *profile, const struct filters *filter,
                   const struct catalog *catalog) {
    const struct timers *timers = &catalog->timers;
    g_autoptr(GArray) steps = g_array_new(false, true, sizeof(struct step));
    g_array_set_size(steps, timers->readings->len);
    uint64_t unknown = pair_readings(profile, catalog, (struct step *)steps->data);
    if (timers->calls->len && !timers->source)
        profile_note(profile, "@time and its kin are not listed, because this Julia lacks the file "
                              "share/julia/base/timing.jl. Use a whole installation.");
    else if (timers->calls->len && unknown)
        profile_note(profile,
                     "Some runs of @time or its kin may not be listed, because their code has no "
                     "lines. Run Julia without -g0 and --compile=min.");
    return make_schedule(profile->timed, filter, steps);
}

/* ---- When all traces are merged ---- */

/* Several macros expand to @timed. Where the parser did not see the call, its source tells which.
 */
static void name_from_source(const struct profile *profile, struct timed_place *place) {
    if (strcmp(place->macro, "@timed") != 0)
        return;
    const char *text = profile_line_text(profile, place->unparsed);
    if (patterns_match("*@timev*", text))
        place->macro = intern("@timev");
    else if (patterns_match("*@showtime*", text))
        place->macro = intern("@showtime");
    else if (patterns_match("*@time *|*@time(*", text))
        place->macro = intern("@time");
}

static bool fail_for_choice(const struct timed *timed, const struct filters *filter,
                            GError **error) {
    enum { MOST = 20 };
    const GPtrArray *macros = timed->macros;
    if (!macros->len)
        return FAIL(error, "--timed: the trace has no run of Julia's @time, @timed, @timev, "
                           "@showtime, @allocations or @allocated. Leave --timed out.");
    g_autoptr(GString) list = g_string_new("");
    for (guint i = 0; i < MIN(macros->len, MOST); i++) {
        const struct timed_macro *macro = macros->pdata[i];
        g_string_append_printf(list, "%s%s (%s)", i ? ", " : "", macro->position,
                               macro->place.macro);
    }
    if (macros->len > MOST)
        g_string_append_printf(list, ", and %s more, which report --limit 0 lists",
                               format_count(macros->len - MOST).text);
    return FAIL(error, "--timed: no @time or its kin ran at %s:%u. The trace has: %s.",
                filter->timed.file, filter->timed.line, list->str);
}

static void note_choice(struct profile *profile, const struct timed_macro *macro) {
    g_autofree char *figures = timed_describe(macro);
    profile_note(profile, "%s at %s counted %s.", macro->place.macro, macro->position, figures);
    if (macro->overlaps)
        profile_note(profile, "Entries of that macro ran at the same time, and each counted what "
                              "was allocated then. Here an allocation counts once.");
}

bool timed_conclude(struct profile *profile, const struct filters *filter, GError **error) {
    for (guint i = 0; i < profile->timed->macros->len; i++)
        name_from_source(profile, &((struct timed_macro *)profile->timed->macros->pdata[i])->place);
    timed_name_macros(profile->timed);
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        if (!bucket->nest || g_strcmp0(bucket->heap, TIMED_HEAP) != 0)
            continue;
        for (uint32_t n = 0; n < bucket->nest->count; n++) {
            struct nest_member member = bucket->nest->members[n];
            struct counts counts = nest_weigh(bucket->counts, member.entries);
            counts_add(&member.macro->phases[bucket->phase], &counts);
        }
    }
    bool is_found = !filter->timed.file;
    for (guint i = 0; i < profile->timed->macros->len; i++) {
        if (timed_is_chosen(profile->timed->macros->pdata[i], filter)) {
            note_choice(profile, profile->timed->macros->pdata[i]);
            is_found = true;
        }
    }
    return is_found || fail_for_choice(profile->timed, filter, error);
}

void timed_divide(struct profile *profile, const struct filters *filter) {
    uint64_t entries = 0;
    for (guint i = 0; i < profile->timed->macros->len; i++) {
        const struct timed_macro *macro = profile->timed->macros->pdata[i];
        entries += timed_is_chosen(macro, filter) ? macro->entries : 0;
    }
    for (guint i = 0; i < profile->buckets->len; i++)
        counts_divide(&g_array_index(profile->buckets, struct bucket, i).counts, MAX(entries, 1));
    profile_note(profile, "Figures are for one entry, as the mean of %s.",
                 format_count(entries).text);
}
