/* Records the blocks of a free-threaded Python. Such a build takes objects of every size from a
 * mimalloc of its own, and must stay on it, because its collector walks mimalloc's pages. So hooks
 * are put in front of that allocator, through Python's interface for that. The blocks count as the
 * heap "malloc", as they do in a usual build under PYTHONMALLOC=malloc. */
#include "record/heap.h"
#include "elf/patch.h"
#include "record/call.h"
#include "sources/libc/blocks.h"
#include "sources/python/python.h"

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

/* PyObjectArenaAllocator */
struct arena_allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void (*free)(void *context, void *arena, size_t size);
};

/* Python has an allocator each for raw memory, for buffers and for objects. Some versions take raw
 * memory from malloc, whose hook is then nested in ours. */
enum { DOMAINS = 3 };

static struct allocator real[DOMAINS];
static struct arena_allocator real_arenas;
static void (*get_allocator)(int domain, struct allocator *allocator);
static void (*set_allocator)(int domain, struct allocator *allocator);

INLINE void *allocated(struct call call, void *block, size_t size, struct frame caller) {
    if (likely(call_end(call) && block))
        heap_allocate(block, size, NO_ATTRIBUTES, caller);
    return block;
}

/* Each hook's context is the allocator that it stands in front of. */
static void *hook_malloc(void *context, size_t size) {
    const struct allocator *next = context;
    struct call call = call_begin(CALLER_FRAME);
    return allocated(call, next->malloc(next->context, size), size, CALLER_FRAME);
}

static void *hook_calloc(void *context, size_t count, size_t size) {
    const struct allocator *next = context;
    struct call call = call_begin(CALLER_FRAME);
    return allocated(call, next->calloc(next->context, count, size), count * size, CALLER_FRAME);
}

static void *hook_realloc(void *context, void *old, size_t size) {
    const struct allocator *next = context;
    struct call call = resize_begin(HEAP_MALLOC, old, CALLER_FRAME);
    void *block = next->realloc(next->context, old, size);
    if (!call_end(call) || !block)
        return block;
    if (old)
        heap_free_resized(old, NO_ATTRIBUTES, CALLER_FRAME);
    heap_allocate_rarely(block, size, NO_ATTRIBUTES, CALLER_FRAME);
    return block;
}

static void hook_free(void *context, void *block) {
    const struct allocator *next = context;
    struct call call = free_begin(block, &callee_allocator, CALLER_FRAME);
    next->free(next->context, block);
    call_end(call);
}

/* The hooks go behind the debugging allocator, since Python's collector must find that one in
 * front to know that objects have guards. */
static void hook_domain(int domain, bool is_debugging) {
    struct allocator front,
        hooks = {&real[domain], hook_malloc, hook_calloc, hook_realloc, hook_free};
    get_allocator(domain, &front);
    struct debug_context *debug = is_debugging ? front.context : NULL;
    real[domain] = debug ? debug->inner : front;
    if (debug)
        debug->inner = hooks;
    else
        set_allocator(domain, &hooks);
}

/* Python names its allocator only while nothing stands in front of it. */
static bool hook_if_untouched(void) {
    const char *name = python.allocator_name();
    if (!name)
        return false;
    for (int domain = 0; domain < DOMAINS; domain++)
        hook_domain(domain, strstr(name, "_debug") != NULL);
    return true;
}

/* Python sets its allocators anew if it starts under PYTHONMALLOC or -X dev, or for a second time,
 * which removes the hooks. It asks for an arena after that, to hold its first frame, while it still
 * has one thread. */
static void *allocate_arena(void *context, size_t size) {
    hook_if_untouched();
    return real_arenas.allocate(context, size);
}

/* A Python that starts for a second time first restores its state from a constant copy. */
static void hook_arenas_after_restart(void) {
    const void *words[] = {real_arenas.context, real_arenas.allocate, real_arenas.free};
    struct arena_allocator *copy = image_find_constants(&python.image, words, COUNT_OF(words));
    if (copy)
        patch_bytes(&copy->allocate, &(void *){allocate_arena}, WORD);
}

bool python_hook_mimalloc(const struct link_map *module) {
    void (*get_arenas)(struct arena_allocator *) =
        dynamic_find_in(module, "PyObject_GetArenaAllocator").address;
    void (*set_arenas)(struct arena_allocator *) =
        dynamic_find_in(module, "PyObject_SetArenaAllocator").address;
    get_allocator = dynamic_find_in(module, "PyMem_GetAllocator").address;
    set_allocator = dynamic_find_in(module, "PyMem_SetAllocator").address;
    if (!get_arenas || !set_arenas || !get_allocator || !set_allocator || !python.allocator_name ||
        !hook_if_untouched())
        return false;
    get_arenas(&real_arenas);
    set_arenas(&(struct arena_allocator){real_arenas.context, allocate_arena, real_arenas.free});
    hook_arenas_after_restart();
    return true;
}
