/* The malloc family. Each function is hooked twice: the exported one forwards to the program's
 * allocator, and the one that libc's own symbol is pointed at forwards to libc's. */
#include <malloc.h>
#include <stdlib.h>

#include "base/late.h"
#include "elf/patch.h"
#include "sources/libc/blocks.h"
#include "sources/libc/capture.h"
#include "sources/libc/hooks.h"
#include "store/catalog.h"
#include "unwind/modules.h"

/* X(result, name, parameters, arguments...) */
#define FAMILY(X)                                                                                  \
    X(void *, malloc, (size_t size), size)                                                         \
    X(void, free, (void *block), block)                                                            \
    OTHERS(X)
#define OTHERS(X)                                                                                  \
    X(void *, calloc, (size_t count, size_t size), count, size)                                    \
    X(void *, realloc, (void *old, size_t size), old, size)                                        \
    X(void *, reallocarray, (void *old, size_t count, size_t size), old, count, size)              \
    X(void, free_sized, (void *block, size_t size), block, size)                                   \
    X(void, free_aligned_sized, (void *block, size_t align, size_t size), block, align, size)      \
    X(int, posix_memalign, (void **block, size_t align, size_t size), block, align, size)          \
    X(void *, aligned_alloc, (size_t align, size_t size), align, size)                             \
    X(void *, memalign, (size_t align, size_t size), align, size)                                  \
    X(void *, valloc, (size_t size), size)                                                         \
    X(void *, pvalloc, (size_t size), size)

#define MEMBER(result, name, parameters, ...) result(*name) parameters;
static struct allocator { FAMILY(MEMBER) } next, libc;

size_t (*blocks_any_usable_size)(void *block);

INLINE void log_from(const struct allocator *allocator, const void *block, size_t size,
                     size_t alignment, struct frame caller) {
    if (allocator == &next)
        log_block(block, size, alignment, caller);
    else
        heap_allocate_rarely(block, size, (struct attributes){.alignment = alignment}, caller);
}

INLINE void *allocated(const struct allocator *allocator, struct call call, void *block,
                       size_t size, size_t alignment, struct frame caller) {
    if (likely(call_end(call) && block))
        log_from(allocator, block, size, alignment, caller);
    return block;
}

/* Asked for no bytes, realloc may free the block and return NULL. */
INLINE void *resized(const struct allocator *allocator, struct call call, const void *old,
                     void *block, size_t size, struct frame caller) {
    if (!call_end(call))
        return block;
    if (old && block)
        heap_free_resized(old, NO_ATTRIBUTES, caller);
    else if (old && size == 0)
        heap_free_afterwards(old, NO_ATTRIBUTES, caller);
    if (block)
        log_from(allocator, block, size, 0, caller);
    return block;
}

#define HOOK(name, ...)                                                                            \
    traced_##name(const struct allocator *real, struct frame caller, __VA_ARGS__)

INLINE void *HOOK(malloc, size_t size) {
    struct call call = call_begin(caller);
    return allocated(real, call, real->malloc(size), size, 0, caller);
}

INLINE void *HOOK(calloc, size_t count, size_t size) {
    struct call call = call_begin(caller);
    return allocated(real, call, real->calloc(count, size), count * size, 0, caller);
}

INLINE void *HOOK(realloc, void *old, size_t size) {
    struct call call = resize_begin(HEAP_MALLOC, old, caller);
    return resized(real, call, old, real->realloc(old, size), size, caller);
}

INLINE void *HOOK(reallocarray, void *old, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        total = SIZE_MAX;
    struct call call = resize_begin(HEAP_MALLOC, old, caller);
    return resized(real, call, old, real->reallocarray(old, count, size), total, caller);
}

INLINE void HOOK(free, void *block) {
    if (unlikely(image_contains(&loader_image, caller.pc)))
        modules_loader_frees(block);
    struct call call = free_begin(block, &callee_allocator, caller);
    real->free(block);
    call_end(call);
}

INLINE void HOOK(free_sized, void *block, size_t size) {
    struct call call = free_begin(block, &callee_allocator, caller);
    real->free_sized ? real->free_sized(block, size) : real->free(block);
    call_end(call);
}

INLINE void HOOK(free_aligned_sized, void *block, size_t align, size_t size) {
    struct call call = free_begin(block, &callee_allocator, caller);
    real->free_aligned_sized ? real->free_aligned_sized(block, align, size) : real->free(block);
    call_end(call);
}

INLINE int HOOK(posix_memalign, void **block, size_t align, size_t size) {
    struct call call = call_begin(caller);
    int error = real->posix_memalign(block, align, size);
    allocated(real, call, error ? NULL : *block, size, align, caller);
    return error;
}

INLINE void *HOOK(aligned_alloc, size_t align, size_t size) {
    struct call call = call_begin(caller);
    return allocated(real, call, real->aligned_alloc(align, size), size, align, caller);
}

INLINE void *HOOK(memalign, size_t align, size_t size) {
    struct call call = call_begin(caller);
    return allocated(real, call, real->memalign(align, size), size, align, caller);
}

INLINE void *HOOK(valloc, size_t size) {
    struct call call = call_begin(caller);
    return allocated(real, call, real->valloc(size), size, PAGE_BYTES, caller);
}

/* jemalloc may lack pvalloc, and must not be asked about the block that libc then returns. */
INLINE void *HOOK(pvalloc, size_t size) {
    struct call call = call_begin(caller);
    return allocated(&libc, call, real->pvalloc(size), size, PAGE_BYTES, caller);
}

#define DEFINE(result, name, parameters, ...)                                                      \
    __attribute__((noinline)) static result next_##name parameters {                               \
        return traced_##name(&next, CALLER_FRAME, __VA_ARGS__);                                    \
    }                                                                                              \
    static result libc_##name parameters { return traced_##name(&libc, CALLER_FRAME, __VA_ARGS__); }
FAMILY(DEFINE)

#define EXPORT_AS_IT_IS(result, name, parameters, ...)                                             \
    EXPORT result name parameters __attribute__((alias("next_" #name)));
OTHERS(EXPORT_AS_IT_IS)

/* In a pause or a sample, malloc and free go straight to libc's allocator for a block that is not
 * logged. That is safe only with libc's, which calls no other hook. Both functions end in jumps, so
 * that the full hooks see the program's own frame. */
static bool next_is_libc;

INLINE bool may_skip(void) {
    return unlikely(allocations_thinned()) && call_is_outermost() && next_is_libc;
}

EXPORT void *malloc(size_t size) {
    bool skips = may_skip() && caller_is_known(RETURN_ADDRESS) && thinning_skips(size);
    return skips ? next.malloc(size) : next_malloc(size);
}

EXPORT void free(void *block) {
    bool skips = may_skip() && recorded_lacks(HEAP_MALLOC, block) &&
                 !image_contains(&loader_image, RETURN_ADDRESS);
    skips ? next.free(block) : next_free(block);
}

static void resolve(void) {
    const struct link_map *libc_module = dynamic_module_named("libc.so");
#define RESOLVE(result, name, ...)                                                                 \
    RESOLVE_NEXT(next, name);                                                                      \
    libc.name = dynamic_find_in(libc_module, #name).address;
    FAMILY(RESOLVE)
    const struct link_map *allocator = dynamic_find_next("malloc").module;
    /* LeakSanitizer recognizes the loader's blocks by malloc's caller, which must not be us. */
    if (hooks_sanitizer()) {
        patch_step_aside(dynamic_find_in(tracer_image.module, "malloc").address, next.malloc);
        patch_step_aside(next_calloc, next.calloc);
        patch_step_aside(next_realloc, next.realloc);
    }
    next_is_libc = allocator == libc_module;
    if (dynamic_find_next("memalign").module == allocator &&
        dynamic_find_next("aligned_alloc").module == allocator &&
        dynamic_find_next("posix_memalign").module == allocator &&
        dynamic_find_next("valloc").module == allocator)
        blocks_any_usable_size = dynamic_find_in(allocator, "malloc_usable_size").address;
}

bool blocks_are_from(const void *function, const char *name) {
    return function == dynamic_find_in(tracer_image.module, name).address ||
           (began_late && function == dynamic_find_next(name).address);
}

static void install(void) {
#define DIVERSION(result, name, ...) {#name, libc_##name},
    const struct hook hooks[] = {FAMILY(DIVERSION)};
    if (!began_late)
        hooks_divert_libc(hooks, COUNT_OF(hooks));
}

static void capture_both(const char *name, void **of_next, void **of_libc, const void *libc_hook) {
    bool is_libcs = *of_next == *of_libc;
    capture_export(name, of_next);
    if (!is_libcs)
        capture_function(name, libc_hook, of_libc);
}

static void capture(void) {
#define CAPTURE_BOTH(result, name, ...)                                                            \
    capture_both(#name, (void **)&next.name, (void **)&libc.name, libc_##name);
    FAMILY(CAPTURE_BOTH)
}

const struct source malloc_hooks_source = {
    .resolve = resolve, .capture = capture, .install = install};
