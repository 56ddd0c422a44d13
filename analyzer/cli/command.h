/* Declares the commands, what each is called with, and the helpers that they share. */
#ifndef ANALYZER_CLI_COMMAND_H
#define ANALYZER_CLI_COMMAND_H

#include <alloctrace/settings.h>

#include "loading/load.h"
#include "views/views.h"

enum { EXIT_ERROR = 2 };

/* The tracer's settings as options gave them, by enum setting_id. A flag uses `is_set`, and any
 * other setting uses `text`. Both are zero if the option was not given. */
struct recording {
    struct {
        char *text;
        gboolean is_set;
    } given[SETTING_COUNT];
};

struct invocation {
    char **arguments;   /* the words that are not options; ends with NULL */
    char **regions;     /* each --region as it was given; the query has the first */
    bool has_separator; /* "--" was among the words */
    struct query query;
    struct recording recording;
};

struct command {
    const char *name, *arguments, *summary, *examples;
    int fewest_arguments;
    bool queries;          /* it takes all the query options */
    bool finds_files;      /* it takes only those that set struct places */
    bool records;          /* it takes the options of `record` */
    bool compares;         /* --region may be given twice */
    bool passes_arguments; /* it passes all its arguments on to another program */
    bool takes_command; /* options end at the name of a program, as in the commands that record */
    bool takes_pid;     /* it records, but runs no program, so options may come anywhere */
    void (*add_options)(GOptionContext *context); /* adds options that come from a table; or NULL */
    const GOptionEntry *options;                  /* the options of this command alone, or NULL */
    /* Returns the exit status, which is EXIT_ERROR if it sets the error. */
    int (*run)(struct invocation *invocation, GError **error);
};

extern const struct command run_command, record_command, report_command, tree_command,
    source_command, hidden_command, ir_command, align_command, compile_time_command, pause_command,
    resume_command, snapshot_command, pack_command, doctor_command, julia_command, python_command,
    kernel_command, answer_command, why_command, holders_command, resident_command, diff_command,
    check_command, html_command, export_command, top_command, attach_command;

/* `argv[0]` is the command's name. Prints the help and exits if that was asked for. */
bool invocation_init(struct invocation *invocation, const struct command *command, char **argv,
                     GError **error);
void invocation_deinit(struct invocation *invocation);

/* The --ir option of the commands that read IR. */

#define IR_OPTION(place)                                                                           \
    {                                                                                              \
        "ir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, place,                                            \
            "Read IR from a .ll or .bc file, or a folder", "PATH"                                  \
    }

void options_add(GOptionContext *context, GOptionEntry option);

/* Sets `index` to the place of `text` among `choices`, which ends with NULL. */
bool parse_choice(const char *option, const char *text, const char *const *choices, int *index,
                  GError **error);

/* Sets the query's region from "NAME", "NAME@3" or "NAME@last". NULL clears it. */
bool query_take_region(struct query *query, const char *text, GError **error);

/* Loads the traces. For text output with no --phase, start-up and compilation are folded away. */
struct profile *command_load(char *const *traces, const struct query *query,
                             struct load_options options, GError **error);

/* As command_load with `follows_calls`, for a view of calls. It refuses the metric of CPU time. */
struct profile *command_load_calls(char *const *traces, const struct query *query, GError **error);

/* As command_load, for a command whose arguments are "TRACE... [FUNC]". Only what was allocated
 * under FUNC is kept. It refuses the metric of CPU time. */
struct profile *command_load_under(struct invocation *invocation, struct load_options options,
                                   GError **error);

/* Runs a command whose arguments are "TRACE... SUBJECT". */
int command_view_subject(struct invocation *invocation, subject_view *view, bool follows_calls,
                         GError **error);

/* `head_start` may be NULL. */
int command_report(char *const *traces, const struct query *query, struct head_start *head_start,
                   GError **error);

#endif
