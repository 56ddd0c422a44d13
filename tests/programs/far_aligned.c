// Prints the alignment that each block really has.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void *volatile sink;

int main(void) {
    for (int bits = 30; bits <= 32; bits += 2) {
        sink = aligned_alloc((size_t)1 << bits, 4096);
        printf("%zu %zu\n", (size_t)1 << bits, (size_t)1 << __builtin_ctzl((uintptr_t)sink));
    }
}
