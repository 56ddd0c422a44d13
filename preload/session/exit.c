/* Ends a process's trace, and tells the user where it is. Later events are still recorded,
 * unless the trace has a spool. */
#include "base/message.h"
#include "base/settings.h"
#include "elf/loader.h"
#include "record/counters.h"
#include "record/lanes.h"
#include "session/session.h"
#include "snapshot/snapshot.h"
#include "store/catalog.h"
#include "store/clock.h"
#include "store/file.h"
#include "store/resident.h"
#include "store/run.h"

/* Writes the path as one word for a shell, which alloctrace will not take for an option. Each byte
 * of it may become four. Returns the end. */
static char *put_shell_word(char *at, const char *path) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@%";
    const char *quote = path[strspn(path, plain)] ? "'" : "";
    at = stpcpy(stpcpy(at, quote), *path == '-' ? "./" : "");
    for (; *path; path++)
        at = stpcpy(at, *path == '\'' ? "'\\''" : (char[]){*path, '\0'});
    return stpcpy(at, quote);
}

void session_name_trace(void) {
    static const char opening[] = "alloctrace: trace written. Read it with: alloctrace report ";
    static char line[sizeof opening + (size_t)4 * PATH_MAX + sizeof "'./'\n"];
    static bool said;
    /* Children stay silent: there may be thousands, and a report mentions them. */
    if (!tracer_owns_trace() || file_header->parent_pid || file_header->stop_errno ||
        setting_is_on(SETTING_QUIET) || __atomic_exchange_n(&said, true, __ATOMIC_SEQ_CST))
        return;
    stpcpy(put_shell_word(stpcpy(line, opening), run_shorten(file_path())), "\n");
    message_write(line);
}

void session_exit(int status, bool is_abrupt) {
    if (!tracer_owns_trace())
        return;
    struct readings before = counters_read();
    EACH_SOURCE(at_exit, is_abrupt);
    snapshot_at_exit();
    resident_sample(true);
    if (loader_refusals())
        catalog_note("A thread kept the loader's list of libraries locked, so the tracer could not "
                     "look at it on %lu occasions. A runtime that was loaded then may have been "
                     "noticed late.",
                     loader_refusals());
    counters_record(NULL, MARK_END, &before);
    file_header->cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    lanes_flush_idle();
    catalog_flush();
    file_header->status = (uint8_t)status;
    STORE(file_header->ending, TRACE_EXITED);
    file_ship(true);
    session_name_trace();
}
