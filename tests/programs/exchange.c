/* 64 threads free and resize each other's blocks. Prints "work allocations bytes leaked_bytes". */
#include <pthread.h>
#include <stdatomic.h>

#include "case.h"

enum { THREADS = 64, SLOTS = 61, ROUNDS = 20000 };

static _Atomic(size_t *) slots[SLOTS];
static atomic_size_t allocations, bytes;

CASE void *work(void *seed) {
    unsigned state = (unsigned)(size_t)seed;
    for (int i = 0; i < ROUNDS; i++) {
        state = state * 1664525U + 1013904223U;
        size_t size = 8 + (state >> 21);
        size_t *block =
            i % 4 ? malloc(size) : realloc(atomic_exchange(&slots[i % SLOTS], NULL), size);
        *block = size;
        allocations++;
        bytes += size;
        free(atomic_exchange(&slots[(state >> 8) % SLOTS], block));
    }
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, (void *)(i + 1)) == 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    size_t left = 0;
    for (size_t i = 0; i < SLOTS; i++)
        left += slots[i] ? *slots[i] : 0;
    printf("work %zu %zu %zu\n", allocations, bytes, left);
    return 0;
}
