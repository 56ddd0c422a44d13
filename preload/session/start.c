/* Starts tracing: in a new program, after exec, or in a forked child. A hook may ask for that
 * before the library's constructor has run, since other libraries' constructors allocate. */
#include <errno.h>
#include <pthread.h>

#include "base/after_fork.h"
#include "base/late.h"
#include "base/message.h"
#include "base/settings.h"
#include "elf/dynamic.h"
#include "record/call.h"
#include "record/heap.h"
#include "session/discovery.h"
#include "session/session.h"
#include "snapshot/snapshot.h"
#include "sources/libc/hooks.h"
#include "store/birth.h"
#include "store/catalog.h"
#include "store/file.h"
#include "store/forks.h"
#include "store/run.h"
#include "unwind/reference.h"

/* These outlive a fork. */
static uint32_t last_generation;
static bool may_trace = true;

static bool is_resolved;

/* The first call comes before there is a second thread, since making one allocates; or, if tracing
 * begins late, before any hook is in force. */
void session_resolve(void) {
    if (is_resolved)
        return;
    modules_init();
    EACH_SOURCE(resolve);
    is_resolved = true;
}

static void announce_image(bool is_forked) {
    static char arguments[4096];
    size_t length = sys_read_file("/proc/self/cmdline", arguments, sizeof arguments);
    const struct link_map *allocator = dynamic_find_next("malloc").module;
    CATALOG_WRITE(RECORD_IMAGE, NUMBER(clock_stamp()), TEXT(run_program()),
                  BYTES(arguments, length), TEXT(allocator ? allocator->l_name : ""),
                  NUMBER(is_forked));
}

static void begin_image(void) {
    /* The standard error of a process that was running already is not the user's terminal. */
    if (!began_late)
        message_init();
    clock_init();
    birth_find();
    run_init();
    forks_watch();
    if (run_is_new())
        settings_check_flags();
    for (const struct source *const *source = all_sources; *source; source++)
        may_trace &= !((*source)->disowns_program && (*source)->disowns_program());
}

static void begin_child(void) {
    may_trace &= file_header != NULL; /* the parent could not create a trace, or was to have none */
    clock_find_offset();
    birth_find();
    after_fork_run_all();
    file_abandon();
    may_trace &= !(began_late && all_paused()); /* to pause is to detach */
    for (const struct source *const *source = all_sources; *source; source++)
        may_trace &= !((*source)->disowns_child && (*source)->disowns_child());
}

/* With `is_held`, nothing is recorded until pause_start is called again. Returns 0, or an error
 * number. */
static int open_trace(bool is_forked, bool is_held) {
    int error = file_open(is_forked, pause_at_start());
    if (!error && !(catalog_start() && stacks_reset() && rules_reset() && recorded_init()))
        error = ENOMEM;
    if (error) {
        tracer_stop(error);
        return error;
    }
    announce_image(is_forked);
    snapshot_announce();
    pause_start(is_held);
    tracer_new_epoch();
    if (tracer_state() == TRACER_UNSTARTED)
        STORE(tracer.state, file_header->stop_errno ? TRACER_OFF : TRACER_ON);
    return 0;
}

static void start(void) {
    bool is_forked = last_generation != 0;
    tracer.generation = ++last_generation;
    if (is_forked)
        begin_child();
    else
        begin_image();
    if (!may_trace || !(run_has_children() || run_is_first_process()))
        STORE(tracer.state, TRACER_OFF);
    else
        open_trace(is_forked, hooks_sanitizer());
}

bool session_is_preloaded(void) { return dynamic_find_next("__libc_start_main").address; }

#define QUOTE(name) #name
#define NAME_OF(macro) QUOTE(macro)

bool session_is_exempt(void) {
    return dynamic_find_in(dynamic_first_module(), NAME_OF(TRACE_EXEMPT_SYMBOL)).address;
}

void session_start(void) {
    uint64_t mask = lock_enter(&tracer.start_lock);
    if (!session_is_preloaded() || session_is_exempt())
        STORE(tracer.state, TRACER_OFF);
    if (tracer_state() == TRACER_UNSTARTED)
        start();
    lock_leave(&tracer.start_lock, mask);
}

int session_start_late(void) {
    uint64_t mask = lock_enter(&tracer.start_lock);
    is_resolved &= began_late; /* as an ITT collector, the library has found no real functions */
    began_late = true;
    session_resolve();
    STORE(tracer.state, TRACER_UNSTARTED);
    tracer.generation = ++last_generation;
    pause_forget_parent();
    begin_image();
    may_trace = true;
    int error = open_trace(false, true);
    lock_leave(&tracer.start_lock, mask);
    return error;
}

static void prepare_stacks(void) {
    if (!reference_load())
        catalog_note("libunwind could not be loaded from " LIBUNWIND_FOLDER ", so stacks "
                     "through unusual frames are cut. Install libunwind8; or, if the tracer came "
                     "in a wheel or a tarball, preload it from its own folder.");
    if (setting_is_on(SETTING_VERIFY))
        events_extras |= EXTRA_VERIFY;
    if (setting_text(SETTING_COMPILER_STACKS) && !setting_is_on(SETTING_COMPILER_STACKS))
        events_extras |= EXTRA_NO_COMPILER;
    stints_start();
}

static void call_installers(void) {
    bool has_sanitizer = hooks_sanitizer();
    for (const struct source *const *source = all_sources; *source; source++)
        if ((*source)->install && (!has_sanitizer || (*source)->installs_under_sanitizer))
            (*source)->install();
}

void session_install(void) {
    bool has_sanitizer = hooks_sanitizer();
    if (!has_sanitizer)
        prepare_stacks();
    discovery_run_alone(call_installers);
    if (has_sanitizer)
        return;
    snapshot_install();
    discovery_meet_loaded_modules();
    modules_announce_all(true);
    /* The tracer notices a fork only at the child's first event, which the sample itself picks. */
    if (pause_sample_bytes)
        pthread_atfork(NULL, NULL, thinning_reset);
}

__attribute__((constructor)) static void construct(void) {
    if (!session_is_preloaded())
        return;
    int program_errno = errno;
    session_resolve();
    call_enter(&callee_tracer);
    EACH_SOURCE(prepare);
    if (tracer_start() || run_has_complained())
        run_publish(file_header ? file_header->start_unix_ns : 0);
    if (tracer_start())
        session_install();
    call_enter(NULL);
    errno = program_errno;
}
