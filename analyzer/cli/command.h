/* The commands, and the options that several of them share. */
#ifndef ANALYZER_COMMAND_H
#define ANALYZER_COMMAND_H

#include "views/views.h"

enum { EXIT_ERROR = 2 };

/* NULL where the option was not given. */
struct recording {
    char *output, *allocator;
};

struct invocation {
    char **arguments; /* those that are not options; ends with NULL */
    struct query query;
    struct recording recording;
};

struct command {
    const char *name, *arguments, *summary, *examples;
    int fewest_arguments;
    bool queries, records;
    const GOptionEntry *options; /* its own, or NULL */
    /* Returns the exit status, which is EXIT_ERROR if it sets the error. */
    int (*run)(const struct invocation *invocation, GError **error);
};

extern const struct command run_command, record_command, report_command, tree_command,
    source_command, hidden_command, ir_command, align_command;

/* `argv[0]` is the command's name. Prints the help and exits if that was asked for. */
bool invocation_init(struct invocation *invocation, const struct command *command, char **argv,
                     GError **error);
void invocation_deinit(struct invocation *invocation);

/* Loads the traces. A text view that names no phase gets the others folded away. A view that
 * `follows_calls` gets every frame, though it shows no more of them than others do. */
struct profile *command_load(char *const *traces, const struct query *query, bool follows_calls,
                             GError **error);

/* For "TRACE... SUBJECT". */
int command_view_subject(const struct invocation *invocation, subject_view *view,
                         bool follows_calls, GError **error);

int command_report(char *const *traces, const struct query *query, GError **error);

#endif
