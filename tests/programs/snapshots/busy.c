/* Threads resize arrays that hold the only pointers to blocks, and lose nothing. It prints "ready",
 * and ends at a line of input while they still run. An argument adds a difficulty. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static stack_t signal_stack;

static void *churn(void *unused) {
    if (signal_stack.ss_sp && sigaltstack(&signal_stack, NULL) != 0)
        abort();
    void **array = calloc(1, 16);
    for (unsigned round = 0;; round++) {
        void *volatile obstacle = malloc(24);
        array = realloc(array, 16 + round % 7 * 300);
        free(array[0]);
        array[0] = malloc(40);
        free(obstacle);
        if (round % 8192 == 0)
            usleep(100);
    }
    return NULL;
}

static void *make_threads(void *depth) {
    pthread_t thread;
    while (!depth && pthread_create(&thread, NULL, make_threads, "") == 0)
        pthread_join(thread, NULL), usleep(100);
    return NULL;
}

static void *block_all(void *unused) {
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &(uint64_t){-1}, NULL, 8);
    pause();
    return NULL;
}

static void *wait_and_exit(void *unused) {
    usleep(20000);
    puts("ready");
    fflush(stdout);
    getchar();
    exit(0);
}

int main(int count, char **arguments) {
    const char *mode = count > 1 ? arguments[1] : "";
    pthread_t thread;
    if (strcmp(mode, "fork") == 0 && fork())
        return wait(NULL) < 0;
    if (strcmp(mode, "shared_stack") == 0)
        signal_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    pthread_create(&thread, NULL, churn, NULL);
    pthread_create(&thread, NULL, churn, NULL);
    pthread_create(&thread, NULL, make_threads, NULL);
    if (strcmp(mode, "blocked") == 0)
        pthread_create(&thread, NULL, block_all, NULL);
    if (strcmp(mode, "setuid") == 0 && setuid(getuid() ? getuid() : 65534) != 0)
        return 1;
    if (strcmp(mode, "no_main") == 0) {
        pthread_create(&thread, NULL, wait_and_exit, NULL);
        pthread_exit(NULL);
    }
    wait_and_exit(NULL);
}
