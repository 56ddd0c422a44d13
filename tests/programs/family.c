/* The corners of the malloc family. Prints "function allocations bytes leaked_bytes". */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdint.h>

#include "case.h"

CASE void by_reallocarray(void) {
    volatile size_t huge = SIZE_MAX / 2;
    void *block = reallocarray(NULL, 10, 8);
    block = reallocarray(block, 100, 8);
    CHECK(!reallocarray(keep(block), huge, 4) && errno == ENOMEM);
}

CASE void by_pages(void) {
    free(keep(valloc(10)));
    keep(valloc(5000));
}

CASE void by_pvalloc(void) { free(keep(pvalloc(100))); }

CASE void by_sized_frees(void) {
    void (*sized)(void *, size_t) = dlsym(RTLD_DEFAULT, "free_sized");
    void (*aligned)(void *, size_t, size_t) = dlsym(RTLD_DEFAULT, "free_aligned_sized");
    sized(malloc(40), 40);
    aligned(aligned_alloc(64, 128), 64, 128);
}

CASE void by_zero(void) {
    free(keep(malloc(0)));
    CHECK(!realloc(malloc(7), 0));
}

CASE void by_failing(void) {
    volatile size_t huge = SIZE_MAX / 2;
    void *block = malloc(9), *untouched = &block;
    CHECK(!realloc(keep(block), huge) && !calloc(huge, 4));
    CHECK(posix_memalign(&untouched, 3, 8) == EINVAL && untouched == &block);
    errno = EDOM;
    free(keep(malloc(1)));
    CHECK(errno == EDOM);
}

CASE void by_every_width(void) {
    for (size_t size = 0xff; size <= 0xffffffff; size = size << 8 | 0xff) {
        free(keep(malloc(size)));
        free(keep(malloc(size + 1)));
    }
}

int main(void) {
    by_reallocarray();
    by_pages();
    by_pvalloc();
    by_sized_frees();
    by_zero();
    by_failing();
    by_every_width();
    puts("by_reallocarray 2 880 800\n"
         "by_pages 2 5010 5000\n"
         "by_pvalloc 1 100 0\n"
         "by_sized_frees 2 168 0\n"
         "by_zero 2 7 0\n"
         "by_failing 2 10 9\n"
         "by_every_width 8 8623620604 0");
    return 0;
}
