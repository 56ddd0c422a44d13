/* Grows and churns at a slow pace, so that a follower has time to play its events.
 * Usage: paced alone | threads | exec | fork | kill */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 150, SLOTS = 64 };
static void *slots[SLOTS];
static void *volatile sink;

__attribute__((noinline)) static void grow(void) { sink = malloc(10000); }

__attribute__((noinline)) static void churn(unsigned seed) {
    void *block = realloc(malloc(8), 16 + seed % 300);
    free(__atomic_exchange_n(&slots[seed % SLOTS], block, __ATOMIC_SEQ_CST));
}

static void *work(void *unused) {
    for (unsigned round = 0; round < ROUNDS; round++) {
        grow();
        for (unsigned i = 0; i < 200; i++)
            churn(round * 7919 + i);
        usleep(4000);
    }
    return unused;
}

int main(int argc, char **argv) {
    pthread_t other;
    int has_thread = strcmp(argv[1], "threads") == 0;
    if (has_thread)
        pthread_create(&other, NULL, work, NULL);
    if (strcmp(argv[1], "fork") == 0)
        fork();
    work(NULL);
    if (has_thread)
        pthread_join(other, NULL);
    if (strcmp(argv[1], "exec") == 0)
        execl(argv[0], argv[0], "alone", (char *)NULL);
    if (strcmp(argv[1], "kill") == 0)
        raise(SIGKILL);
    wait(NULL);
    return 0;
}
