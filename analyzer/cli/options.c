

#include "cli/command.h"
#include "cli/query_options.h"

static void add_recording_options(GOptionContext *context, struct recording *recording) {
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        const struct setting *setting = setting_at(id);
        bool is_flag = setting->kind == SETTING_IS_FLAG;
        void *place =
            is_flag ? (void *)&recording->given[id].is_set : (void *)&recording->given[id].text;
        if (setting->option)
            options_add(context, (GOptionEntry){setting->option, setting->short_option, 0,
                                                is_flag ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME,
                                                place, setting->help, setting->argument});
    }
}

void options_add(GOptionContext *context, GOptionEntry option) {
    g_option_context_add_main_entries(context, (GOptionEntry[]){option, {0}}, NULL);
}

bool parse_choice(const char *option, const char *text, const char *const *choices, int *index,
                  GError **error) {
    for (*index = 0; choices[*index]; ++*index)
        if (strcmp(choices[*index], text) == 0)
            return true;
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    return FAIL(error, "--%s: unknown value '%s'. Choose from: %s.", option, text, list);
}

bool invocation_init(struct invocation *invocation, const struct command *command, char **argv,
                     GError **error) {
    *invocation = (struct invocation){.has_separator = g_strv_contains((const char **)argv, "--")};
    g_autofree char *name = g_strconcat("alloctrace ", command->name, NULL);
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, NULL);
    g_set_prgname(name);
    g_autoptr(GOptionContext) context = g_option_context_new(command->arguments);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    bool has_program = (command->records && !command->takes_pid) || command->takes_command;
    g_option_context_set_strict_posix(context, has_program);
    if (command->add_options)
        command->add_options(context);
    if (command->options)
        g_option_context_add_main_entries(context, command->options, NULL);
    if (command->records)
        add_recording_options(context, &invocation->recording);
    g_autoptr(GArray) given = query_options_new();
    if (command->queries || command->finds_files)
        query_options_add(context, given, !command->queries);

    if (command->passes_arguments && !(g_strcmp0(argv[1], "--help") == 0 && !argv[2])) {
        invocation->arguments = g_strdupv(argv + 1);
        return true;
    }
    g_auto(GStrv) words = g_strdupv(argv);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &words, &cause))
        return FAIL(error, "%s. See: %s --help", cause->message, name);
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    for (char **word = words + 1; *word; word++)
        if (strcmp(*word, "--") != 0 || (has_program && word != words + 1))
            g_strv_builder_add(arguments, *word);
    invocation->arguments = g_strv_builder_end(arguments);
    if ((int)g_strv_length(invocation->arguments) < command->fewest_arguments)
        return FAIL(error, "missing argument. Usage: %s [OPTIONS] %s", name, command->arguments);
    if (!query_options_parse(given, invocation, error))
        return false;
    char **regions = invocation->regions;
    if (regions && regions[1] && !command->compares)
        return FAIL(error, "--region is given twice. To compare two, use: alloctrace diff");
    return query_take_region(&invocation->query, regions ? regions[0] : NULL, error);
}

void invocation_deinit(struct invocation *invocation) {
    query_options_release(invocation);
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        g_free(invocation->recording.given[id].text);
    g_strfreev(invocation->arguments);
}
