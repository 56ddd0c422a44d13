/* A little of all that a replay keeps state for: threads that come and go and pass blocks on,
 * realloc, mappings that lose their middle, regions, a pool inside malloc's blocks, and exec.
 *
 * eventful ROUNDS PAUSE_US [exec] */
#include <alloctrace/alloctrace.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREADS = 3, SLOTS = 64, CHUNK = 4096 };
#define PAGE 4096UL
#define PIECE 64UL

static void *slots[SLOTS];

__attribute__((noinline)) static void *trade(void *seed) {
    unsigned state = (unsigned)(size_t)seed;
    for (int i = 0; i < 300; i++) {
        void *block = malloc(1 + rand_r(&state) % 500);
        if (i % 3 == 0)
            block = realloc(block, 600 + rand_r(&state) % 3000);
        free(__atomic_exchange_n(&slots[rand_r(&state) % SLOTS], block, __ATOMIC_SEQ_CST));
        free(malloc(24));
    }
    return NULL;
}

__attribute__((noinline)) static void map_and_split(void) {
    static char *last;
    char *pages = mmap(NULL, 3 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(pages + PAGE, PAGE);
    if (last) {
        munmap(last, PAGE);
        munmap(last + 2 * PAGE, PAGE);
    }
    last = pages;
}

/* The pool is first used after its chunk was allocated, and well into the run. */
__attribute__((noinline)) static void use_pool(int round) {
    static char *chunk;
    if (round % 8 == 0)
        chunk = malloc(CHUNK);
    if (round < 5)
        return;
    alloctrace_pool_allocate("pool", chunk + round % 8 * PIECE, PIECE);
    if (round % 8 == 7)
        alloctrace_pool_free("pool", chunk + 6 * PIECE);
}

int main(int count, char **arguments) {
    int rounds = atoi(arguments[1]);
    for (int round = 0; round < rounds; round++) {
        pthread_t threads[THREADS];
        alloctrace_region_begin("round");
        for (size_t i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, trade, (void *)((size_t)round * THREADS + i));
        memset(malloc(1000), 1, 1000);
        map_and_split();
        use_pool(round);
        for (size_t i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        alloctrace_region_end();
        usleep(atoi(arguments[2]));
    }
    if (count > 3)
        execl(arguments[0], arguments[0], arguments[1], arguments[2], NULL);
    return 0;
}
