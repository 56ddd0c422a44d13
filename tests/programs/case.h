/* What the test programs share. */
#include <stdio.h>
#include <stdlib.h>

/* A function that keeps its name and its frame. */
#define CASE __attribute__((noinline, unused)) static

#define CHECK(condition) ((condition) ? (void)0 : (puts("failed: " #condition), abort()))

/* Keeps the compiler from dropping an allocation, or making its call a jump. */
static inline void *keep(void *block) {
    __asm__ volatile("" : "+r"(block));
    return block;
}

/* A macro, so that the function that uses it is charged. */
#define CHURN(count, size)                                                                         \
    for (int turn = 0; turn < (count); turn++)                                                     \
    free(keep(malloc(size)))
