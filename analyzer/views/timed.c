#include "views/timed.h"

#include "views/table.h"
#include "views/text.h"

/* The macros that are shown share USUAL_LINES rows, but each gets at least FEWEST_ROWS. */
enum { USUAL_MACROS = 6, USUAL_LINES = 10, FEWEST_ROWS = 2, MOST_QUIET = 4 };
enum { SECTION_KEYS = BY_LINE | BY_TYPE };

/* One macro's part of the report. */
struct section {
    const struct timed_macro *macro;
    GArray *buckets, *rows;
    size_t shown;
};

static void section_deinit(gpointer pointer) {
    struct section *section = pointer;
    g_array_unref(section->buckets);
    g_array_unref(section->rows);
}

bool timed_leads(const struct profile *profile, const struct query *query) {
    const struct filters *filter = &query->filter;
    return profile->timed->macros->len && !query->show.keys && !query->show.is_inline &&
           (profile->metric == METRIC_ALLOCATIONS || profile->metric == METRIC_BYTES) &&
           !filter->timed.file && !filter->focus && !filter->ignore && !filter->phases &&
           !filter->heaps && timed_is_accounted(profile->timed->macros->pdata[0], filter);
}

/* ---- Choosing the macros ---- */

static bool is_quiet(const struct timed_macro *macro) {
    return !macro->allocations && !macro->bytes && !macro->unfinished;
}

/* The user's macros come before a library's. Then the program's own allocations decide, since the
 * compiler's would put every first call on top. */
static int compare_macros(gconstpointer left, gconstpointer right, gpointer metric) {
    const struct timed_macro *a = *(const void *const *)left, *b = *(const void *const *)right;
    if (a->place.is_library != b->place.is_library)
        return a->place.is_library - b->place.is_library;
    return counts_compare(&a->phases[PHASE_PROGRAM], &b->phases[PHASE_PROGRAM],
                          *(const enum metric *)metric);
}

/* Returns the macros that counted something, greatest first. */
static GPtrArray *rank_macros(const struct profile *profile) {
    GPtrArray *ranked = g_ptr_array_new();
    for (guint i = 0; i < profile->timed->macros->len; i++)
        if (!is_quiet(profile->timed->macros->pdata[i]))
            g_ptr_array_add(ranked, profile->timed->macros->pdata[i]);
    g_ptr_array_sort_with_data(ranked, compare_macros, (gpointer)&profile->metric);
    return ranked;
}

static GArray *group_rows(const struct profile *profile, GArray *buckets, unsigned keys) {
    struct profile part = *profile;
    part.buckets = buckets;
    return rows_group(&part, keys, profile->metric);
}

static struct section section_of(const struct profile *profile, const struct timed_macro *macro) {
    GArray *buckets = g_array_new(false, false, sizeof(struct bucket));
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        uint64_t weight = nest_weight(bucket->nest, macro);
        if (!weight)
            continue;
        struct bucket counted = *bucket;
        counted.counts = nest_weigh(bucket->counts, weight);
        g_array_append_val(buckets, counted);
    }
    return (struct section){macro, buckets, group_rows(profile, buckets, SECTION_KEYS)};
}

/* Deals the lines out in rounds, so that a short section leaves its share to the others. */
static void share_lines(GArray *sections, int limit) {
    struct section *all = (struct section *)sections->data;
    size_t left = MAX(USUAL_LINES, FEWEST_ROWS * sections->len);
    for (guint i = 0; i < sections->len; i++)
        all[i].shown = 0;
    for (size_t round = 0; limit == LIMIT_UNSET && round < USUAL_LINES; round++)
        for (guint i = 0; i < sections->len && left; i++)
            if (all[i].shown < all[i].rows->len) {
                all[i].shown++;
                left--;
            }
    for (guint i = 0; i < sections->len; i++) {
        size_t count = all[i].rows->len;
        if (limit != LIMIT_UNSET)
            all[i].shown = limit ? MIN((size_t)limit, count) : count;
        else if (all[i].shown + 1 == count) /* A line that sums up one row would save nothing. */
            all[i].shown = count;
    }
}

/* A section that has no room for a row of each type gets one for each line, which names its types.
 */
static void fit_sections(const struct profile *profile, GArray *sections, int limit) {
    share_lines(sections, limit);
    for (guint i = 0; limit == LIMIT_UNSET && i < sections->len; i++) {
        struct section *section = &g_array_index(sections, struct section, i);
        if (section->shown < section->rows->len) {
            g_array_unref(section->rows);
            section->rows = group_rows(profile, section->buckets, BY_LINE);
        }
    }
    share_lines(sections, limit);
}

/* ---- Text ---- */

static void print_share(const struct table *table, struct counts counts, const char *text) {
    if (!counts.allocations)
        return;
    columns_print(&table->columns, &counts);
    print(DIM, "%s", text);
    newline();
}

static bool has_folded_events(const struct profile *profile) {
    for (guint i = 0; i < profile->processes->len; i++)
        if (((const struct process *)profile->processes->pdata[i])->folded_seconds)
            return true;
    return false;
}

/* Prints the lines that make the rows add up to the macro's own count. */
static void print_remainder(const struct table *table, const struct timed_macro *macro) {
    print_share(table, macro->phases[PHASE_COMPILE], "the compiler, which the macro counts too");
    print_share(table, macro->phases[PHASE_STARTUP], "the loading of packages");
    struct counts traced = {0};
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        counts_add(&traced, &macro->phases[phase]);
    double missing = (double)macro->allocations - traced.allocations;
    if (table->profile->sample_bytes)
        return;
    if (missing > 0) {
        struct counts counts = {missing, MAX((double)macro->bytes - traced.bytes, 0)};
        print_share(table, counts,
                    has_folded_events(table->profile)
                        ? "not placed: folded by --keep, made in a pause, or by another thread"
                        : "not placed: made in a pause, or by another thread at either end");
    } else if (missing < 0) {
        columns_print(&table->columns, NULL);
        print(DIM, "%s of these the macro missed: other threads made them at either end",
              format_amount(-missing).text);
        newline();
    }
}

static void print_section(const struct table *table, const struct section *section) {
    const struct timed_macro *macro = section->macro;
    const struct row *rows = (const void *)section->rows->data;
    g_autofree char *figures = timed_describe(macro);
    print(PLACE, "%s", macro->position);
    print(BOLD, "  %s  %s", macro->place.macro, figures);
    newline();
    for (size_t i = 0; i < section->shown; i++)
        table_print_row(table, &rows[i]);
    if (section->shown < section->rows->len)
        table_print_rest(table, rows + section->shown, section->rows->len - section->shown);
    print_remainder(table, macro);
}

static void print_sections(const struct profile *profile, const GArray *sections) {
    const struct section *all = (const void *)sections->data;
    struct table table = {profile, SECTION_KEYS, columns_for(profile, profile->metric)};
    g_autoptr(GArray) shown = g_array_new(false, false, sizeof(struct row));
    for (guint i = 0; i < sections->len; i++) {
        g_array_append_vals(shown, all[i].rows->data, (guint)all[i].shown);
        int digits = (int)strlen(format_count(all[i].macro->allocations).text);
        table.columns.count_width = MAX(table.columns.count_width, digits);
    }
    table_fit(&table, (const void *)shown->data, shown->len);
    for (guint i = 0; i < sections->len; i++)
        print_section(&table, &all[i]);
    table_deinit(&table);
}

/* Names the macros that counted nothing, on one line. */
static void print_quiet(const struct timed *timed, size_t most) {
    size_t count = 0;
    for (guint i = 0; i < timed->macros->len; i++) {
        const struct timed_macro *macro = timed->macros->pdata[i];
        if (is_quiet(macro) && count++ < most)
            print(PLAIN, "%s%s %s", count == 1 ? "0 allocations: " : ", ", macro->position,
                  macro->place.macro);
    }
    if (count > most)
        print(PLAIN, " and %s more", format_count(count - most).text);
    if (count)
        newline();
}

const struct timed_macro *timed_print(const struct profile *profile, const struct query *query) {
    int limit = query->show.limit;
    g_autoptr(GPtrArray) ranked = rank_macros(profile);
    size_t shown = MIN(ranked->len, limit == 0 ? SIZE_MAX : (size_t)MAX(limit, USUAL_MACROS));
    g_autoptr(GArray) sections = g_array_new(false, false, sizeof(struct section));
    g_array_set_clear_func(sections, section_deinit);
    /* The sections are in the order of the program's own output. */
    for (guint i = 0, rank; i < profile->timed->macros->len; i++) {
        const struct timed_macro *macro = profile->timed->macros->pdata[i];
        if (g_ptr_array_find(ranked, macro, &rank) && rank < shown) {
            struct section section = section_of(profile, macro);
            g_array_append_val(sections, section);
        }
    }
    fit_sections(profile, sections, limit);
    print_sections(profile, sections);
    if (shown < ranked->len) {
        print(DIM, "%s more macro%s allocated (--limit 0 shows all)",
              format_count(ranked->len - shown).text, plural(ranked->len - shown));
        newline();
    }
    print_quiet(profile->timed, limit == 0 ? SIZE_MAX : MOST_QUIET);
    newline();
    const struct timed_macro *greatest = ranked->len ? ranked->pdata[0] : NULL;
    return greatest && greatest->phases[PHASE_PROGRAM].allocations ? greatest : NULL;
}

/* ---- JSON ---- */

void timed_put(struct json *json, const struct profile *profile, const struct query *query) {
    json_array(json, "timed");
    for (guint i = 0; i < profile->timed->macros->len; i++) {
        const struct timed_macro *macro = profile->timed->macros->pdata[i];
        bool is_accounted = !profile->only_cpu_samples && timed_is_accounted(macro, &query->filter);
        json_object(json, NULL);
        json_timed_place(json, macro);
        json_number(json, "entries", macro->entries);
        json_number(json, "allocations", macro->allocations);
        json_number(json, "bytes", macro->bytes);
        json_number(json, "unfinished", macro->unfinished);
        json_amount(json, "compiler_allocations", is_accounted,
                    macro->phases[PHASE_COMPILE].allocations);
        json_amount(json, "startup_allocations", is_accounted,
                    macro->phases[PHASE_STARTUP].allocations);
        json_end_object(json);
    }
    json_end_array(json);
}
