#include "cli/query_options.h"

#include <math.h>

#include "base/intern.h"
#include "loading/suppressions.h"

/* An option as it was typed. All members are zero if it was not given. */
struct given {
    const char *name;
    gboolean flag;
    char *text;
    char **texts; /* of an option that may be repeated */
};

/* How one type of option is read into its member of the invocation, and how that is freed. */
struct option_type {
    GOptionArg argument;
    bool (*parse)(const struct given *given, void *member, GError **error);
    void (*release)(void *member); /* may be NULL */
    const char *(*choices)(void);  /* returns the end of the help text; may be NULL */
};

static bool parse_flag(const struct given *given, void *member, GError **error) {
    *(bool *)member = true;
    return true;
}

static bool parse_names(const struct given *given, void *member, GError **error) {
    *(char ***)member = *given->text ? g_strsplit(given->text, ",", -1) : NULL;
    return true;
}

static bool parse_list(const struct given *given, void *member, GError **error) {
    *(char ***)member = g_strdupv(given->texts);
    return true;
}

static void release_list(void *member) { g_strfreev(*(char ***)member); }

static bool parse_regex(const struct given *given, void *member, GError **error) {
    if (!g_utf8_validate(given->text, -1, NULL))
        return FAIL(error, "--%s: the regular expression is not valid UTF-8.", given->name);
    g_autoptr(GError) cause = NULL;
    *(GRegex **)member = g_regex_new(given->text, 0, 0, &cause);
    return !cause ||
           FAIL(error, "--%s: bad regular expression (%s). Put \\ before a literal ( [ + * or ?.",
                given->name, cause->message);
}

static void release_regex(void *member) { g_clear_pointer((GRegex **)member, g_regex_unref); }

static bool parse_regexes(const struct given *given, void *member, GError **error) {
    GPtrArray *all = *(GPtrArray **)member =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    for (char **text = given->texts; *text; text++) {
        GRegex *regex = NULL;
        if (!parse_regex(&(struct given){given->name, .text = *text}, &regex, error))
            return false;
        g_ptr_array_add(all, regex);
    }
    return true;
}

static bool parse_text(const struct given *given, void *member, GError **error) {
    *(char **)member = g_strdup(given->text);
    return true;
}

static void release_text(void *member) { g_free(*(char **)member); }

static bool parse_seconds(const struct given *given, void *member, GError **error) {
    char *end;
    double seconds = *(double *)member = g_ascii_strtod(given->text, &end);
    return (end != given->text && (!*end || strcmp(end, "s") == 0) && isfinite(seconds) &&
            seconds >= 0) ||
           FAIL(error, "--%s: '%s' is not a time. Give seconds since the start, such as 1.5.",
                given->name, given->text);
}

static bool parse_limit(const struct given *given, void *member, GError **error) {
    gint64 limit;
    if (!g_ascii_string_to_signed(given->text, 10, 0, G_MAXINT, &limit, NULL))
        return FAIL(error, "--%s: '%s' is not a number of rows. Give 0 for all.", given->name,
                    given->text);
    *(int *)member = (int)limit;
    return true;
}

static bool parse_file_line(const struct given *given, void *member, GError **error) {
    const char *colon = strrchr(given->text, ':');
    guint64 line;
    if (!colon || colon == given->text ||
        !g_ascii_string_to_unsigned(colon + 1, 10, 0, G_MAXUINT32, &line, NULL))
        return FAIL(error, "--%s: '%s' is not FILE:LINE, as in model.jl:12. --by timed lists them.",
                    given->name, given->text);
    *(struct file_line *)member =
        (struct file_line){g_strndup(given->text, (size_t)(colon - given->text)), (uint32_t)line};
    return true;
}

static void release_file_line(void *member) { g_free(((struct file_line *)member)->file); }

static bool parse_keys(const struct given *given, void *member, GError **error) {
    g_auto(GStrv) words = g_strsplit(given->text, ",", -1);
    for (char **word = words; *word; word++) {
        int number;
        if (!parse_choice(given->name, g_strstrip(*word), group_key_names, &number, error))
            return false;
        *(unsigned *)member |= 1U << number;
    }
    return true;
}

static const char *list_keys(void) {
    g_autofree char *list = g_strjoinv(", ", (char **)group_key_names);
    return intern(list);
}

static bool parse_metric(const struct given *given, void *member, GError **error) {
    const char *names[METRIC_COUNT + 1] = {0};
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        names[metric] = metrics[metric].name;
    int chosen;
    const char *name = strcmp(given->text, "live") == 0 ? metrics[METRIC_LEAKED].name : given->text;
    if (!parse_choice(given->name, name, names, &chosen, error))
        return false;
    *(enum metric *)member = (enum metric)chosen;
    return true;
}

static const char *list_metrics(void) {
    g_autoptr(GString) list = g_string_new(metrics[0].name);
    for (enum metric metric = 1; metric < METRIC_COUNT; metric++)
        g_string_append_printf(list, "%s%s", metric + 1 < METRIC_COUNT ? ", " : " or ",
                               metrics[metric].name);
    g_string_append(list, "; live is leaked");
    return intern(list->str);
}

static bool parse_phases(const struct given *given, void *member, GError **error) {
    const char *names[PHASE_COUNT + 2] = {[PHASE_COUNT] = "all"};
    for (enum trace_phase phase = 0; phase < PHASE_COUNT; phase++)
        names[phase] = phase_name(phase);
    int chosen;
    if (!parse_choice(given->name, given->text, names, &chosen, error))
        return false;
    *(unsigned *)member = chosen == PHASE_COUNT ? ALL_PHASES : 1U << chosen;
    return true;
}

static bool parse_suppressions(const struct given *given, void *member, GError **error) {
    *(GPtrArray **)member = suppressions_read(given->texts, error);
    return *(GPtrArray **)member != NULL;
}

static void release_array(void *member) {
    g_clear_pointer((GPtrArray **)member, g_ptr_array_unref);
}

static bool parse_folders(const struct given *given, void *member, GError **error) {
    for (char **folder = given->texts; *folder; folder++)
        if (!g_file_test(*folder, G_FILE_TEST_IS_DIR))
            return FAIL(error, "--%s: %s is not a folder.", given->name, *folder);
    return parse_list(given, member, error);
}

static bool parse_maps(const struct given *given, void *member, GError **error) {
    for (char **map = given->texts; *map; map++) {
        const char *sign = strchr(*map, '=');
        if (!sign || sign == *map)
            return FAIL(error, "--%s: '%s' is not OLD=NEW, as in /home/build/app=src.", given->name,
                        *map);
        if (sign[1] && !g_file_test(sign + 1, G_FILE_TEST_EXISTS))
            return FAIL(error,
                        "--%s: %s does not exist. After the '=', name where the sources are now.",
                        given->name, sign + 1);
    }
    return parse_list(given, member, error);
}

/* GLib takes a "filename" as it is, and would convert a "string" by the locale. */
#define ONCE G_OPTION_ARG_FILENAME
#define REPEATED G_OPTION_ARG_FILENAME_ARRAY

static const struct option_type as_flag = {G_OPTION_ARG_NONE, parse_flag},
                                as_names = {ONCE, parse_names, release_list},
                                as_regex = {ONCE, parse_regex, release_regex},
                                as_regexes = {REPEATED, parse_regexes, release_array},
                                as_text = {ONCE, parse_text, release_text},
                                as_seconds = {ONCE, parse_seconds}, as_limit = {ONCE, parse_limit},
                                as_keys = {ONCE, parse_keys, .choices = list_keys},
                                as_metric = {ONCE, parse_metric, .choices = list_metrics},
                                as_phases = {ONCE, parse_phases},
                                as_file_line = {ONCE, parse_file_line, release_file_line},
                                as_list = {REPEATED, parse_list, release_list},
                                as_suppressions = {REPEATED, parse_suppressions, release_array},
                                as_folders = {REPEATED, parse_folders, release_list},
                                as_maps = {REPEATED, parse_maps, release_list};

#define AT(member) offsetof(struct invocation, query.member)

/* The options, in the order of --help. */
static const struct query_option {
    const char *name;
    const struct option_type *type;
    size_t member;    /* an offset in struct invocation */
    const char *help; /* NULL hides an option that only the Julia and Python modules use */
    const char *placeholder;
    size_t was_given; /* the offset of a bool to set too, or 0 */
} options[] = {
    {"by", &as_keys, AT(show.keys), "Group by ", "KEY[,KEY]"},
    {"metric", &as_metric, AT(show.metric), "Order by ", "NAME", AT(show.has_metric)},
    {"limit", &as_limit, AT(show.limit), "Show N rows; 0 is all", "N"},
    {"focus", &as_regex, AT(filter.focus), "Only stacks in which a frame matches", "REGEX"},
    {"ignore", &as_regex, AT(filter.ignore), "No stacks in which a frame matches", "REGEX"},
    {"own", &as_regex, AT(show.own), "Charge the innermost frame that matches", "REGEX"},
    {"alloc-fn", &as_regexes, AT(show.wrappers), "Charge the callers of functions that match",
     "REGEX"},
    {"charge-wrappers", &as_flag, AT(show.charges_wrappers),
     "Charge xmalloc and its kin, not their callers"},
    {"heap", &as_names, AT(filter.heaps), "Only these heaps, or all; mmap is on request",
     "NAME[,NAME]"},
    {"thread", &as_names, AT(filter.threads), "Only these threads, by id or name", "ID[,ID]"},
    {"region", &as_list, offsetof(struct invocation, regions),
     "Only this region and those inside it; or only its entry N, or @last", "NAME[@N]"},
    {"timed", &as_file_line, AT(filter.timed),
     "Only what Julia's @time, @allocated or the like counted there", "FILE:LINE"},
    {"per-entry", &as_flag, AT(show.per_entry), "Divide by the entries of the region or the macro"},
    {"inline", &as_flag, AT(show.is_inline)},
    {"all-threads", &as_flag, AT(filter.takes_all_threads)},
    {"phase", &as_phases, AT(filter.phases), "Only startup, compile or program; or all", "NAME"},
    {"from", &as_seconds, AT(filter.from), "Only allocations after this time", "SECONDS"},
    {"to", &as_seconds, AT(filter.to), "Stop at this time; what is live counts as leaked",
     "SECONDS", AT(filter.has_to)},
    {"children", &as_flag, AT(filter.children), "Include child processes"},
    {"program", &as_text, AT(filter.program), "Only the processes of this program; or all", "NAME"},
    {"suppressions", &as_suppressions, AT(filter.suppressions),
     "Count no leaks under the leak:PATTERN lines of this file", "FILE"},
    {"debug-dir", &as_folders, AT(places.debug_dirs), "Also look here for binaries and debug files",
     "DIR"},
    {"source-map", &as_maps, AT(places.source_maps),
     "Read the sources that were under OLD from NEW", "OLD=NEW"},
    {"all-frames", &as_flag, AT(show.all_frames),
     "Keep a runtime's wrappers and dispatch in the stacks"},
    {"no-inference", &as_flag, AT(show.no_inference),
     "Do not infer which line set a worker thread working"},
    {"json", &as_flag, AT(show.json), "Print JSON"},
};

static void given_deinit(gpointer pointer) {
    struct given *given = pointer;
    g_free(given->text);
    g_strfreev(given->texts);
}

GArray *query_options_new(void) {
    GArray *all = g_array_new(false, false, sizeof(struct given));
    g_array_set_clear_func(all, given_deinit);
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        g_array_append_vals(all, &(struct given){options[i].name}, 1);
    return all;
}

void query_options_add(GOptionContext *context, GArray *given, bool only_places) {
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        const struct query_option *option = &options[i];
        if (only_places && option->member - AT(places) >= sizeof(struct places))
            continue;
        struct given *value = &g_array_index(given, struct given, i);
        GOptionArg argument = option->type->argument;
        void *place = argument == ONCE       ? (void *)&value->text
                      : argument == REPEATED ? (void *)&value->texts
                                             : (void *)&value->flag;
        const char *help = option->type->choices
                               ? intern_printf("%s%s", option->help, option->type->choices())
                               : option->help;
        options_add(context, (GOptionEntry){option->name, 0, help ? 0 : G_OPTION_FLAG_HIDDEN,
                                            argument, place, help, option->placeholder});
    }
}

static const char *text_given_for(const GArray *given, size_t member) {
    size_t index = 0;
    while (options[index].member != member)
        index++;
    return g_array_index(given, struct given, index).text;
}

bool query_options_parse(const GArray *given, struct invocation *invocation, GError **error) {
    invocation->query.show.limit = LIMIT_UNSET;
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        const struct given *value = &g_array_index(given, struct given, i);
        if (!value->flag && !value->text && !value->texts)
            continue;
        if (!options[i].type->parse(value, (char *)invocation + options[i].member, error))
            return false;
        if (options[i].was_given)
            *(bool *)((char *)invocation + options[i].was_given) = true;
    }
    const struct filters *filter = &invocation->query.filter;
    return !filter->has_to || filter->from <= filter->to ||
           FAIL(error, "--from %s is after --to %s. Swap them.",
                text_given_for(given, AT(filter.from)), text_given_for(given, AT(filter.to)));
}

void query_options_release(struct invocation *invocation) {
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        if (options[i].type->release)
            options[i].type->release((char *)invocation + options[i].member);
    g_free(invocation->query.filter.region);
}

bool query_take_region(struct query *query, const char *text, GError **error) {
    char *region = g_strdup(text), *mark = region ? strrchr(region, '@') : NULL;
    g_free(query->filter.region);
    query->filter.region = region;
    query->filter.region_entry = 0;
    guint64 number = ENTRY_LAST;
    if (!mark || !(strcmp(mark, "@last") == 0 ||
                   g_ascii_string_to_unsigned(mark + 1, 10, 0, G_MAXINT64, &number, NULL)))
        return true;
    *mark = '\0';
    query->filter.region_entry = number;
    return number ||
           FAIL(error, "--region: entries count from 1. Say %s@1, or %s@last.", region, region);
}
