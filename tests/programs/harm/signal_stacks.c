/* signal_stacks CASE: computes with its stack pointer in the heap, as oneDNN's kernels do, while it
 * uses alternate signal stacks in some way. It prints all that it can observe of them. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { HALF = 1 << 16, WHOLE = 1 << 17, PATTERN = 0x55, SMALLEST = 2048 };

static _Thread_local stack_t own;

static int count_damage(const char *bytes, size_t size) {
    int damaged = 0;
    for (size_t i = 0; i < size; i++)
        damaged += bytes[i] != PATTERN;
    return damaged;
}

static double cpu_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

__attribute__((noinline)) static void compute(void) {
    char *block = memset(malloc(WHOLE), PATTERN, WHOLE);
    for (double end = cpu_seconds() + 0.04; cpu_seconds() < end;)
        __asm__ volatile("xchg %%rsp, %0; mov $1000000, %%ecx; 1: dec %%ecx; jnz 1b; xchg %%rsp, %0"
                         :
                         : "r"(block + HALF)
                         : "rcx", "cc", "memory");
    printf("damaged %d\n", count_damage(block, WHOLE));
    free(block);
}

static void show(void) {
    stack_t seen;
    int result = sigaltstack(NULL, &seen);
    printf("result %d own %d size %zu flags %d\n", result, seen.ss_sp == own.ss_sp, seen.ss_size,
           seen.ss_flags);
}

static void set(stack_t wanted) {
    stack_t previous = {0};
    int error = sigaltstack(&wanted, &previous) ? errno : 0;
    printf("error %d, before: size %zu flags %d\n", error, previous.ss_size, previous.ss_flags);
    if (!error)
        own = wanted;
    show();
}

static void handler(int number) {
    char here;
    printf("handler on own %d\n", (size_t)(&here - (char *)own.ss_sp) < own.ss_size);
    show();
    printf("error %d\n", sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) ? errno : 0);
    for (double end = cpu_seconds() + 0.02; cpu_seconds() < end;)
        continue;
}

static void deep_handler(int number) {
    char room[512 << 10];
    printf("damaged %d\n", count_damage(memset(room, PATTERN, sizeof room), sizeof room));
}

static void raise_on_stack(void (*function)(int)) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = function, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

static void *in_thread(void *shared) {
    if (shared)
        sigaltstack(&(stack_t){.ss_sp = shared, .ss_size = HALF}, NULL);
    else
        show();
    compute();
    return NULL;
}

static void *do_nothing(void *unused) { return NULL; }

static void run_threads(int count, void *(*function)(void *), void *argument) {
    pthread_t threads[count];
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, function, argument);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static int count_mappings(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    int lines = 0;
    for (int c; (c = getc(maps)) != EOF;)
        lines += c == '\n';
    fclose(maps);
    return lines;
}

int main(int count, char **words) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    char *block = memset(malloc(WHOLE), PATTERN, WHOLE);
    show();
    if (strcmp(words[1], "none") == 0) {
        raise_on_stack(handler);
        raise_on_stack(deep_handler);
    } else if (strcmp(words[1], "own") == 0) {
        set((stack_t){.ss_sp = block + HALF, .ss_size = HALF});
        compute();
        raise_on_stack(handler);
        set((stack_t){.ss_flags = SS_DISABLE});
    } else if (strcmp(words[1], "small") == 0) {
        set((stack_t){.ss_sp = block + HALF, .ss_size = SMALLEST});
        set((stack_t){.ss_sp = block + HALF, .ss_size = 1});
        set((stack_t){.ss_sp = block + HALF, .ss_size = HALF, .ss_flags = 99});
        printf("error %d\n", sigaltstack(NULL, (stack_t *)8) ? errno : 0);
    } else if (strcmp(words[1], "shared") == 0) {
        run_threads(4, in_thread, block + HALF);
    } else if (strcmp(words[1], "threads") == 0) {
        run_threads(1, in_thread, NULL);
        int before = count_mappings();
        for (int i = 0; i < 500; i++)
            run_threads(1, do_nothing, NULL);
        printf("few new mappings %d\n", count_mappings() - before < 100);
        run_threads(1, in_thread, NULL);
    } else if (strcmp(words[1], "fork") == 0) {
        set((stack_t){.ss_sp = block + HALF, .ss_size = SMALLEST});
        if (fork() == 0) {
            show();
            run_threads(1, in_thread, NULL);
            compute();
            execl(words[0], words[0], "plain", NULL);
        }
        wait(NULL);
    }
    compute();
    show();
    printf("damaged %d\n", count_damage(block, HALF));
}
