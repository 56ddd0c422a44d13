/* Records Numba's heap. Its runtime, NRT, takes every block through three function pointers, so
 * hooks in those count just what Numba's own statistics count. The functions that put a header
 * before the data are hooked too, to learn the size and alignment that were asked for. */
#include "record/heap.h"
#include "elf/image.h"
#include "elf/patch.h"
#include "elf/symtab.h"
#include "record/counters.h"
#include "record/workers.h"
#include "sources/libc/blocks.h"
#include "sources/numba/numba.h"
#include "store/catalog.h"

enum { TYPE_ARRAY, TYPE_REALLOCATION };
static struct heap heap = {"nrt", HEAP_FREES_KNOWN, {"array", "reallocation"}};

static struct allocator {
    void *(*malloc)(size_t size);
    void *(*realloc)(void *old, size_t size);
    void (*free)(void *block);
} real;

/* WAITING while the hook of such a function waits for its block; then the size that NRT took. */
static _Thread_local size_t taken __attribute__((tls_model("initial-exec")));
#define WAITING SIZE_MAX

static void *nrt_malloc(size_t size) {
    struct call call = call_begin(CALLER_FRAME);
    void *block = real.malloc(size);
    bool counted = call_end(call) && block;
    if (taken == WAITING)
        taken = counted ? size : 0;
    else if (counted && heap_ready(&heap))
        heap_allocate_rarely(block, size, (struct attributes){.heap = heap.id}, CALLER_FRAME);
    return block;
}

static void *nrt_realloc(void *old, size_t size) {
    struct call call = resize_begin(heap.id, old, CALLER_FRAME);
    void *block = real.realloc(old, size);
    if (!call_end(call) || !block || !heap_ready(&heap))
        return block;
    if (old)
        heap_free_resized(old, (struct attributes){.heap = heap.id}, CALLER_FRAME);
    heap_allocate_rarely(
        block, size, (struct attributes){.heap = heap.id, .type = heap.types[TYPE_REALLOCATION]},
        CALLER_FRAME);
    return block;
}

static void nrt_free(void *block) {
    struct call call = call_prepare(CALLER_FRAME);
    if (block && call.counted && heap_ready(&heap))
        heap_free(block, (struct attributes){.heap = heap.id}, CALLER_FRAME);
    call_enter(&callee_allocator);
    real.free(block);
    call_end(call);
}

/* X(name, whether the second argument is an alignment) */
#define ALLOCATORS(X)                                                                              \
    X(NRT_MemInfo_alloc, false)                                                                    \
    X(NRT_MemInfo_alloc_safe, false)                                                               \
    X(NRT_MemInfo_alloc_dtor, false)                                                               \
    X(NRT_MemInfo_alloc_dtor_safe, false)                                                          \
    X(NRT_MemInfo_alloc_aligned, true)                                                             \
    X(NRT_MemInfo_alloc_safe_aligned, true)

struct header {
    uintptr_t references, destructor, destructor_argument, data, size, allocator;
};

typedef struct header *header_allocator(size_t size, uintptr_t second);

INLINE struct header *allocate(header_allocator *allocator, size_t size, uintptr_t second,
                               bool aligned, struct frame caller) {
    taken = WAITING;
    struct header *header = allocator(size, second);
    size_t whole = taken;
    taken = 0;
    if (unlikely(!whole || whole == WAITING || !heap_ready(&heap)))
        return header;
    struct attributes attributes = {.heap = heap.id};
    if (header->data - (uintptr_t)header <= whole)
        attributes.offset = header->data - (uintptr_t)header;
    if (aligned) {
        attributes.type = heap.types[TYPE_ARRAY];
        attributes.alignment = (uint32_t)second;
        attributes.padding = whole - size - sizeof *header;
    }
    heap_allocate(header, size, attributes, caller);
    return header;
}

#define DEFINE(name, aligned)                                                                      \
    static header_allocator *real_##name;                                                          \
    static struct header *hook_##name(size_t size, uintptr_t second) {                             \
        return allocate(real_##name, size, second, aligned, CALLER_FRAME);                         \
    }
ALLOCATORS(DEFINE)

/* ---- parallel=True ---- */

typedef void loop_body(void *arguments, void *dimensions, void *steps, void *data);
static void (*real_parallel_for)(loop_body *body, void *arguments, void *dimensions, void *steps,
                                 void *data, size_t rank, size_t count, intptr_t threads);

struct loop {
    loop_body *body;
    void *data;
    struct launch launch;
};

static void run_share(void *arguments, void *dimensions, void *steps, void *data) {
    const struct loop *loop = data;
    struct launch outer = workers_begin(&loop->launch);
    loop->body(arguments, dimensions, steps, loop->data);
    workers_end(outer);
}

static void parallel_for(loop_body *body, void *arguments, void *dimensions, void *steps,
                         void *data, size_t rank, size_t count, intptr_t threads) {
    struct loop loop = {body, data, workers_launch(CALLER_FRAME)};
    real_parallel_for(run_share, arguments, dimensions, steps, &loop, rank, count, threads);
}

/* ---- Getting in ---- */

/* What rtsys.get_allocation_stats reads. It lies just before the allocator's pointers. */
static const struct statistics {
    uint64_t is_enabled, allocations, frees, header_allocations, header_frees;
} * statistics;

static bool count_allocations(uint64_t *allocations) {
    *allocations = LOAD(statistics->allocations);
    return LOAD(statistics->is_enabled) == 1;
}

static void offer_statistics(const struct allocator *pointers) {
    static const struct counter counter = {"nrt", count_allocations};
    statistics = (const struct statistics *)pointers - 1;
    uint64_t allocations;
    if (sys_readable((uintptr_t)statistics)) {
        bool is_counting = count_allocations(&allocations);
        counters_add(&counter, is_counting, allocations);
    }
}

/* The three pointers have no symbol, but are known to lead to Python's raw allocator. */
static bool take_allocator(const void *nrt_function) {
    const void *expected[] = {dynamic_find_first("PyMem_RawMalloc").address,
                              dynamic_find_first("PyMem_RawRealloc").address,
                              dynamic_find_first("PyMem_RawFree").address};
    struct image image;
    struct allocator *pointers = image_find((uintptr_t)nrt_function, &image)
                                     ? image_find_data(&image, expected, COUNT_OF(expected))
                                     : NULL;
    if (!pointers)
        return false;
    real = *pointers;
    offer_statistics(pointers);
    return patch_bytes(pointers, &(struct allocator){nrt_malloc, nrt_realloc, nrt_free},
                       sizeof real);
}

static bool tried, succeeded, is_captured;

static bool has_allocator(const void *nrt_function) {
    if (!tried && !(succeeded = take_allocator(nrt_function)))
        catalog_note("Numba's allocator could not be hooked, so its blocks count as malloc, with "
                     "their headers.");
    tried = true;
    return succeeded;
}

/* Code that was compiled earlier holds the functions' addresses, so their entries are patched. */
void numba_capture(const struct link_map *module) {
    void *exported = dynamic_find_in(module, "PyInit__nrt_python").address;
    if (!exported || tried || !take_allocator(exported))
        return;
    tried = succeeded = is_captured = true;
#define NAME(function, aligned) #function,
    const char *const names[] = {ALLOCATORS(NAME)};
    void *addresses[COUNT_OF(names)], **address = addresses;
    symtab_find(module, names, addresses, COUNT_OF(names));
    bool has_all = true;
#define PATCH(function, aligned)                                                                   \
    has_all &= *address && patch_function(*address, hook_##function, (void **)&real_##function);   \
    address++;
    ALLOCATORS(PATCH)
    if (!has_all)
        catalog_note("Some of Numba's functions could not be hooked, so its arrays count with "
                     "their headers.");
    catalog_gap(GAP_UNNAMED,
                "Numba was running before alloctrace attached. Its functions "
                "have names but no lines, and a parallel loop's workers have no caller. For those, "
                "start the program with alloctrace record.");
}

void *numba_divert(const char *name, void *address) {
    if (strcmp(name, "numba_parallel_for") == 0) {
        real_parallel_for = address;
        return parallel_for;
    }
#define DIVERT(function, aligned)                                                                  \
    if (strcmp(name, #function) == 0 && has_allocator(address) && !is_captured) {                  \
        real_##function = address;                                                                 \
        return hook_##function;                                                                    \
    }
    ALLOCATORS(DIVERT)
    return address;
}
