/* The entry point of `alloctrace attach`: starts tracing in a process that has been running, or
 * takes up the trace that the process has. */
#include <alloctrace/attach.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/late.h"
#include "base/message.h"
#include "base/settings.h"
#include "elf/detour.h"
#include "record/call.h"
#include "record/pause.h"
#include "session/discovery.h"
#include "session/session.h"
#include "sources/libc/capture.h"
#include "sources/libc/hooks.h"
#include "store/catalog.h"
#include "store/file.h"
#include "store/resident.h"

/* This outlives a fork, as the hooks do. */
static bool has_hooks;

__attribute__((format(printf, 3, 4))) static void
answer(struct attach_request *request, enum attach_result result, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(request->text, sizeof request->text, format, arguments);
    va_end(arguments);
    request->result = result;
}

static const char *asked_text(const struct attach_request *request, enum setting_id id) {
    return environment_find_in(request->settings, setting_at(id)->variable);
}

static bool asks_for(const struct attach_request *request, enum setting_id id) {
    return environment_flag_of(asked_text(request, id)) != FLAG_OFF;
}

/* ---- A process that has a trace ---- */

static bool differs(const struct attach_request *request, enum setting_id id) {
    const char *asked = asked_text(request, id), *present = setting_text(id);
    switch (setting_at(id)->kind) {
    case SETTING_IS_FLAG:
        return asks_for(request, id) && !setting_is_on(id);
    case SETTING_IS_SIZE:
        return asked && trace_parse_size(asked) != (present ? trace_parse_size(present) : 0);
    default:
        return asked && (!present || strcmp(asked, present) != 0);
    }
}

static void resume(struct attach_request *request) {
    if (tracer_state() != TRACER_ON)
        return answer(
            request, ATTACH_REFUSED,
            "Its trace, %s, has stopped because it could not grow, and a process can have "
            "only one. Restart the program to trace it again.",
            file_path());
    if (sys_access(file_path(), F_OK) == -ENOENT)
        return answer(request, ATTACH_REFUSED,
                      "Its trace, %s, was moved or deleted, and a process can have only one. Move "
                      "it back, or restart the program.",
                      file_path());
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        if (setting_at(id)->option && id != SETTING_OUTPUT && id != SETTING_PAUSED &&
            differs(request, id))
            return answer(request, ATTACH_REFUSED,
                          "It has a trace already, %s, and --%s cannot be changed for that. Attach "
                          "without the option, or restart the program.",
                          file_path(), setting_at(id)->option);
    pause_set(asks_for(request, SETTING_PAUSED));
    answer(request, ATTACH_RESUMED, "%s", file_path());
}

/* ---- A process that has none ---- */

/* Returns why the request cannot be met, or NULL. */
static const char *obstacle_to(const struct attach_request *request) {
    if (!began_late && session_is_preloaded())
        return "It was started with the tracer, but is not traced: it is a child under "
               "--no-children, or its trace could not be created. Restart it.";
    if (session_is_exempt())
        return "It is alloctrace itself, which is never traced. Name another process.";
    if (hooks_sanitizer())
        return "It is built with a sanitizer, which has an allocator of its own. Build it without.";
    if (asked_text(request, SETTING_ALLOCATOR))
        return "A running program cannot change its allocator. Leave out --allocator, or start the "
               "program with alloctrace record.";
    if (asks_for(request, SETTING_CPU) || asks_for(request, SETTING_CPU_ONLY))
        return "CPU samples must be set up in each thread as it starts. Leave out --cpu and "
               "--cpu-only, or start the program with alloctrace record.";
    return NULL;
}

/* From now on, new modules and dlsym find the public API and __gmon_start__, as under LD_PRELOAD.
 * The hooks that no library backs must have been withdrawn. */
static void join_global_scope(void) {
    if (!dlopen(tracer_image.module->l_name, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL))
        dlerror();
}

/* glibc tells where a loaded library's thread-local variables are only after the thread has asked
 * for one in the general way. A snapshot needs to know, so as to leave out the tracer's. */
static void reveal_thread_locals(void) {
    static _Thread_local volatile bool is_revealed __attribute__((tls_model("global-dynamic")));
    is_revealed = !is_revealed;
}

static void capture_all(void) { EACH_SOURCE(capture); }

static void install_hooks(void) {
    detour_end_start_up();
    reveal_thread_locals();
    EACH_SOURCE(prepare);
    discovery_run_alone(capture_all);
    session_install();
    join_global_scope();
    has_hooks = true;
}

/* Nothing is recorded until every hook is in force. Otherwise a block might be logged, and its free
 * missed. */
static void begin(struct attach_request *request) {
    static char settings[sizeof request->settings];
    const char *obstacle = obstacle_to(request);
    if (obstacle)
        return answer(request, ATTACH_REFUSED, "%s", obstacle);
    memcpy(settings, request->settings, sizeof settings);
    environment_use_settings(settings);
    int error = session_start_late();
    if (error)
        return answer(request, ATTACH_REFUSED,
                      "It cannot create %s: %s. Name a place that its user can write to, with -o.",
                      file_path(), message_for_error(error));
    __atomic_or_fetch(&file_header->modes, MODE_LATE, __ATOMIC_SEQ_CST);
    if (!has_hooks)
        install_hooks();
    capture_report();
    resident_sample(true);
    pause_start(false);
    answer(request, ATTACH_STARTED, "%s", file_path());
}

static void serve(struct attach_request *request) {
    /* A forked child learns only now whether it has a trace. */
    if ((has_hooks || (!began_late && session_is_preloaded())) &&
        tracer_state() == TRACER_UNSTARTED)
        tracer_start();
    if (tracer_owns_trace())
        return resume(request);
    const struct callee *outer = call_enter_tracer();
    begin(request);
    call_enter(outer);
}

EXPORT int alloctrace_attach(struct attach_request *request) {
    static uint32_t busy_in; /* a pid, so that a forked child is not bound by its parent's call */
    int program_errno = errno;
    memset(request->settings + sizeof request->settings - 2, 0, 2);
    if (request->version != ATTACH_VERSION) {
        answer(request, ATTACH_REFUSED,
               "It has loaded another version of the tracer. Use that version's alloctrace.");
    } else if (self.lanes_in_use || (self.callee && self.callee != &callee_unseen) ||
               __atomic_exchange_n(&busy_in, sys_pid(), __ATOMIC_SEQ_CST) == sys_pid()) {
        answer(request, ATTACH_BUSY, "The tracer is at work in it. Try again.");
    } else {
        serve(request);
        STORE(busy_in, 0);
    }
    errno = program_errno;
    return (int)request->result;
}
