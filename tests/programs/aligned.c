/* Prints "function least" for each, with the least alignment of the addresses that it got, and
 * then how many of them were no multiple of 32, and of 64. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "case.h"

enum { ROUNDS = 40, LARGE = 5000 };

static uintptr_t all_bits;
static int below_32, below_64;

static void *seen(void *block) {
    all_bits |= (uintptr_t)block;
    below_32 += (uintptr_t)block % 32 != 0;
    below_64 += (uintptr_t)block % 64 != 0;
    return block;
}

static void print_least(const char *name) {
    printf("%s %lu %d %d\n", name, all_bits & -all_bits, below_32, below_64);
    all_bits = below_32 = below_64 = 0;
}

CASE void plain(void) {
    for (int i = 0; i < ROUNDS; i++)
        keep(seen(malloc(LARGE)));
}

CASE void asks_64(void) {
    for (int i = 0; i < ROUNDS; i++)
        keep(seen(aligned_alloc(64, LARGE + 56)));
}

/* glibc hands the block of the first call out again. */
CASE void lucky(void) {
    void *block = NULL;
    CHECK(posix_memalign(&block, 64, 1 << 16) == 0);
    keep(seen(block));
}

CASE void asks_256(void) {
    float *block = __builtin_assume_aligned(aligned_alloc(256, 1024), 128);
    keep(seen(block));
}

/* Fills the heap up to where the next block lies on a multiple of 128. */
static void arrange_luck(void) {
    for (;;) {
        void *block = NULL;
        CHECK(posix_memalign(&block, 64, 1 << 16) == 0);
        if ((uintptr_t)block % 128 == 0)
            return free(block);
        keep(block);
    }
}

int main(void) {
    printf("start 0\n");
    arrange_luck();
    lucky();
    print_least("lucky");
    plain();
    print_least("plain");
    asks_64();
    print_least("asks_64");
    asks_256();
    print_least("asks_256");
}
