/* What any tracer must pay: a preload that only forwards; or, with -DSTORES, one that also stamps
 * each event and stores it in memory that stays in the cache. */
#include <stddef.h>
#include <stdint.h>

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *old, size_t size) __asm__("__libc_realloc");
void libc_free(void *block) __asm__("__libc_free");

static inline void *store(void *block, size_t size) {
#ifdef STORES
    static _Thread_local volatile struct {
        uint64_t events[256][3];
        uint8_t next;
    } ring __attribute__((tls_model("initial-exec")));
    volatile uint64_t *event = ring.events[ring.next++];
    event[0] = __builtin_ia32_rdtsc();
    event[1] = (uintptr_t)block;
    event[2] = size;
#endif
    return block;
}

void *malloc(size_t size) { return store(libc_malloc(size), size); }
void *calloc(size_t count, size_t size) { return store(libc_calloc(count, size), count * size); }
void *realloc(void *old, size_t size) {
    return store(libc_realloc(old ? store(old, 0) : old, size), size);
}
void free(void *block) { libc_free(block ? store(block, 0) : block); }
