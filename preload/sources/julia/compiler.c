/* Hooks Julia's compiler, to note which specialization of which function it is working on.
 *
 * Inference is written in Julia and goes from callee to callee on its own. It is followed by the
 * calls that it makes to the runtime when it begins and finishes a specialization. */
#include <stdio.h>

#include "elf/patch.h"
#include "elf/symtab.h"
#include "record/stints.h"
#include "sources/julia/objects.h"
#include "store/catalog.h"

/* jl_emit_codeinst(ThreadSafeModule &, CodeInstance, CodeInfo, jl_codegen_params_t &) */
#define EMIT                                                                                       \
    "_Z16jl_emit_codeinstRN4llvm3orc16ThreadSafeModuleEP19_jl_code_instance_tP15_jl_code_info_t"   \
    "R19jl_codegen_params_t"

enum { LONGEST_FACT = 1000, INSTANCE_TYPES = 1, CODE_INSTANCE_DEFINITION = 0 };

#define PARAMETERS                                                                                 \
    uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth, uintptr_t fifth,         \
        uintptr_t sixth
#define ARGUMENTS first, second, third, fourth, fifth, sixth

static struct {
    julia_function *compile, *infer, *emit, *evaluate;
    julia_function *reserve, *fulfill;                       /* from Julia 1.12 on */
    julia_function *look_up, *uncompress, *generate, *cache; /* before that */
} real;

static const uintptr_t *instance_type, *nothing;

static _Thread_local struct {
    /* The task and the frame of the innermost hook that began a job. An exception or a task switch
     * may leave them out of date. */
    struct place {
        const void *task, *frame;
    } innermost;
    /* The MethodInstance that inference has just failed to find in its cache, and where. */
    uintptr_t missing, missing_frame;
} state __attribute__((tls_model("initial-exec")));

static bool is_instance(uintptr_t object) { return object_type(object) == *instance_type; }

/* Makes the MethodInstance the thread's job, inside the job that it has now. */
static struct context *begin_job(uintptr_t instance) {
    objects_hold_pages();
    const char *function = is_instance(instance) ? julia_function_name(instance) : "";
    objects_release_pages();
    char name[256];
    (void)snprintf(name, sizeof name, "%.200s\n%lx", function, (unsigned long)instance);
    context_begin_job(name, *function ? strlen(name) : 0);
    struct context *job = *function ? thread_context(CONTEXT_JOB) : NULL;
    if (job)
        job->frame = 0;
    return job;
}

static void add_signature(uintptr_t instance) {
    uintptr_t method = object_field(instance, INSTANCE_DEFINITION);
    if (object_type(method) != *julia.method_type)
        return;
    char text[LONGEST_FACT];
    objects_hold_pages();
    size_t length = (size_t)snprintf(text, sizeof text, "\nat %.400s:%u\ntypes ",
                                     symbol_text(object_field(method, METHOD_FILE)),
                                     (uint32_t)object_field(method, METHOD_LINE));
    julia_spell_type(object_field(instance, INSTANCE_TYPES), text + length, sizeof text - length);
    objects_release_pages();
    context_add_fact(text);
}

/* Begins the inference of a MethodInstance, which becomes its job's companion. `frame` is the
 * machine frame that a callee is inferred below, and 0 for the function that jl_type_infer was
 * given. */
static void begin_inference(uintptr_t instance, uintptr_t frame) {
    struct context *job = begin_job(instance);
    if (!job)
        return;
    job->frame = frame;
    if (!job->companion)
        add_signature(instance);
    job->companion = (void *)instance;
}

/* The job in which this thread is inferring the MethodInstance, or NULL. */
static struct context *inference_of(uintptr_t instance) {
    struct context *job = thread_context(CONTEXT_JOB);
    while (job && job->companion && (uintptr_t)job->companion != instance)
        job = job->parent;
    return job && job->companion ? job : NULL;
}

/* False when the program runs inference itself, as @code_typed does. */
static bool is_inferring(void) {
    const struct context *job = thread_context(CONTEXT_JOB);
    return job && job->companion && state.innermost.task == julia.current_task();
}

/* The callees of a recursive function are finished only together with it. The job that
 * jl_type_infer began is left to end with that call. */
static void end_inference(uintptr_t instance) {
    struct context *job = is_inferring() ? inference_of(instance) : NULL;
    if (job)
        context_switch(CONTEXT_JOB, job->frame ? job->parent : job);
}

struct outer_job {
    struct place place;
    struct context *job;
};

static struct outer_job enter(const void *frame) {
    struct place place = {julia.current_task(), frame};
    if (state.innermost.task != place.task || state.innermost.frame <= place.frame) {
        context_switch(CONTEXT_JOB, NULL);
        state.innermost = (struct place){0};
    }
    struct outer_job outer = {state.innermost, thread_context(CONTEXT_JOB)};
    state.innermost = place;
    return outer;
}

static void *leave(struct outer_job outer, void *result) {
    state.innermost = outer.place;
    context_switch(CONTEXT_JOB, outer.job);
    return result;
}

/* Calls the compiler as a stint. `caller` is the hook's CALLER_FRAME. */
INLINE void *call_compiler(julia_function *function, struct frame caller, PARAMETERS) {
    bool has_begun = stint_begin(caller, (task_reader *)julia.current_task);
    void *result = function(ARGUMENTS);
    if (has_begun)
        stint_end();
    return result;
}

/* The same for a function with which the compiler runs the program's code. */
INLINE void *call_program(julia_function *function, struct frame caller, PARAMETERS) {
    if (!self.stint)
        return function(ARGUMENTS);
    uintptr_t outer = stint_suspend(caller);
    void *result = function(ARGUMENTS);
    stint_resume(outer);
    return result;
}

/* Inference runs a call whose arguments are constants. */
static void *evaluate(PARAMETERS) {
    julia_check_stack();
    return call_program(real.evaluate, CALLER_FRAME, ARGUMENTS);
}

static void *compile(PARAMETERS) {
    julia_check_stack();
    struct outer_job outer = enter(__builtin_frame_address(0));
    begin_job(first);
    return leave(outer, call_compiler(real.compile, CALLER_FRAME, ARGUMENTS));
}

static void *infer(PARAMETERS) {
    julia_check_stack();
    struct outer_job outer = enter(__builtin_frame_address(0));
    begin_inference(first, 0);
    return leave(outer, call_compiler(real.infer, CALLER_FRAME, ARGUMENTS));
}

/* Notes the symbol in a std::string of libstdc++'s, which begins with its address and length. */
static void add_symbol(uintptr_t string) {
    uintptr_t symbol = object_field(string, 0), length = object_field(string, 1);
    char text[LONGEST_FACT];
    if (!length || length > sizeof text || !sys_readable(symbol & -(uintptr_t)WORD) ||
        !sys_readable((symbol + length) & -(uintptr_t)WORD))
        return;
    (void)snprintf(text, sizeof text, "\nsymbol %.*s", (int)length, (const char *)symbol);
    context_add_fact(text);
}

/* The first argument receives two strings: the symbols of the entry wrapper and of the function. */
static void *emit(PARAMETERS) {
    enum { STRING_BYTES = 32 };
    if (!real.infer) /* the rest of this Julia could not be hooked */
        return real.emit(ARGUMENTS);
    julia_check_stack();
    struct outer_job outer = enter(__builtin_frame_address(0));
    uintptr_t instance = object_field(third, CODE_INSTANCE_DEFINITION);
    const struct context *job = begin_job(instance);
    void *result = real.emit(ARGUMENTS);
    if (job && job == thread_context(CONTEXT_JOB)) {
        add_signature(instance);
        add_symbol(first);
        add_symbol(first + STRING_BYTES);
    }
    return leave(outer, result);
}

/* ---- From Julia 1.12 on, inference reserves each MethodInstance while it works on it. ---- */

static void *reserve(PARAMETERS) {
    julia_check_stack();
    void *result = real.reserve(ARGUMENTS);
    if (is_inferring() && !inference_of(first))
        begin_inference(first, UINTPTR_MAX);
    return result;
}

static void *fulfill(PARAMETERS) {
    end_inference(object_field(first, CODE_INSTANCE_DEFINITION));
    return real.fulfill(ARGUMENTS);
}

/* ---- Before that, it misses the MethodInstance in its cache, gets its source, recurses, and
 * caches the result. ---- */

static void *look_up(PARAMETERS) {
    void *found = real.look_up(ARGUMENTS);
    if (!is_inferring())
        return found;
    /* Not every result is cached, but a callee is finished once the stack has unwound past it. */
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    struct context *job = thread_context(CONTEXT_JOB);
    while (job->parent && job->frame && job->frame <= frame)
        job = job->parent;
    context_switch(CONTEXT_JOB, job);
    /* Julia 1.11 passes the cache's owner first. */
    state.missing = (uintptr_t)found != *nothing ? 0 : first == *nothing ? second : first;
    state.missing_frame = frame;
    return found;
}

static void begin_missing(void) {
    uintptr_t instance = state.missing;
    state.missing = 0;
    julia_check_stack();
    if (is_inferring() && !inference_of(instance))
        begin_inference(instance, state.missing_frame);
}

static void *uncompress(PARAMETERS) {
    if (state.missing && object_field(state.missing, INSTANCE_DEFINITION) == first)
        begin_missing();
    return real.uncompress(ARGUMENTS);
}

static void *generate(PARAMETERS) {
    if (state.missing && state.missing == first)
        begin_missing();
    return call_program(real.generate, CALLER_FRAME, ARGUMENTS);
}

static void *cache(PARAMETERS) {
    state.missing = 0;
    end_inference(first);
    return real.cache(ARGUMENTS);
}

#define HOOK(name, hook) patch_named(module, name, hook, (void **)&real.hook)

/* The hooks that end a job are installed before those that begin one. */
static bool follow_callees(const struct link_map *module) {
    if (dynamic_find_in(module, "jl_engine_reserve").address)
        return HOOK("jl_engine_fulfill", fulfill) && HOOK("jl_engine_reserve", reserve);
    return nothing && HOOK("ijl_mi_cache_insert", cache) && HOOK("jl_rettype_inferred", look_up) &&
           HOOK("ijl_uncompress_ir", uncompress) && HOOK("ijl_code_for_staged", generate);
}

bool julia_follow_compiler(const struct link_map *module) {
    instance_type = dynamic_find_first("jl_method_instance_type").address;
    nothing = dynamic_find_first("jl_nothing").address;
    if (!instance_type || !HOOK("jl_compile_method_internal", compile) ||
        !HOOK("jl_type_infer", infer))
        return false;
    if (!follow_callees(module))
        catalog_note(
            "Julia's inference could not be followed into callees, so compile-time charges "
            "it to the function that was called. " JULIA_REMEDY);
    if (stints_are_wanted()) {
        HOOK("ijl_code_for_staged", generate); /* unless follow_callees has done so */
        HOOK("jl_f__call_in_world_total", evaluate);
    }
    return true;
}

void julia_follow_generator(const struct link_map *module) {
    if (real.emit || !strstr(module->l_name, "libjulia-codegen"))
        return;
    void *function;
    symtab_find(module, (const char *[]){EMIT}, &function, 1);
    if (!function || !patch_function(function, emit, (void **)&real.emit))
        catalog_note("Julia's code generator could not be hooked, so compile-time charges lowering "
                     "to the function that was called. Use a Julia that has its symbols.");
}
