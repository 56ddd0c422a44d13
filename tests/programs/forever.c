/* A service in small: threads allocate blocks of random sizes, and free each a while later.
 *
 *     forever THREADS ROUNDS [LEAK_EVERY]
 *
 * Each thread counts the allocations that have returned, and their bytes, in the file "counts",
 * which is mapped and so survives a kill. The main thread allocates once and then only waits. */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SLOTS = 512, MOST_THREADS = 16, EARLY_BYTES = 54321 };

struct count {
    _Alignas(64) volatile uint64_t allocations;
    volatile uint64_t bytes, leaks;
};

static struct count *counts;
static long rounds, leak_every;

__attribute__((noinline)) static void *early(void) {
    void *volatile block = malloc(EARLY_BYTES);
    return block;
}

__attribute__((noinline)) static void *serve(void *argument) {
    struct count *count = argument;
    void *slots[SLOTS] = {0};
    uint64_t random = 88172645463325252 + (uint64_t)(count - counts);
    for (long round = 1; round <= rounds; round++) {
        random ^= random << 13;
        random ^= random >> 7;
        random ^= random << 17;
        size_t size = 1 + (random >> 20) % 500, slot = random % SLOTS;
        if (leak_every && round % leak_every == 0 && slots[slot])
            count->leaks++;
        else
            free(slots[slot]);
        slots[slot] = malloc(size);
        count->allocations++;
        count->bytes += size;
    }
    for (int slot = 0; slot < SLOTS; slot++)
        free(slots[slot]);
    return NULL;
}

int main(int argc, char **argv) {
    int threads = atoi(argv[1]), fd = open("counts", O_RDWR | O_CREAT | O_TRUNC, 0600);
    rounds = atol(argv[2]);
    leak_every = argc > 3 ? atol(argv[3]) : 0;
    if (threads > MOST_THREADS || ftruncate(fd, MOST_THREADS * sizeof *counts) != 0)
        return 1;
    counts = mmap(NULL, MOST_THREADS * sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    void *block = early();
    pthread_t ids[MOST_THREADS];
    for (int i = 0; i < threads; i++)
        pthread_create(&ids[i], NULL, serve, &counts[i]);
    for (int i = 0; i < threads; i++)
        pthread_join(ids[i], NULL);
    return !block;
}
