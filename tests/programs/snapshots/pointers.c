/* Keeps pointers in every kind of place, and prints "NAME PLACE TARGET" for each, with all bits
 * inverted. A place of 0 is a register. Nothing live points to a "gone" block, and a "secret" is
 * data. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static void *volatile global;
static __thread void *volatile local;
static sem_t ready;

/* The numbers are inverted, so that they are no pointers themselves. */
static struct fact {
    const char *name;
    uintptr_t place, target;
} facts[64];
static int fact_count;

static NOINLINE void tell(const char *name, const volatile void *place, const void *target) {
    facts[fact_count++] = (struct fact){name, ~(uintptr_t)place, ~(uintptr_t)target};
}

static NOINLINE void keep(const char *name, void *volatile *place) {
    *place = malloc(100);
    tell(name, place, *place);
}

static void *map(int flags) {
    return mmap(NULL, 4096, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
}

static void *sleep_with_signals_blocked(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    void *volatile slot;
    keep("other_stack", &slot);
    keep("other_local", &local);
    sem_post(&ready);
    pause();
    abort();
}

static volatile int spinning;

static void *spin(void *unused) {
    void *first = malloc(100), *second = malloc(100);
    tell("register", NULL, first);
    tell("vector", NULL, second);
    __asm__ volatile("mov %1, %%r14; movq %2, %%xmm9; movl $1, %0; 1: pause; jmp 1b"
                     : "=m"(spinning)
                     : "r"(first), "r"(second)
                     : "r14", "xmm9");
    return NULL;
}

static NOINLINE void lose_deep(const char *name) {
    void *volatile slots[2048];
    slots[0] = malloc(200);
    tell(name, NULL, slots[0]);
}

static void *lose_and_end(void *unused) {
    lose_deep("gone_with_stack");
    local = malloc(200);
    tell("gone_with_local", NULL, local);
    return NULL;
}

static NOINLINE void keep_secrets(void) {
    uint64_t *secrets = malloc(64);
    global = secrets;
    tell("global", &global, secrets);
    strcpy((char *)secrets, "correct horse battery");
    secrets[3] = 4111111111111111;
    secrets[4] = 123456789;
    memcpy(&secrets[5], &(double){3.14159}, sizeof(double));
    secrets[6] = (uintptr_t)keep_secrets;
    secrets[7] = (uintptr_t)&global;
    for (int i = 0; i < 8; i++)
        tell("secret", &secrets[i], (void *)secrets[i]);
}

static NOINLINE void fill(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, sleep_with_signals_blocked, NULL);
    sem_wait(&ready);
    pthread_create(&thread, NULL, spin, NULL);
    while (!spinning)
        usleep(100);
    pthread_create(&thread, NULL, lose_and_end, NULL);
    pthread_join(thread, NULL);

    keep_secrets();
    keep("local", &local);
    void **block = malloc(32), **large = malloc(1 << 20), **sealed = map(MAP_PRIVATE);
    keep("block", &block[2]);
    keep("large_block", &large[100000]);
    block[3] = (char *)block[2] + 37;
    tell("interior", &block[3], block[3]);
    block[1] = map(MAP_PRIVATE);
    tell("to_mapping", &block[1], block[1]);
    keep("mapping", block[1]);
    keep("shared_mapping", map(MAP_SHARED));
    keep("read_only", sealed);
    mprotect(sealed, 4096, PROT_READ);
}

static NOINLINE void print_facts(void) {
    for (int i = 0; i < fact_count; i++)
        printf("%s %lu %lu\n", facts[i].name, facts[i].place, facts[i].target);
    fflush(stdout);
}

int main(int count, char **arguments) {
    void *volatile slot;
    sem_init(&ready, 0, 0);
    fill();
    keep("stack", &slot);
    lose_deep("gone_last");
    print_facts();
    if (count > 1)
        _exit(0);
    exit(0);
}
