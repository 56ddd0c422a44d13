#include <alloctrace/spool.h>
#include <errno.h>
#include <glib/gstdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/attach/obstacles.h"
#include "cli/command.h"
#include "cli/diagnosis.h"
#include "cli/preload.h"
#include "views/terminal.h"

enum severity { FINE, ADVICE, PROBLEM };

G_GNUC_PRINTF(3, 4)
static void say(uint64_t *problems, enum severity severity, const char *format, ...) {
    static const char *const words[] = {"ok", "note", "problem"};
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print(severity == FINE ? DIM : WARNING, "%-9s", words[severity]);
    print(PLAIN, "%s", text);
    newline();
    *problems += severity == PROBLEM;
}

/* Traces a shell into a temporary folder, and reads the trace. */
static void check_tracer(uint64_t *problems) {
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = g_dir_make_tmp("alloctrace-XXXXXX", &error);
    g_autofree char *trace = g_build_filename(folder ? folder : "", "trial.trace", NULL),
                    *said = NULL;
    preload_set(SETTING_QUIET, "1");
    struct query query = {0};
    struct profile *profile =
        folder &&
                preload_set_variables(&(struct recording){.given[SETTING_OUTPUT].text = trace},
                                      &error) &&
                g_spawn_sync(NULL, (char *[]){"/bin/sh", "-c", ":", NULL}, NULL, 0, NULL, NULL,
                             NULL, &said, NULL, &error)
            ? command_load((char *[]){trace, NULL}, &query, (struct load_options){0}, &error)
            : NULL;
    if (said && *said)
        say(problems, PROBLEM, "%s", g_strstrip(said));
    else if (!profile)
        say(problems, PROBLEM, "%s", error->message);
    else
        say(problems, FINE, "The tracer loads, and its trace can be read.");
    for (guint i = 0; profile && i < profile->notes->len; i++)
        say(problems, ADVICE, "%s", (const char *)profile->notes->pdata[i]);
    g_clear_pointer(&profile, profile_free);
    if (folder) {
        g_unlink(trace);
        g_rmdir(folder);
    }
}

static void check_folder(const char *folder, uint64_t *problems) {
    enum { LITTLE = 256 << 20 };
    struct statfs system;
    if (access(folder, W_OK | X_OK) != 0 || statfs(folder, &system) != 0) {
        say(problems, PROBLEM, "A trace cannot be written in %s: %s. Name another place with -o.",
            folder, g_strerror(errno));
        return;
    }
    uint64_t room = system.f_bavail * (uint64_t)system.f_bsize;
    if (room < LITTLE)
        say(problems, ADVICE, "%s has only %s free. Name another place with -o, or set --max-size.",
            folder, format_bytes(room).text);
    else if (spool_is_needed_on((uint64_t)system.f_type))
        say(problems, FINE,
            "%s is on a shared file system, and has %s free. The latest events wait in a local "
            "folder such as /tmp, where they stay if the whole job is killed.",
            folder, format_bytes(room).text);
    else
        say(problems, FINE, "%s can take a trace, and has %s free.", folder,
            format_bytes(room).text);
}

static void check_program(const char *command, uint64_t *problems) {
    struct diagnosis diagnosis = diagnose(command);
    if (diagnosis.obstacle)
        say(problems, PROBLEM, "%s", diagnosis.obstacle);
    else
        say(problems, FINE, "%s can be traced.", diagnosis.path);
    if (diagnosis.advice)
        say(problems, ADVICE, "%s", diagnosis.advice);
}

static void check_ptrace(uint64_t *problems) {
    const char *limit = obstacles_of_system();
    if (limit)
        say(problems, ADVICE, "alloctrace attach needs ptrace. %s", limit);
    else if (!obstacles_can_seize_child())
        say(problems, ADVICE,
            "alloctrace attach needs ptrace, which a sandbox forbids here. Start a container with "
            "--cap-add SYS_PTRACE; or start programs under alloctrace record --paused.");
    else
        say(problems, FINE, "ptrace is allowed, so alloctrace attach can reach your processes.");
}

static int run(struct invocation *invocation, GError **error) {
    const char *output = preload_get(SETTING_OUTPUT);
    g_autofree char *relative = g_path_get_dirname(output ? output : ""),
                    *folder = g_canonicalize_filename(relative, NULL);
    uint64_t problems = 0;
    if (invocation->arguments[0])
        check_program(invocation->arguments[0], &problems);
    check_folder(folder, &problems);
    check_ptrace(&problems);
    check_tracer(&problems);
    print(BOLD, "%s problem%s found.", problems ? format_count(problems).text : "No",
          plural(problems));
    newline();
    return 0;
}

const struct command doctor_command = {
    .name = "doctor",
    .arguments = "[CMD]",
    .summary = "Check whether tracing works here, and what would keep a program from it.",
    .examples = "  alloctrace doctor\n"
                "  alloctrace doctor ./server\n",
    .takes_command = true,
    .run = run,
};
