#include <math.h>

#include "cli/command.h"
#include "loading/suppressions.h"

/* The options' texts, before they are checked. */
static struct {
    char *focus, *ignore, *own, *heap, *thread, *phase, *from, *to, *by, *metric, *limit;
    char **suppressions;
    gboolean children, all_frames, json, per_entry, is_inline, takes_all_threads;
} given;

/* A "filename" is any bytes, with no conversion by locale. */
#define TEXT_OPTION(name, place, argument, help)                                                   \
    { name, 0, 0, G_OPTION_ARG_FILENAME, place, help, argument }

static void add_query_options(GOptionContext *context, struct invocation *invocation) {
    struct query *query = &invocation->query;
    const GOptionEntry options[] = {
        TEXT_OPTION("by", &given.by, "KEY[,KEY]",
                    "Group by line, function, stack, type, thread, region, module, size, process"),
        TEXT_OPTION("metric", &given.metric, "NAME",
                    "Order by allocations, bytes, peak, leaked, temporary or cpu"),
        TEXT_OPTION("limit", &given.limit, "N", "Show N rows; 0 is all"),
        TEXT_OPTION("focus", &given.focus, "REGEX", "Only stacks in which a frame matches"),
        TEXT_OPTION("ignore", &given.ignore, "REGEX", "No stacks in which a frame matches"),
        TEXT_OPTION("own", &given.own, "REGEX", "Charge the innermost frame that matches"),
        TEXT_OPTION("heap", &given.heap, "NAME[,NAME]",
                    "Only these heaps, or all; mmap is on request"),
        TEXT_OPTION("thread", &given.thread, "ID[,ID]", "Only these threads, by id or name"),
        {"region", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &invocation->regions,
         "Only this region and those inside it; or only its entry N, or @last", "NAME[@N]"},
        {"per-entry", 0, 0, G_OPTION_ARG_NONE, &given.per_entry,
         "Divide by the number of the region's entries"},
        {"inline", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &given.is_inline},
        {"all-threads", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &given.takes_all_threads},
        TEXT_OPTION("phase", &given.phase, "NAME", "Only startup, compile or program; or all"),
        TEXT_OPTION("from", &given.from, "SECONDS", "Only allocations after this time"),
        TEXT_OPTION("to", &given.to, "SECONDS", "Stop at this time; what is live counts as leaked"),
        {"children", 0, 0, G_OPTION_ARG_NONE, &given.children, "Include child processes"},
        {"suppressions", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.suppressions,
         "Count no leaks under the leak:PATTERN lines of this file", "FILE"},
        DEBUG_DIR_OPTION(&query->debug_dirs),
        SOURCE_MAP_OPTION(&query->source_maps),
        {"all-frames", 0, 0, G_OPTION_ARG_NONE, &given.all_frames,
         "Keep a runtime's wrappers and dispatch in the stacks"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &given.json, "Print JSON"},
        {0},
    };
    g_option_context_add_main_entries(context, options, NULL);
}

static void add_recording_options(GOptionContext *context, struct recording *recording) {
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &recording->output,
         "Write the trace here; takes %p pid, %n program, %h host, %r MPI rank", "FILE"},
        TEXT_OPTION("allocator", &recording->allocator, "NAME",
                    "Run the program on jemalloc, tcmalloc or mimalloc"),
        {"paused", 0, 0, G_OPTION_ARG_NONE, &recording->paused,
         "Record nothing until the program, or alloctrace resume, says so"},
        {"cpu", 0, 0, G_OPTION_ARG_NONE, &recording->cpu,
         "Also sample each thread's stack by CPU time"},
        {"cpu-only", 0, 0, G_OPTION_ARG_NONE, &recording->cpu_only,
         "Only do that, so that the times are undistorted"},
        TEXT_OPTION("sample-bytes", &recording->sample_bytes, "N",
                    "Record a sample, about one allocation in N bytes, and report estimates"),
        TEXT_OPTION("max-size", &recording->max_size, "BYTES",
                    "Stop tracing before a trace grows beyond this, such as 500M"),
        {"no-children", 0, 0, G_OPTION_ARG_NONE, &recording->no_children,
         "Leave child processes alone"},
        {0},
    };
    g_option_context_add_main_entries(context, options, NULL);
}

static bool parse_regex(const char *option, const char *text, GRegex **regex, GError **error) {
    if (!text)
        return true;
    if (!g_utf8_validate(text, -1, NULL))
        return FAIL(error, "--%s: the regular expression is not valid UTF-8.", option);
    g_autoptr(GError) cause = NULL;
    *regex = g_regex_new(text, 0, 0, &cause);
    return *regex ||
           FAIL(error, "--%s: bad regular expression (%s). Put \\ before a literal ( [ + * or ?.",
                option, cause->message);
}

bool parse_choice(const char *option, const char *text, const char *const *choices, int *index,
                  GError **error) {
    for (*index = 0; choices[*index]; ++*index)
        if (strcmp(choices[*index], text) == 0)
            return true;
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    return FAIL(error, "--%s: unknown value '%s'. Choose from: %s.", option, text, list);
}

static bool parse_seconds(const char *option, const char *text, double *seconds, GError **error) {
    if (!text)
        return true;
    char *end;
    *seconds = g_ascii_strtod(text, &end);
    return (end != text && (!*end || strcmp(end, "s") == 0) && isfinite(*seconds) &&
            *seconds >= 0) ||
           FAIL(error, "--%s: '%s' is not a time. Give seconds since the start, such as 1.5.",
                option, text);
}

static bool parse_keys(struct query *query, GError **error) {
    static const char *const keys[] = {"line",   "function", "stack", "type",    "thread",
                                       "region", "module",   "size",  "process", NULL};
    g_auto(GStrv) words = g_strsplit(given.by ? given.by : "", ",", -1);
    for (char **word = words; *word; word++) {
        int index;
        if (!parse_choice("by", g_strstrip(*word), keys, &index, error))
            return false;
        query->keys |= 1U << index;
    }
    return true;
}

static bool parse_choices(struct query *query, GError **error) {
    const char *metrics[METRIC_COUNT + 1] = {0};
    for (enum metric each = 0; each < METRIC_COUNT; each++)
        metrics[each] = metric_name(each);
    static const char *const phases[] = {"program", "startup", "compile", "all", NULL};
    int metric = METRIC_ALLOCATIONS, phase = 0;
    if ((given.metric && !parse_choice("metric", given.metric, metrics, &metric, error)) ||
        (given.phase && !parse_choice("phase", given.phase, phases, &phase, error)))
        return false;
    query->metric = metric;
    query->has_metric = given.metric;
    query->phases = !given.phase ? 0 : phase == PHASE_COUNT ? ALL_PHASES : 1U << phase;
    return parse_keys(query, error);
}

bool query_check_places(const struct query *query, GError **error) {
    for (char **folder = query->debug_dirs; folder && *folder; folder++)
        if (!g_file_test(*folder, G_FILE_TEST_IS_DIR))
            return FAIL(error, "--debug-dir: %s is not a folder.", *folder);
    for (char **map = query->source_maps; map && *map; map++) {
        const char *sign = strchr(*map, '=');
        if (!sign || sign == *map)
            return FAIL(error, "--source-map: '%s' is not OLD=NEW, as in /home/build/app=src.",
                        *map);
        if (sign[1] && !g_file_test(sign + 1, G_FILE_TEST_EXISTS))
            return FAIL(
                error,
                "--source-map: %s does not exist. After the '=', name where the sources are now.",
                sign + 1);
    }
    return true;
}

bool query_take_region(struct query *query, const char *text, GError **error) {
    char *region = g_strdup(text), *mark = region ? strrchr(region, '@') : NULL;
    g_free(query->region);
    query->region = region;
    query->entry = 0;
    guint64 number = ENTRY_LAST;
    if (!mark || !(strcmp(mark, "@last") == 0 ||
                   g_ascii_string_to_unsigned(mark + 1, 10, 0, G_MAXINT64, &number, NULL)))
        return true;
    *mark = '\0';
    query->entry = number;
    return number ||
           FAIL(error, "--region: entries count from 1. Say %s@1, or %s@last.", region, region);
}

static bool parse_query(struct query *query, GError **error) {
    gint64 limit = LIMIT_UNSET;
    if (given.limit && !g_ascii_string_to_signed(given.limit, 10, 0, G_MAXINT, &limit, NULL))
        return FAIL(error, "--limit: '%s' is not a number of rows. Give 0 for all.", given.limit);
    query->limit = (int)limit;
    query->heaps = given.heap && *given.heap ? g_strsplit(given.heap, ",", -1) : NULL;
    query->threads = given.thread && *given.thread ? g_strsplit(given.thread, ",", -1) : NULL;
    query->has_to = given.to;
    query->children = given.children;
    query->all_frames = given.all_frames;
    query->json = given.json;
    query->per_entry = given.per_entry;
    query->is_inline = given.is_inline;
    query->takes_all_threads = given.takes_all_threads;
    return query_check_places(query, error) &&
           (!given.suppressions ||
            (query->suppressions = suppressions_read(given.suppressions, error))) &&
           parse_regex("focus", given.focus, &query->focus, error) &&
           parse_regex("ignore", given.ignore, &query->ignore, error) &&
           parse_regex("own", given.own, &query->own, error) &&
           parse_seconds("from", given.from, &query->from, error) &&
           parse_seconds("to", given.to, &query->to, error) && parse_choices(query, error) &&
           (!query->has_to || query->from <= query->to ||
            FAIL(error, "--from %s is after --to %s. Swap them.", given.from, given.to));
}

bool invocation_init(struct invocation *invocation, const struct command *command, char **argv,
                     GError **error) {
    *invocation = (struct invocation){0};
    g_autofree char *name = g_strconcat("alloctrace ", command->name, NULL);
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, NULL);
    g_set_prgname(name);
    g_autoptr(GOptionContext) context = g_option_context_new(command->arguments);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    g_option_context_set_strict_posix(context, command->records || command->takes_command);
    if (command->options)
        g_option_context_add_main_entries(context, command->options, NULL);
    if (command->records)
        add_recording_options(context, &invocation->recording);
    if (command->queries)
        add_query_options(context, invocation);

    if (command->passes_arguments && !(g_strcmp0(argv[1], "--help") == 0 && !argv[2])) {
        invocation->arguments = g_strdupv(argv + 1);
        return true;
    }
    g_auto(GStrv) words = g_strdupv(argv);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &words, &cause))
        return FAIL(error, "%s. See: %s --help", cause->message, name);
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    bool has_program = command->records || command->takes_command;
    for (char **word = words + 1; *word; word++)
        if (strcmp(*word, "--") != 0 || (has_program && word != words + 1))
            g_strv_builder_add(arguments, *word);
    invocation->arguments = g_strv_builder_end(arguments);
    if ((int)g_strv_length(invocation->arguments) < command->fewest_arguments)
        return FAIL(error, "missing argument. Usage: %s [OPTIONS] %s", name, command->arguments);
    char **regions = invocation->regions;
    if (regions && regions[1] && !command->compares)
        return FAIL(error, "--region is given twice. To compare two, use: alloctrace diff");
    return query_take_region(&invocation->query, regions ? regions[0] : NULL, error) &&
           parse_query(&invocation->query, error);
}

void invocation_deinit(struct invocation *invocation) {
    struct query *query = &invocation->query;
    g_clear_pointer(&query->focus, g_regex_unref);
    g_clear_pointer(&query->ignore, g_regex_unref);
    g_clear_pointer(&query->own, g_regex_unref);
    g_strfreev(query->heaps);
    g_strfreev(query->threads);
    g_strfreev(query->debug_dirs);
    g_strfreev(query->source_maps);
    g_clear_pointer(&query->suppressions, g_ptr_array_unref);
    g_strfreev(invocation->regions);
    g_free(query->region);
    g_free(invocation->recording.output);
    g_free(invocation->recording.allocator);
    g_free(invocation->recording.sample_bytes);
    g_free(invocation->recording.max_size);
    g_strfreev(invocation->arguments);
}
