/* The collector for programs that are marked with Intel's ITT. Such a program has a static part of
 * ITT linked in, which loads the library that a variable names, and has it fill in a table of
 * functions. */
#include <limits.h>
#include <stdlib.h>

#include "base/environment.h"
#include "record/call.h"
#include "record/pause.h"
#include "sources/source.h"

#define VARIABLE "INTEL_LIBITTNOTIFY64"

/* Puts this library's path into that variable, unless the user has named another collector. */
static void offer(void) {
    static char entry[sizeof VARIABLE + PATH_MAX] = VARIABLE "=";
    if (environment_get(VARIABLE))
        return;
    image_path(&tracer_image, entry + sizeof VARIABLE, PATH_MAX);
    environment_put(entry);
}

const struct source itt_source = {.install = offer};

/* ---- The layouts that the static half has fixed ---- */

struct itt_function {
    const char *name;
    void **pointer;
    void *first_call, *absent;
    int group;
};

struct itt_global {
    uint64_t magic, version[3], states[3];
    pthread_mutex_t mutex;
    void *library, *error_handler, *library_path;
    struct itt_function *functions;
};

struct itt_id {
    uint64_t parts[3];
};

/* Only the members that programs read. */
struct itt_domain {
    int is_enabled;
    const char *name;
};

struct itt_string {
    const char *text;
};

union itt_handle {
    struct itt_domain domain;
    struct itt_string string;
    uint64_t whole[6];
};

/* ---- The functions ---- */

static union itt_handle *handle_named(unsigned space, const char *name) {
    static union itt_handle disabled;
    struct context *context = name ? context_named(space, NULL, name, strlen(name)) : NULL;
    if (!context || LOAD(context->companion))
        return context ? context->companion : &disabled;
    const struct callee *outer = call_enter_tracer();
    union itt_handle *handle = calloc(1, sizeof *handle);
    if (handle && space == SPACE_ITT_DOMAIN)
        handle->domain = (struct itt_domain){true, context->name};
    else if (handle)
        handle->string.text = context->name;
    void *other = NULL;
    if (!__atomic_compare_exchange_n(&context->companion, &other, handle, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST))
        free(handle);
    call_enter(outer);
    return LOAD(context->companion) ? context->companion : &disabled;
}

static void *create_domain(const char *name) { return handle_named(SPACE_ITT_DOMAIN, name); }
static void *create_string(const char *name) { return handle_named(SPACE_ITT_STRING, name); }

static void pause_all(void) { pause_set(true); }
static void resume_all(void) { pause_set(false); }

enum { SCOPE_HOST = 1 };

static void pause_scope(int scope) {
    if (scope & SCOPE_HOST)
        pause_set(true);
}

static void resume_scope(int scope) {
    if (scope & SCOPE_HOST)
        pause_set(false);
}

static void begin_task(const void *domain, struct itt_id id, struct itt_id parent,
                       const struct itt_string *name) {
    context_begin_region(name ? name->text : NULL);
}

static void begin_timed_task(const void *domain, void *clock, uint64_t time, struct itt_id id,
                             struct itt_id parent, const struct itt_string *name) {
    begin_task(domain, id, parent, name);
}

static void begin_unnamed_task(void) { context_begin_region(NULL); }

static void name_thread(const char *name) { thread_name_this(name ? name : ""); }

EXPORT void start_collector(struct itt_global *global, int groups) __asm__("__itt_api_init");

void start_collector(struct itt_global *global, int groups) {
    static const struct {
        const char *name;
        void *function;
    } offered[] = {
        {"__itt_domain_create", create_domain},
        {"__itt_string_handle_create", create_string},
        {"__itt_pause", pause_all},
        {"__itt_detach", pause_all},
        {"__itt_resume", resume_all},
        {"__itt_pause_scoped", pause_scope},
        {"__itt_resume_scoped", resume_scope},
        {"__itt_task_begin", begin_task},
        {"__itt_task_begin_ex", begin_timed_task},
        {"__itt_task_begin_fn", begin_unnamed_task},
        {"__itt_task_begin_fn_ex", begin_unnamed_task},
        {"__itt_task_end", context_end_region},
        {"__itt_task_end_ex", context_end_region},
        {"__itt_thread_set_name", name_thread},
    };
    bool is_tracing = tracer_start();
    for (const struct itt_function *each = global->functions; each->name; each++) {
        void *function = each->absent;
        for (size_t i = 0; is_tracing && each->group & groups && i < COUNT_OF(offered); i++)
            function = strcmp(offered[i].name, each->name) == 0 ? offered[i].function : function;
        *each->pointer = function;
    }
}
