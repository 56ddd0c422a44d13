/* Takes the steps in a file, each in its own thread, one after another. */
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>

#include "case.h"

enum { THREADS = 8, SLOTS = 256 };

static struct step { size_t thread, call, slot, size; } step;
static sem_t turns[THREADS], finished;
static void *slots[SLOTS];

CASE void obey(void) {
    void **slot = &slots[step.slot];
    switch (step.call) {
    case 0:
        free(*slot);
        *slot = NULL;
        break;
    case 1:
        *slot = realloc(*slot, step.size);
        break;
    case 2:
        *slot = malloc(step.size);
        break;
    case 3:
        *slot = calloc(1, step.size);
        break;
    case 4:
        *slot = memalign(64, step.size);
        break;
    default:
        CHECK(posix_memalign(slot, 256, step.size) == 0);
    }
    keep(NULL);
}

static void *serve(void *turn) {
    while (sem_wait(turn) == 0) {
        obey();
        sem_post(&finished);
    }
    return NULL;
}

int main(int argc, char **argv) {
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&(pthread_t){0}, NULL, serve, &turns[i]) == 0);
    FILE *steps = fopen(argv[1], "rb");
    while (fread(&step, sizeof step, 1, steps) == 1) {
        sem_post(&turns[step.thread]);
        sem_wait(&finished);
    }
    return 0;
}
