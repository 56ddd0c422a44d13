/* Writes a trace with preload/store alone, from several threads, while one system call fails.
 * Usage: store mmap|write SUCCESSES
 * Prints how many allocations it stored, and how many calls were made to fail. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/message.h"
#include "faults.h"
#include "store/birth.h"
#include "store/catalog.h"
#include "store/clock.h"
#include "store/file.h"
#include "store/ring.h"
#include "store/run.h"
#include "store/stacks.h"
#include "store/tracer.h"

enum { THREADS = 3, EVENTS = 9000, PATHS = 3000, SIZE = 40 };

const struct upcalls upcalls;
static uint64_t stored;

/* All threads ask for the same stacks, and so race to announce them. */
static uint32_t stack_of(uint32_t path) {
    struct stack stack = {0};
    do {
        stack = stacks_find(stack, stacks_site(SITE_RETURN, 0, 1 + path % 7));
        path /= 7;
    } while (path && stack.node);
    return stack.node;
}

/* The longest form of an allocation in format.h: a whole address, a byte of size, a whole node. */
static bool store_allocation(struct ring *ring, uint64_t address, uint32_t node) {
    enum { LENGTH = 1 + sizeof address + 1 + sizeof node };
    if (ring->shared->used + LENGTH > ring->capacity && !ring_make_room(ring, clock_stamp()))
        return false;
    uint8_t *at = ring->shared->bytes + ring->shared->used;
    *at++ = TAG_ALLOCATION | ADDRESS_WHOLE << 4 | (sizeof node - 1);
    at = mempcpy(at, &address, sizeof address);
    *at++ = SIZE;
    ring_commit(ring, mempcpy(at, &node, sizeof node));
    return true;
}

static void *allocate(void *unused) {
    struct ring ring;
    if (!ring_init(&ring, CHUNK_EVENTS))
        return NULL;
    uint32_t thread = ring.shared->thread = file_next_id(ID_THREAD);
    CATALOG_ADD(RECORD_THREAD, NUMBER(thread), NUMBER(sys_tid()), TEXT("writer"));
    for (uint32_t turn = 0; turn < EVENTS; turn++) {
        uint32_t node = stack_of(turn % PATHS);
        if (!node || tracer_state() != TRACER_ON ||
            !store_allocation(&ring, (uint64_t)thread << 32 | (uint64_t)turn * 64, node))
            break;
        ADD(stored, 1);
    }
    return NULL;
}

static void start(void) {
    message_init();
    clock_init();
    birth_find();
    run_init();
    int error = file_open(false, false);
    if (!error && !(catalog_start() && stacks_reset()))
        error = ENOMEM;
    if (error)
        return tracer_stop(error);
    CATALOG_WRITE(RECORD_IMAGE, NUMBER(clock_stamp()), TEXT("store"), TEXT(""), TEXT(""));
    if (tracer_state() == TRACER_UNSTARTED)
        STORE(tracer.state, TRACER_ON);
}

int main(int argc, char **argv) {
    bool is_mmap = strcmp(argv[1], "mmap") == 0;
    faults_inject(is_mmap ? SYS_mmap : SYS_pwrite64, strtol(argv[2], NULL, 10),
                  is_mmap ? ENOMEM : ENOSPC);
    start();
    pthread_t threads[THREADS];
    int started = 0;
    while (started < THREADS && tracer_state() == TRACER_ON &&
           pthread_create(&threads[started], NULL, allocate, NULL) == 0)
        started++;
    while (started)
        pthread_join(threads[--started], NULL);
    printf("%lu %ld\n", stored, faults_count());
    return 0;
}
