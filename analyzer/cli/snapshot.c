/* The command snapshot. It asks a running program for one, as <alloctrace/snapshot_format.h> says,
 * and waits until that is in the trace. */
#include <alloctrace/snapshot_format.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/process.h"
#include "trace/bundle.h"
#include "trace/catalog.h"
#include "trace/snapshot.h"
#include "trace/spool.h"

enum { NAP_US = 100, LONG_NAP_US = 1000 };
enum { INSIST_AFTER_US = 2 * G_USEC_PER_SEC, PATIENCE_US = 10 * G_USEC_PER_SEC };

struct writer {
    const char *path;
    int fd;                      /* of the trace or its spool */
    struct trace_header *header; /* mapped */
    pid_t pid;
    int64_t answer_us; /* how long the last request took */
};

#define READ(member) __atomic_load_n(&writer->header->member, __ATOMIC_SEQ_CST)
#define WRITE(member, value) __atomic_store_n(&writer->header->member, value, __ATOMIC_SEQ_CST)

static void writer_deinit(struct writer *writer) {
    if (writer->header)
        munmap(writer->header, sizeof *writer->header);
    if (writer->fd >= 0)
        close(writer->fd);
}

static bool is_running(const struct writer *writer) {
    return trace_is_being_written(writer->fd) && READ(ending) == TRACE_RUNNING;
}

static bool fail_as_ended(const struct writer *writer, GError **error) {
    return FAIL(error,
                "the program of %s is not running, at least not on this machine. For a snapshot "
                "at its exit, record it with --snapshot.",
                writer->path);
}

static bool writer_open(struct writer *writer, GError **error) {
    const char *path = writer->path;
    struct trace_header header;
    if (bundle_recognize(path))
        return FAIL(error, "%s is a bundle. Name the trace that the program is writing.", path);
    writer->fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    if (writer->fd < 0)
        return FAIL(error, "cannot open %s: %s. Name the trace of a program that you are running.",
                    path, g_strerror(errno));
    int spool = spool_open_of(writer->fd, O_RDWR);
    if (spool >= 0) {
        close(writer->fd);
        writer->fd = spool;
    }
    if (!trace_read_header(writer->fd, path, &header, error))
        return false;
    void *mapped = mmap(NULL, sizeof header, PROT_READ | PROT_WRITE, MAP_SHARED, writer->fd, 0);
    if (mapped == MAP_FAILED)
        return FAIL(error, "cannot map %s: %s.", path, g_strerror(errno));
    writer->header = mapped;
    if (!is_running(writer) || (spool < 0 && *header.spool))
        return fail_as_ended(writer, error);
    if (header.stop_errno)
        return FAIL(error,
                    "tracing into %s has stopped, as alloctrace report explains. Record "
                    "the program again, with more room.",
                    path);
    writer->pid = process_find(&header);
    if (!writer->pid)
        return FAIL(error,
                    "the process of %s cannot be seen from here. Run this command on its "
                    "machine, and in its container or outside all containers.",
                    path);
    return true;
}

/* Sends the request to the thread whose turn it is. Returns 0 or an error number. */
static int send_request(const struct writer *writer, unsigned turn, bool insists) {
    int number = (int)READ(snapshot_signal);
    pid_t tid = process_choose_thread(writer->pid, number, turn);
    if (!tid)
        return EAGAIN;
    g_autofree char *call = process_read_file(writer->pid, tid, "syscall");
    siginfo_t info = {.si_signo = number,
                      .si_errno = insists ? SNAPSHOT_INSIST : SNAPSHOT_ASK,
                      .si_code = SI_QUEUE};
    info.si_value.sival_ptr = (void *)snapshot_call_hint(call);
    WRITE(snapshot_errno, 0);
    WRITE(snapshot_asked, READ(snapshot_answered) + 1);
    if (READ(ending) != TRACE_RUNNING)
        return EAGAIN;
    if (syscall(SYS_rt_tgsigqueueinfo, writer->pid, tid, number, &info) == 0)
        return 0;
    return errno == ESRCH ? EAGAIN : errno;
}

/* Returns the process's answer. A snapshot that has begun is awaited for as long as it takes. */
static int await_answer(const struct writer *writer, int64_t deadline) {
    while (READ(snapshot_answered) != READ(snapshot_asked)) {
        bool has_begun = READ(snapshot_errno) == EINPROGRESS;
        if (!trace_is_being_written(writer->fd))
            return ECANCELED;
        if (!has_begun && g_get_monotonic_time() > deadline)
            return ETIMEDOUT;
        g_usleep(has_begun ? LONG_NAP_US : NAP_US);
    }
    return (int)READ(snapshot_errno);
}

static int ask(struct writer *writer) {
    int64_t start = g_get_monotonic_time();
    for (unsigned turn = 0;; turn++) {
        int64_t waited = g_get_monotonic_time() - start;
        int result = send_request(writer, turn, waited > INSIST_AFTER_US);
        if (!result)
            result = await_answer(writer, start + PATIENCE_US);
        writer->answer_us = g_get_monotonic_time() - start - waited;
        WRITE(snapshot_asked, READ(snapshot_answered));
        if (result != EAGAIN)
            return result;
        if (!is_running(writer))
            return ECANCELED;
        if (waited > PATIENCE_US)
            return ETIMEDOUT;
        g_usleep(NAP_US);
    }
}

static bool explain(const struct writer *writer, int result, GError **error) {
    const char *path = writer->path;
    switch (result) {
    case ECANCELED:
        return fail_as_ended(writer, error);
    case EPERM:
        return FAIL(error,
                    "you may not signal process %d, which writes %s. Run this command as "
                    "its user, or as root.",
                    writer->pid, path);
    case ETIMEDOUT:
        return FAIL(error,
                    "process %d did not answer within %d seconds. It may be waiting for a "
                    "device, or block signal %u by its own system calls. Try again, or "
                    "record it with --snapshot.",
                    writer->pid, PATIENCE_US / G_USEC_PER_SEC, READ(snapshot_signal));
    case STOP_AT_MAX_SIZE:
        return FAIL(error, "the snapshot does not fit in %s. Record with a greater --max-size.",
                    path);
    default:
        return FAIL(error,
                    "process %d could not add a snapshot to %s: %s. It needs /proc, two free "
                    "file descriptors, a few MiB of memory, and room on the disk.",
                    writer->pid, path, g_strerror(result));
    }
}

static bool check_process(const struct writer *writer, GError **error) {
    enum { START_UP_US = G_USEC_PER_SEC };
    /* A process takes requests from the end of the tracer's constructor. */
    for (int waited = 0; !READ(snapshot_signal) && waited < START_UP_US; waited += LONG_NAP_US)
        g_usleep(LONG_NAP_US);
    if (!process_catches(writer->pid, (int)READ(snapshot_signal)))
        return FAIL(error,
                    "process %d takes no snapshots: it has a sanitizer, or an older "
                    "liballoctrace.so. Record it again without the one, or with this "
                    "alloctrace.",
                    writer->pid);
    if (process_is_stopped(writer->pid))
        return FAIL(error,
                    "process %d is stopped, by a signal or a debugger. Let it continue, as "
                    "with kill -CONT %d, and try again.",
                    writer->pid, writer->pid);
    return true;
}

static bool describe_last(const struct writer *writer, GError **error) {
    const char *path = writer->path;
    struct trace *trace = trace_open(path, error);
    if (!trace)
        return false;
    g_autoptr(GPtrArray) snapshots = snapshots_read(trace, NULL);
    if (snapshots->len) {
        const struct snapshot *last = snapshots->pdata[snapshots->len - 1];
        struct catalog catalog;
        catalog_init(&catalog, trace);
        double seconds = catalog_seconds_at(&catalog, last->stamp);
        printf(
            "Snapshot %u is in %s. It was taken at %.3f s, and stopped the program for %.3f s.\n",
            snapshots->len, path, seconds, (double)writer->answer_us / G_USEC_PER_SEC);
        if (!snapshot_is_exact(last))
            puts("It may lack pointers, since a thread could not be stopped in the program's own "
                 "code, or some memory could not be read.");
        catalog_deinit(&catalog);
    }
    trace_close(trace);
    return snapshots->len || FAIL(error, "the snapshot cannot be read from %s. Try again.", path);
}

static bool take_snapshot(const char *path, GError **error) {
    __attribute__((cleanup(writer_deinit))) struct writer writer = {.path = path, .fd = -1};
    if (!writer_open(&writer, error) || !check_process(&writer, error))
        return false;
    /* Commands take turns. This lock is apart from the writer's on a local file system. */
    for (int64_t deadline = g_get_monotonic_time() + PATIENCE_US;
         flock(writer.fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
         g_get_monotonic_time() < deadline;)
        g_usleep(LONG_NAP_US);
    int result = ask(&writer);
    return result ? explain(&writer, result, error) : describe_last(&writer, error);
}

static int run_snapshot(struct invocation *invocation, GError **error) {
    for (char *const *path = invocation->arguments; *path; path++)
        if (!take_snapshot(*path, error))
            return EXIT_ERROR;
    return 0;
}

const struct command snapshot_command = {
    .name = "snapshot",
    .arguments = "TRACE...",
    .summary = "Add a snapshot of pointers and pages to the trace of a running program.",
    .examples = "  alloctrace record -o server.trace -- ./server &\n"
                "  alloctrace snapshot server.trace\n"
                "  alloctrace holders server.trace\n",
    .fewest_arguments = 1,
    .run = run_snapshot,
};
