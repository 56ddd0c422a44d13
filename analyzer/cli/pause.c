/* The commands pause and resume. They set a word in the trace's header, which the program has
 * mapped. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/command.h"
#include "trace/family.h"
#include "trace/spool.h"

/* Returns 1 if the trace's program runs, 0 if not, and -1 after an error. */
static int set_paused(const char *path, uint32_t paused, struct trace_header *header,
                      GError **error) {
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return FAIL(error, "cannot open %s: %s. Name the trace of a program that you are running.",
                    path, g_strerror(errno)) -
               1;
    int spool = spool_open_of(fd, O_RDWR);
    if (spool >= 0) {
        close(fd);
        fd = spool;
    }
    int result = trace_read_header(fd, path, header, error)
                     ? trace_is_being_written(fd) && header->ending == TRACE_RUNNING &&
                           (spool >= 0 || !*header->spool)
                     : -1;
    /* A pause from outside leaves no mark among the events. */
    if (paused)
        header->modes = (header->modes | MODE_WAS_PAUSED) & ~(uint32_t)MODE_MARKS_PAUSES;
    if (result > 0 &&
        (pwrite(fd, &header->modes, sizeof header->modes, offsetof(struct trace_header, modes)) <
             0 ||
         pwrite(fd, &paused, sizeof paused, offsetof(struct trace_header, paused)) < 0))
        result = FAIL(error, "cannot write to %s: %s.", path, g_strerror(errno)) - 1;
    close(fd);
    return result;
}

static int set_family(const char *path, bool paused, GError **error) {
    struct trace_header header, other;
    if (bundle_recognize(path))
        return FAIL(error, "%s is a bundle. Name the trace that the program is writing.", path) +
               EXIT_ERROR;
    int running = set_paused(path, paused, &header, error);
    if (running < 0)
        return EXIT_ERROR;
    g_autoptr(GPtrArray) descendants = family_descendants(path, &header);
    for (guint i = 0; i < descendants->len; i++)
        running += set_paused(descendants->pdata[i], paused, &other, NULL) > 0;
    if (!running)
        return FAIL(error, "the program of %s is not running, at least not on this machine.",
                    path) +
               EXIT_ERROR;
    return 0;
}

static int set_everywhere(char *const *paths, bool paused, GError **error) {
    int status = 0;
    for (; *paths && !status; paths++) {
        g_autoptr(GPtrArray) inside =
            g_file_test(*paths, G_FILE_TEST_IS_DIR) ? family_in_folder(*paths) : NULL;
        int running = 0;
        for (guint i = 0; inside && i < inside->len; i++)
            running += set_paused(inside->pdata[i], paused, &(struct trace_header){0}, NULL) > 0;
        if (inside && !running)
            status = FAIL(error, "no program is writing a trace in %s.", *paths) + EXIT_ERROR;
        else if (!inside)
            status = set_family(*paths, paused, error);
    }
    return status;
}

static int run_pause(struct invocation *invocation, GError **error) {
    return set_everywhere(invocation->arguments, true, error);
}
static int run_resume(struct invocation *invocation, GError **error) {
    return set_everywhere(invocation->arguments, false, error);
}

const struct command pause_command = {
    .name = "pause",
    .arguments = "TRACE...",
    .summary = "Stop recording a running program and its children, until resume.",
    .examples = "  alloctrace pause server.trace\n",
    .fewest_arguments = 1,
    .run = run_pause,
};

const struct command resume_command = {
    .name = "resume",
    .arguments = "TRACE...",
    .summary = "Record a paused program and its children from now on.",
    .examples = "  alloctrace record --paused -o server.trace -- ./server &\n"
                "  alloctrace resume server.trace\n",
    .fewest_arguments = 1,
    .run = run_resume,
};
