/* Every C++ operator new and delete. Their arguments are all words, so one signature serves. */
#include <stdlib.h>

#include "elf/image.h"
#include "sources/libc/blocks.h"
#include "sources/libc/capture.h"
#include "sources/libc/hooks.h"

/* X(mangled name, whether the second argument is an alignment) */
#define NEW_OPERATORS(X)                                                                           \
    X(_Znwm, false)                                                                                \
    X(_Znam, false)                                                                                \
    X(_ZnwmRKSt9nothrow_t, false)                                                                  \
    X(_ZnamRKSt9nothrow_t, false)                                                                  \
    X(_ZnwmSt11align_val_t, true)                                                                  \
    X(_ZnamSt11align_val_t, true)                                                                  \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, true)                                                    \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, true)

#define DELETE_OPERATORS(X)                                                                        \
    X(_ZdlPv)                                                                                      \
    X(_ZdaPv)                                                                                      \
    X(_ZdlPvm)                                                                                     \
    X(_ZdaPvm)                                                                                     \
    X(_ZdlPvRKSt9nothrow_t)                                                                        \
    X(_ZdaPvRKSt9nothrow_t)                                                                        \
    X(_ZdlPvSt11align_val_t)                                                                       \
    X(_ZdaPvSt11align_val_t)                                                                       \
    X(_ZdlPvmSt11align_val_t)                                                                      \
    X(_ZdaPvmSt11align_val_t)                                                                      \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t)                                                         \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t)

#define INDEX(name, ...) index##name,
#define NAME(name, ...) #name,
enum { NEW_OPERATORS(INDEX) DELETE_OPERATORS(INDEX) OPERATOR_COUNT };
static const char *const names[] = {NEW_OPERATORS(NAME) DELETE_OPERATORS(NAME)};

static struct real_operator {
    union {
        void *address;
        void *(*allocate)(size_t size, uintptr_t second, uintptr_t third);
        void (*release)(void *block, uintptr_t second, uintptr_t third);
    };
    struct callee callee;
    bool is_allocators; /* defined by the library that also serves malloc */
} operators[OPERATOR_COUNT];

/* A program that replaces operator new may leave some forms out. Those still come here, and end in
 * the program's own operator. The hooks then log nothing, and every block is seen where that
 * operator calls malloc. */
static bool program_has_own;

INLINE void *traced_new(const struct real_operator *real, size_t size, uintptr_t second,
                        uintptr_t third, bool aligned, struct frame caller) {
    struct call call = call_prepare(caller);
    if (unlikely(program_has_own))
        return real->allocate(size, second, third);
    call_enter(&real->callee);
    heap_forget_last_block();
    void *block = real->allocate(size, second, third);
    /* If the operator ran a new-handler or called a helper, its malloc was logged already. */
    if (!call_end(call) || !block || block == heap_last_block())
        return block;
    size_t alignment = aligned ? second : 0;
    if (real->is_allocators)
        log_block(block, size, alignment, caller);
    else
        heap_allocate(block, size, (struct attributes){.alignment = alignment}, caller);
    return block;
}

INLINE void traced_delete(const struct real_operator *real, void *block, uintptr_t second,
                          uintptr_t third, struct frame caller) {
    if (unlikely(program_has_own))
        return real->release(block, second, third);
    struct call call = free_begin(block, &real->callee, caller);
    real->release(block, second, third);
    call_end(call);
}

#define DEFINE_NEW(name, aligned)                                                                  \
    EXPORT void *hook##name(size_t size, uintptr_t second, uintptr_t third) __asm__(#name);        \
    void *hook##name(size_t size, uintptr_t second, uintptr_t third) {                             \
        return traced_new(&operators[index##name], size, second, third, aligned, CALLER_FRAME);    \
    }
NEW_OPERATORS(DEFINE_NEW)

#define DEFINE_DELETE(name)                                                                        \
    EXPORT void hook##name(void *block, uintptr_t second, uintptr_t third) __asm__(#name);         \
    void hook##name(void *block, uintptr_t second, uintptr_t third) {                              \
        traced_delete(&operators[index##name], block, second, third, CALLER_FRAME);                \
    }
DELETE_OPERATORS(DEFINE_DELETE)

/* Stands in where no library defines the operator, for a caller that was bound to our hook before
 * the constructor could withdraw it. */
static void *unbacked_new(size_t size, uintptr_t second, uintptr_t third) {
    enum { GREATEST_ALIGNMENT = PAGE_BYTES };
    bool is_alignment = second && second <= GREATEST_ALIGNMENT && !(second & (second - 1));
    return is_alignment ? aligned_alloc(second, size + !size) : malloc(size + !size);
}

static void unbacked_delete(void *block, uintptr_t second, uintptr_t third) { free(block); }

static void resolve(void) {
    program_has_own = dynamic_find_earlier(names[index_Znwm]).address;
    const struct link_map *allocator = dynamic_find_next("malloc").module;
    for (size_t i = 0; i < OPERATOR_COUNT; i++) {
        struct symbol symbol = dynamic_find_next(names[i]);
        struct real_operator *real = &operators[i];
        struct image image;
        *real = (struct real_operator){.address = symbol.address,
                                       .callee = {(uintptr_t)symbol.address, symbol.size + 1},
                                       .is_allocators = symbol.module == allocator};
        if (!symbol.address && i < index_ZdlPv)
            real->allocate = unbacked_new;
        else if (!symbol.address)
            real->release = unbacked_delete;
        else if (real->is_allocators && image_find((uintptr_t)symbol.address, &image))
            real->callee = (struct callee){image.start, image.end - image.start};
    }
}

static void withdraw_if_unbacked(void) { hooks_withdraw_unbacked(names, OPERATOR_COUNT); }

static void capture(void) {
    for (size_t i = 0; i < OPERATOR_COUNT && !program_has_own; i++)
        if (operators[i].callee.start)
            capture_export(names[i], &operators[i].address);
}

const struct source new_hooks_source = {
    .resolve = resolve, .capture = capture, .prepare = withdraw_if_unbacked};
