/* Threads that allocate, and hand one block in eight to another to free. Usage: threads [THREADS
 * [ROUNDS]] */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { SLOTS = 4096, MAX_THREADS = 256 };
static _Atomic(void *) passed[SLOTS];
static long rounds;

__attribute__((noinline)) static void *work(void *seed) {
    unsigned state = (unsigned)(uintptr_t)seed;
    for (long i = 0; i < rounds; i++) {
        state = state * 1664525U + 1013904223U;
        void *volatile block = malloc(16 + (state >> 24));
        free(i % 8 ? block : atomic_exchange(&passed[(state >> 10) % SLOTS], block));
    }
    return NULL;
}

int main(int argc, char **argv) {
    int count = argc > 1 ? atoi(argv[1]) : 2;
    rounds = argc > 2 ? atol(argv[2]) : 2000000;
    if (count < 1 || count > MAX_THREADS)
        return 2;
    pthread_t threads[MAX_THREADS];
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, (void *)(uintptr_t)(i + 1));
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < SLOTS; i++)
        free(passed[i]);
    printf("%ld\n", count * rounds);
    return 0;
}
