/* Prints "function allocations bytes leaked_bytes"; on standard error, jemalloc's rounding. */
#include <jemalloc/jemalloc.h>

#include "case.h"

CASE void by_mallocx(void) {
    dallocx(mallocx(100, 0), 0);
    sdallocx(mallocx(200, MALLOCX_ALIGN(64)), 200, MALLOCX_ALIGN(64));
    keep(mallocx(300, MALLOCX_ZERO));
}

CASE void by_resizing(void) {
    void *block = rallocx(mallocx(10, 0), 1000, 0);
    CHECK(xallocx(block, 1010, 0, 0) >= 1010);
    CHECK(xallocx(block, 1 << 20, 0, 0) < 1 << 20);
}

CASE void by_rounding(void) { CHURN(100, 4097); }

int main(void) {
    by_mallocx();
    by_resizing();
    by_rounding();
    keep(malloc(8 << 20));
    puts("by_mallocx 3 600 300\nby_resizing 3 2020 1010\nby_rounding 100 409700 0");
    return fprintf(stderr, "%zu\n", 100 * (nallocx(4097, 0) - 4097)) < 0;
}
