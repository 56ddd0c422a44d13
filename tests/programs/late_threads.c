/* A program that has no threads of its own, and so no libpthread before glibc 2.34, and the plug-in
 * (built with PLUGIN) that brings them. Prints "function allocations bytes leaked_bytes". */
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "case.h"

CASE void spin(void) {
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (volatile int i = 0; i < 100000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < 100);
}

#if defined(RELAY)

/* This is loaded into a namespace of its own. */
void relay(void (*function)(void)) {
    function();
    keep(NULL);
}

#elif defined(PLUGIN)

static sem_t is_inside, may_leave;

CASE void *in_thread(void *unused) {
    CHURN(300, 10);
    CHECK(pthread_setname_np(pthread_self(), "late") == 0);
    spin();
    return keep(NULL);
}

static int stay(struct dl_phdr_info *info, size_t size, void *unused) {
    sem_post(&is_inside);
    sem_wait(&may_leave);
    return 1;
}

static void *hold_list(void *unused) {
    dl_iterate_phdr(stay, NULL);
    return NULL;
}

CASE void while_held(void) { CHURN(200, 10); }

static void *wait_for_child(void *unused) {
    waitpid(-1, NULL, 0);
    return NULL;
}

static void cancel_a_wait(void) {
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        pause();
    }
    pthread_t thread;
    void *result;
    CHECK(pthread_create(&thread, NULL, wait_for_child, NULL) == 0);
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    CHECK(result == PTHREAD_CANCELED && kill(child, SIGKILL) == 0 && wait(NULL) == child);
}

void plugin_work(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, in_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(sem_init(&is_inside, 0, 0) == 0 && sem_init(&may_leave, 0, 0) == 0);
    CHECK(pthread_create(&thread, NULL, hold_list, NULL) == 0 && sem_wait(&is_inside) == 0);
    while_held();
    CHECK(sem_post(&may_leave) == 0 && pthread_join(thread, NULL) == 0);
    cancel_a_wait();
}

#else

#pragma weak pthread_create

CASE void after_loading(void) {
    spin();
    keep(NULL);
}

CASE void called_back(void) { CHURN(100, 10); }

/* Usage: late_threads PLUGIN RELAY */
int main(int argc, char **argv) {
    CHECK(!keep(pthread_create) == (strverscmp(gnu_get_libc_version(), "2.34") < 0));
    void *plugin = dlopen(argv[1], RTLD_NOW), *relay = dlmopen(LM_ID_NEWLM, argv[2], RTLD_NOW);
    CHECK(plugin && relay);
    after_loading();
    ((void (*)(void))dlsym(plugin, "plugin_work"))();
    ((void (*)(void (*)(void)))dlsym(relay, "relay"))(called_back);
    puts("in_thread 300 3000 0\nwhile_held 200 2000 0\ncalled_back 100 1000 0");
    return 0;
}

#endif
