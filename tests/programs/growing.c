/* For 200 rounds of 4 ms, some functions hold more and more, and others only look as if they might.
 * It prints the bytes that `leak` gained each second, by its own clock. With an argument it ends by
 * SIGKILL. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))
enum { ROUNDS = 200, BLOCK = 20000, CACHE_ROUNDS = 60 };

static void *volatile kept, *buffer, *cache[CACHE_ROUNDS], *batch[10];

APART static void leak(void) { kept = malloc(BLOCK); }

APART static void double_buffer(int round) {
    if (round && !(round & (round - 1)))
        buffer = realloc(buffer, (size_t)round * BLOCK);
}

APART static void fill_cache(int round) {
    free(cache[round % CACHE_ROUNDS]);
    cache[round % CACHE_ROUNDS] = malloc(BLOCK);
}

APART static void work_in_batches(int round) {
    for (int i = 0; round % 10 == 0 && i < 10; i++)
        free(batch[i]);
    batch[round % 10] = malloc(5UL * BLOCK);
}

APART static void churn(void) {
    for (int i = 0; i < 20; i++)
        free(kept = malloc(BLOCK));
}

APART static void allocate_once(void) { kept = malloc(100UL * BLOCK); }

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Rounds that fell behind are made up for, so a busy machine does not bend the line. */
int main(int argc, char **argv) {
    double start = now();
    for (int round = 0; round < ROUNDS; round++) {
        leak();
        double_buffer(round);
        fill_cache(round);
        work_in_batches(round);
        churn();
        if (round == ROUNDS * 9 / 10)
            allocate_once();
        while (now() < start + 0.004 * (round + 1))
            usleep(500);
    }
    printf("rate %.0f\n", ROUNDS * BLOCK / (now() - start));
    if (argc > 1)
        (void)raise(SIGKILL);
}
