/* Puts hooks in front of Python's allocators, through Python's interface for that. They have two
 * jobs.
 *
 * With --objects, or in a measurement that asks for objects, they record Python's blocks in the
 * heap "python". What Python's allocator takes from malloc and mmap is nested in their calls, and
 * so is not counted again.
 *
 * A free-threaded Python takes objects of every size from a mimalloc of its own, and must stay on
 * it, because its collector walks mimalloc's pages. So such a build always has the hooks. Without
 * --objects its blocks count as the heap "malloc", as a usual build's do under PYTHONMALLOC=malloc.
 */
#include "record/heap.h"
#include "base/late.h"
#include "base/settings.h"
#include "elf/dynamic.h"
#include "record/call.h"
#include "snapshot/snapshot.h"
#include "sources/libc/blocks.h"
#include "sources/public.h"
#include "sources/python/objects.h"
#include "sources/python/python.h"
#include "store/catalog.h"

/* PyMemAllocatorEx */
struct allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *old, size_t size);
    void (*free)(void *context, void *block);
};

/* The context of Python's debugging allocator, which adds guards around another one's blocks. */
struct debug_context {
    char domain;
    struct allocator inner;
};

/* The context of a hook. */
static struct hooked {
    struct allocator next;
    enum python_domain domain;
} hooked[DOMAINS];

static void (*get_allocator)(int domain, struct allocator *allocator);
static void (*set_allocator)(int domain, struct allocator *allocator);
static void *(*object_malloc)(size_t size);
static void (*object_free)(void *block);

static uint32_t requests;      /* for objects: --objects is one, and so is each such measurement */
static bool was_requested;     /* so the heap "python" may have blocks */
static bool has_malloc_blocks; /* some of Python's blocks may be in the heap "malloc" */
static bool awaits_teardown;
static bool was_passed; /* a hook has passed a call on without recording it */

/* ---- The hooks ---- */

INLINE bool records_objects(const struct hooked *hook) {
    return LOAD(requests) && hook->domain != DOMAIN_RAW;
}

/* True if a call is left to the hooks on malloc, as if these were not there. */
INLINE bool stands_aside(void) {
    if (likely(LOAD(requests) || python.layout.is_free_threaded))
        return false;
    return was_passed = true;
}

INLINE void *noticed(void *block, size_t size) {
    if (unlikely(size >= SMALLEST_CLASS) && was_requested)
        types_forget_at(block);
    return block;
}

INLINE void *allocated(const struct hooked *hook, void *block, size_t size, bool is_blank,
                       struct frame caller) {
    if (likely(records_objects(hook)))
        objects_log(block, size, hook->domain, is_blank, &caller);
    else
        heap_allocate(block, size, NO_ATTRIBUTES, caller);
    return block;
}

INLINE struct call allocation_begin(const struct hooked *hook, struct frame caller) {
    if (records_objects(hook))
        objects_before_allocation();
    return call_begin(caller);
}

static void *hook_malloc(void *context, size_t size) {
    const struct hooked *hook = context;
    if (stands_aside())
        return noticed(hook->next.malloc(hook->next.context, size), size);
    struct call call = allocation_begin(hook, CALLER_FRAME);
    void *block = noticed(hook->next.malloc(hook->next.context, size), size);
    return call_end(call) && block ? allocated(hook, block, size, true, CALLER_FRAME) : block;
}

static void *hook_calloc(void *context, size_t count, size_t each) {
    const struct hooked *hook = context;
    size_t size = count * each;
    if (stands_aside())
        return noticed(hook->next.calloc(hook->next.context, count, each), size);
    struct call call = allocation_begin(hook, CALLER_FRAME);
    void *block = noticed(hook->next.calloc(hook->next.context, count, each), size);
    return call_end(call) && block ? allocated(hook, block, size, false, CALLER_FRAME) : block;
}

/* True if the block may have been logged in the heap "python". */
INLINE bool may_be_object(const struct hooked *hook, const void *block) {
    if (!block || !was_requested || hook->domain == DOMAIN_RAW)
        return false;
    objects_before_release(block);
    return LOAD(python_heap.id) && (LOAD(requests) || !recorded_lacks(python_heap.id, block));
}

static void *hook_realloc(void *context, void *old, size_t size) {
    const struct hooked *hook = context;
    bool was_object = may_be_object(hook, old);
    struct attributes of_object = {.heap = python_heap.id};
    if (stands_aside()) {
        if (was_object)
            heap_free(old, of_object, CALLER_FRAME);
        return hook->next.realloc(hook->next.context, old, size);
    }
    bool is_object = records_objects(hook);
    /* A block from before the last change of heaps is freed in the heap that it may be in. */
    if (is_object ? old && has_malloc_blocks : was_object)
        heap_free(old, is_object ? NO_ATTRIBUTES : of_object, CALLER_FRAME);
    if (is_object && !old)
        objects_before_allocation();
    struct attributes heap = is_object ? of_object : NO_ATTRIBUTES;
    struct call call = resize_begin(heap.heap, old, CALLER_FRAME);
    void *block = hook->next.realloc(hook->next.context, old, size);
    if (!call_end(call) || !block)
        return block;
    if (old)
        heap_free_resized(old, heap, CALLER_FRAME);
    return allocated(hook, block, size, !old, CALLER_FRAME);
}

/* Stands in for the free function alone, where only a snapshot needs to know of the shut-down. */
static void (*free_before_watch)(void *context, void *block);

static void watch_free(void *context, void *block) {
    if (unlikely(python.is_finalizing()))
        snapshot_at_teardown(block);
    free_before_watch(context, block);
}

static void hook_free(void *context, void *block) {
    const struct hooked *hook = context;
    if (may_be_object(hook, block)) {
        if (awaits_teardown && unlikely(python.is_finalizing()) &&
            __atomic_exchange_n(&awaits_teardown, false, __ATOMIC_RELAXED)) {
            log_mark(MARK_TEARDOWN, CALLER_FRAME);
            snapshot_at_teardown(block);
        }
        heap_free(block, (struct attributes){.heap = python_heap.id}, CALLER_FRAME);
    }
    /* The hook on free is left to log too, in case the block was counted there. */
    if (!python.layout.is_free_threaded)
        return hook->next.free(hook->next.context, block);
    if (!python.records_objects && unlikely(snapshot_is_due()) && python.is_finalizing())
        snapshot_at_teardown(block);
    bool is_done = records_objects(hook) && !has_malloc_blocks;
    struct call call = free_begin(is_done ? NULL : block, &callee_allocator, CALLER_FRAME);
    hook->next.free(hook->next.context, block);
    call_end(call);
}

/* ---- Getting in ---- */

/* A running Python may read an allocator while it is being replaced, and so pair the old context
 * with a new function or the reverse. These hooks therefore need no context, and the old one stays.
 * Each ends in a jump, so that the real hook sees Python's frame. */
#define DEFINE_BOUND(domain)                                                                       \
    static void *malloc_##domain(void *unused, size_t size) {                                      \
        return hook_malloc(&hooked[domain], size);                                                 \
    }                                                                                              \
    static void *calloc_##domain(void *unused, size_t count, size_t each) {                        \
        return hook_calloc(&hooked[domain], count, each);                                          \
    }                                                                                              \
    static void *realloc_##domain(void *unused, void *old, size_t size) {                          \
        return hook_realloc(&hooked[domain], old, size);                                           \
    }                                                                                              \
    static void free_##domain(void *unused, void *block) { hook_free(&hooked[domain], block); }
DEFINE_BOUND(DOMAIN_RAW)
DEFINE_BOUND(DOMAIN_BUFFERS)
DEFINE_BOUND(DOMAIN_OBJECTS)

#define BOUND(domain)                                                                              \
    [domain] = {NULL, malloc_##domain, calloc_##domain, realloc_##domain, free_##domain}
static const struct allocator bound[DOMAINS] = {BOUND(DOMAIN_RAW), BOUND(DOMAIN_BUFFERS),
                                                BOUND(DOMAIN_OBJECTS)};

static void hook_domain(enum python_domain domain, bool goes_behind) {
    struct allocator front,
        hooks = {&hooked[domain], hook_malloc, hook_calloc, hook_realloc, hook_free};
    get_allocator(domain, &front);
    struct debug_context *debug = goes_behind ? front.context : NULL;
    hooked[domain] = (struct hooked){debug ? debug->inner : front, domain};
    if (began_late) {
        hooks = bound[domain];
        hooks.context = hooked[domain].next.context;
    }
    if (debug)
        debug->inner = hooks;
    else
        set_allocator(domain, &hooks);
}

/* A usual build takes raw memory from malloc, which is hooked already. In a free-threaded one the
 * hooks go behind the debugging allocator, since the collector must find that one in front to know
 * that objects have guards. */
static void hook_domains(bool is_debugging) {
    bool is_free_threaded = python.layout.is_free_threaded;
    types_guard_bytes = is_debugging && is_free_threaded ? 2 * WORD : 0;
    for (enum python_domain domain = is_free_threaded ? DOMAIN_RAW : DOMAIN_BUFFERS;
         domain < DOMAINS; domain++)
        hook_domain(domain, is_debugging && is_free_threaded);
}

static bool hooks_from_start(void) {
    return python.layout.is_free_threaded || python.records_objects;
}

/* Python names its allocator only while nothing stands in front of it. */
static bool hook_if_untouched(void) {
    const char *name = python.allocator_name();
    if (!name)
        return false;
    hook_domains(strstr(name, "_debug") != NULL);
    awaits_teardown = python.records_objects;
    return true;
}

void python_restore_hooks(void) {
    if (began_late && !LOAD(python.counts_all)) /* another thread may be setting the first hooks */
        return;
    if (set_allocator && hooks_from_start() && hook_if_untouched())
        has_malloc_blocks |= !python.layout.is_free_threaded;
}

static bool find_functions(const struct link_map *module) {
    get_allocator = dynamic_find_in(module, "PyMem_GetAllocator").address;
    object_malloc = dynamic_find_in(module, "PyObject_Malloc").address;
    object_free = dynamic_find_in(module, "PyObject_Free").address;
    python.type_type = python_find_data(module, "PyType_Type");
    python.string_type = python_find_data(module, "PyUnicode_Type");
    python.dict_next = dynamic_find_in(module, "PyDict_Next").address;
    python.holds_gil = dynamic_find_in(module, "PyGILState_Check").address;
    if (get_allocator && object_malloc && object_free && python.type_type && python.string_type &&
        python.dict_next && python.holds_gil && python.allocator_name)
        set_allocator = dynamic_find_in(module, "PyMem_SetAllocator").address;
    return set_allocator;
}

static void watch_for_teardown(void) {
    struct allocator allocator;
    get_allocator(DOMAIN_OBJECTS, &allocator);
    free_before_watch = allocator.free;
    allocator.free = watch_free;
    set_allocator(DOMAIN_OBJECTS, &allocator);
}

bool python_hook_allocators(const struct link_map *module) {
    python.records_objects = setting_is_on(SETTING_OBJECTS);
    bool can_hook = find_functions(module) && python_hook_arenas(module);
    if (can_hook && !python.records_objects && snapshot_is_due() && !python.layout.is_free_threaded)
        watch_for_teardown();
    if (!hooks_from_start())
        return true;
    if (!can_hook || (python.layout.is_free_threaded && !hook_if_untouched()))
        return python.records_objects = false;
    /* Python 3.12 crashes if it is asked for its allocator's name before it has started. */
    if (!python.layout.is_free_threaded)
        hook_domains(false);
    awaits_teardown = python.records_objects;
    /* A Python that was loaded late may have been running before the tracer met it. */
    has_malloc_blocks = began_late || python.thread_state() != NULL;
    requests = was_requested = python.records_objects;
    return python.counts_all = true;
}

/* ---- Objects for one measurement ---- */

/* True if Python's calls reach the hooks, which must be standing aside. Another hook, such as
 * tracemalloc's, may be in front of them. It may also have removed them along with itself. */
static bool hooks_are_reached(void) {
    was_passed = false;
    const struct callee *outer = call_enter_tracer();
    object_free(object_malloc(1));
    call_enter(outer);
    return was_passed || python.layout.is_free_threaded;
}

/* Records objects until the matching objects_end. Returns 0 if that is not possible. Both functions
 * need the GIL. */
PUBLIC(int, objects_begin, void) {
    if (!set_allocator || (python.layout.is_free_threaded && !python.counts_all))
        return 0;
    if (!LOAD(requests)) {
        has_malloc_blocks = was_requested = true;
        if (!hooks_are_reached())
            hook_domains(false);
    }
    ADD(requests, 1);
    return 1;
}

PUBLIC(void, objects_end, void) {
    objects_before_allocation();
    if (ADD(requests, -1) == 0 && !hooks_are_reached())
        catalog_gap(GAP_ALLOCATOR,
                    "Some of Python's objects were not counted, because tracemalloc or a similar "
                    "tool was stopped during a measurement that began after it. Stop it outside.");
}
