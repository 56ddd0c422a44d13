#include "log/tracer.h"

#include <errno.h>

#include "base/environment.h"
#include "base/message.h"
#include "code/dynamic.h"
#include "code/modules.h"
#include "code/symbol_files.h"
#include "hooks/rivals.h"
#include "log/birth.h"
#include "log/catalog.h"
#include "log/clock.h"
#include "log/counters.h"
#include "log/file.h"
#include "log/forks.h"
#include "log/lanes.h"
#include "log/pause.h"
#include "log/recorded.h"
#include "log/resident.h"
#include "log/run.h"
#include "log/stacks.h"
#include "log/thinning.h"
#include "runtimes/probes.h"
#include "unwind/reference.h"

struct tracer tracer;

/* These outlive a fork. */
static uint32_t last_epoch, last_generation;
static bool may_trace = true;

void tracer_new_epoch(void) { STORE(tracer.epoch, ADD(last_epoch, 1)); }

static const char *describe(int error) {
    const char *text =
        error == STOP_AT_MAX_SIZE ? "it has reached ALLOCTRACE_MAX_SIZE" : strerrordesc_np(error);
    return text ? text : "unknown error";
}

void tracer_stop(int error) {
    if (__atomic_exchange_n(&tracer.state, TRACER_OFF, __ATOMIC_SEQ_CST) == TRACER_OFF)
        return;
    tracer_new_epoch();
    if (!file_header) {
        if (!run_has_complained())
            message("cannot create %s: %s. The program runs untraced; set ALLOCTRACE_OUTPUT to a "
                    "place that can be written.",
                    file_path(), describe(error));
        run_note_complaint();
        may_trace = false;
        return;
    }
    STORE(file_header->stop_errno, (uint32_t)error);
    message("tracing stopped: cannot add to %s: %s. The program goes on, and what was written "
            "can be read.",
            file_path(), describe(error));
}

static void announce_image(void) {
    static char arguments[4096];
    size_t length = sys_read_file("/proc/self/cmdline", arguments, sizeof arguments);
    const struct link_map *allocator = dynamic_find_next("malloc").module;
    CATALOG_WRITE(RECORD_IMAGE, NUMBER(clock_stamp()), TEXT(run_program()),
                  BYTES(arguments, length), TEXT(allocator ? allocator->l_name : ""));
}

static void start_image(void) {
    message_init();
    clock_init();
    birth_find();
    run_init();
    forks_watch();
    if (run_is_new())
        environment_check_flags();
}

static void start_child(void) {
    clock_find_offset();
    birth_find();
    run_after_fork(file_header ? file_header->start_unix_ns : 0);
    thinning_reset();
    reference_after_fork();
    lanes_abandon();
    modules_reset();
    resident_reset();
    symbol_files_reset();
    pause_abandon();
    file_abandon();
    may_trace &= !probes_include_this_process();
}

static void start(void) {
    bool forked = last_generation != 0;
    tracer.generation = ++last_generation;
    if (forked)
        start_child();
    else
        start_image();
    if (!may_trace || !(run_has_children() || run_is_first_process())) {
        STORE(tracer.state, TRACER_OFF);
        return;
    }
    int error = file_open(forked);
    if (!error && !(catalog_start() && stacks_reset() && rules_reset() && recorded_init()))
        error = ENOMEM;
    if (error) {
        tracer_stop(error);
        return;
    }
    announce_image();
    pause_start(rivals_sanitizer());
    tracer_new_epoch();
    if (tracer_state() == TRACER_UNSTARTED)
        STORE(tracer.state, file_header->stop_errno ? TRACER_OFF : TRACER_ON);
}

#define QUOTE(name) #name
#define NAME_OF(macro) QUOTE(macro)

bool tracer_is_preloaded(void) { return dynamic_find_next("__libc_start_main").address; }

bool tracer_start(void) {
    if (tracer_state() == TRACER_UNSTARTED) {
        uint64_t mask = lock_enter(&tracer.start_lock);
        if (!tracer_is_preloaded() ||
            dynamic_find_in(dynamic_first_module(), NAME_OF(TRACE_EXEMPT_SYMBOL)).address)
            STORE(tracer.state, TRACER_OFF);
        if (tracer_state() == TRACER_UNSTARTED)
            start();
        lock_leave(&tracer.start_lock, mask);
    }
    return tracer_state() == TRACER_ON;
}

bool tracer_owns_trace(void) {
    return tracer_state() != TRACER_UNSTARTED && file_header && file_header->pid == sys_pid();
}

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

void tracer_say_farewell(void) {
    static const char opening[] = "alloctrace: trace written. Read it with: alloctrace report ";
    static char line[sizeof opening + (size_t)4 * PATH_MAX + sizeof "'./'\n"];
    static bool said;
    /* Children stay silent: there may be thousands, and a report mentions them. */
    if (!tracer_owns_trace() || file_header->parent_pid || file_header->stop_errno ||
        environment_flag("ALLOCTRACE_QUIET") || __atomic_exchange_n(&said, true, __ATOMIC_SEQ_CST))
        return;
    stpcpy(put_shell_word(stpcpy(line, opening), run_shorten(file_path())), "\n");
    message_write(line);
}

void tracer_exit(int status) {
    if (!tracer_owns_trace())
        return;
    struct readings before = counters_read();
    resident_sample(true);
    counters_record(NULL, MARK_END, &before);
    file_header->cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    symbol_files_finish();
    lanes_flush_idle();
    catalog_flush();
    file_header->status = (uint8_t)status;
    STORE(file_header->ending, TRACE_EXITED);
    tracer_say_farewell();
}
