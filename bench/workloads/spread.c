/* Usage: spread threads|stacks COUNT. That many threads live at once, or stacks differ. */
#include <pthread.h>
#include <stdlib.h>

static pthread_barrier_t all_started;
static void *volatile sink;

__attribute__((noinline)) static void descend(unsigned long path) {
    if (path < 2) {
        free(sink = malloc(24));
    } else if (path % 2) {
        descend(path / 2);
        __asm__ volatile("nop");
    } else {
        descend(path / 2);
        __asm__ volatile("nop; nop");
    }
}

static void *work(void *unused) {
    for (int i = 0; i < 1000; i++) {
        void *volatile block = malloc(24);
        free(block);
    }
    pthread_barrier_wait(&all_started);
    return unused;
}

int main(int argc, char **argv) {
    unsigned long count = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
    if (count && argv[1][0] == 't') {
        pthread_barrier_init(&all_started, NULL, (unsigned)count + 1);
        for (unsigned long i = 0; i < count; i++)
            if (pthread_create(&(pthread_t){0}, NULL, work, NULL) != 0)
                return 1;
        pthread_barrier_wait(&all_started);
        return 0;
    }
    for (unsigned long path = 1; path <= count; path++)
        descend(path);
    return 0;
}
