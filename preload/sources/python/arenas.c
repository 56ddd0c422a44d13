/* Records the arenas that pymalloc cuts small objects from. They are mappings like any other, but
 * have a type, so that the analyzer does not charge one to the line that happened to need it. */
#include "base/after_fork.h"
#include "elf/patch.h"
#include "record/call.h"
#include "record/heap.h"
#include "sources/python/python.h"
#include "store/catalog.h"
#include "store/file.h"

/* PyObjectArenaAllocator */
static struct arena_allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void (*free)(void *context, void *arena, size_t size);
} real;

/* Python takes smaller pieces from the same allocator, to hold its frames. */
enum { SMALLEST_ARENA = 256 << 10 };

static uint32_t arena_type;

AFTER_FORK(forget_arena_type) { arena_type = 0; }

static uint32_t type_of_arenas(void) {
    if (tracer_start() && !LOAD(arena_type) && catalog_lock()) {
        if (!arena_type) {
            uint32_t id = file_next_id(ID_TYPE);
            CATALOG_WRITE(RECORD_TYPE, NUMBER(id), TEXT(TRACE_ARENA_TYPE), NUMBER(HEAP_MMAP));
            STORE(arena_type, id);
        }
        catalog_unlock();
    }
    return LOAD(arena_type);
}

/* Python sets its allocators anew if it starts under PYTHONMALLOC or -X dev, or for a second time,
 * which removes the hooks on them. It asks for an arena after that, for its first object or its
 * first frame, while it still has one thread. The hook on munmap sees an arena's end. */
static void *allocate_arena(void *context, size_t size) {
    python_restore_hooks();
    struct call call = call_begin(CALLER_FRAME);
    void *arena = real.allocate(context, size);
    if (call_end(call) && arena)
        heap_allocate_rarely(
            arena, size,
            (struct attributes){.heap = HEAP_MMAP,
                                .type = size >= SMALLEST_ARENA ? type_of_arenas() : 0},
            CALLER_FRAME);
    return arena;
}

/* A Python that starts for a second time first restores its state from a constant copy. */
static void hook_after_restart(void) {
    const void *words[] = {real.context, real.allocate, real.free};
    struct arena_allocator *copy = image_find_constants(&python.image, words, COUNT_OF(words));
    if (copy)
        patch_bytes(&copy->allocate, &(void *){allocate_arena}, WORD);
}

bool python_hook_arenas(const struct link_map *module) {
    void (*get)(struct arena_allocator *) =
        dynamic_find_in(module, "PyObject_GetArenaAllocator").address;
    void (*set)(struct arena_allocator *) =
        dynamic_find_in(module, "PyObject_SetArenaAllocator").address;
    if (!get || !set)
        return false;
    get(&real);
    /* An allocator that a program has put in Python's place need not use mmap. */
    if (!image_contains(&python.image, (uintptr_t)real.allocate))
        return true;
    set(&(struct arena_allocator){real.context, allocate_arena, real.free});
    if (python.layout.minor_version >= 12 &&
        (python.records_objects || python.layout.is_free_threaded))
        hook_after_restart();
    return true;
}
