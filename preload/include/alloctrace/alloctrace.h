/* Lets a program steer alloctrace. Copy this file or install it; there is nothing to link.
 * Without the tracer every call does nothing. C99 or C++, with gcc or clang. */
#ifndef ALLOCTRACE_H
#define ALLOCTRACE_H

#include <dlfcn.h>
#include <stddef.h>

/* Whether the tracer is there, paused or not. */
static inline int alloctrace_is_present(void);

/* For the whole process. They do not nest. */
static inline void alloctrace_pause(void);
static inline void alloctrace_resume(void);

/* What this thread does in between is in the region. Regions nest. The name is copied. */
static inline void alloctrace_region_begin(const char *name);
static inline void alloctrace_region_end(void);

/* The blocks of a pool of your own, as a heap of that name. Call the first once you have the block,
 * and the others before the blocks can be handed out again. */
static inline void alloctrace_pool_allocate(const char *pool, const void *block, size_t size);
static inline void alloctrace_pool_free(const char *pool, const void *block);
static inline void alloctrace_pool_free_all(const char *pool);

/* ---- The rest is no interface. ---- */

/* Weak references would do, but a linker sets them to 0 in a program that is not position
 * independent. */
static inline void *alloctrace_find_(void **known, const char *name) {
    void *found = __atomic_load_n(known, __ATOMIC_RELAXED);
    if (!found) {
        found = dlsym(NULL, name);
        if (!found)
            (void)dlerror();
        found = found ? found : (void *)known;
        __atomic_store_n(known, found, __ATOMIC_RELAXED);
    }
    return found == (void *)known ? NULL : found;
}

#define ALLOCTRACE_CALL_(name, parameters, arguments)                                              \
    static void *known;                                                                            \
    void *address = alloctrace_find_(&known, "alloctrace_v1_" #name);                              \
    void(*function) parameters;                                                                    \
    __builtin_memcpy(&function, &address, sizeof address);                                         \
    if (address)                                                                                   \
        function arguments;                                                                        \
    __asm__ volatile("") /* no tail call, which would take the caller off the stack */

static inline int alloctrace_is_present(void) {
    static void *known;
    return alloctrace_find_(&known, "alloctrace_v1_pause") != NULL;
}

static inline void alloctrace_pause(void) { ALLOCTRACE_CALL_(pause, (void), ()); }
static inline void alloctrace_resume(void) { ALLOCTRACE_CALL_(resume, (void), ()); }

static inline void alloctrace_region_begin(const char *name) {
    ALLOCTRACE_CALL_(region_begin, (const char *), (name));
}
static inline void alloctrace_region_end(void) { ALLOCTRACE_CALL_(region_end, (void), ()); }

static inline void alloctrace_pool_allocate(const char *pool, const void *block, size_t size) {
    ALLOCTRACE_CALL_(pool_allocate, (const char *, const void *, size_t), (pool, block, size));
}

static inline void alloctrace_pool_free(const char *pool, const void *block) {
    ALLOCTRACE_CALL_(pool_free, (const char *, const void *), (pool, block));
}

static inline void alloctrace_pool_free_all(const char *pool) {
    ALLOCTRACE_CALL_(pool_free_all, (const char *), (pool));
}

#endif
