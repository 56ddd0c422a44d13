/* A program with a past, for the queries. It sleeps for a second between its two halves. */
#include <pthread.h>
#include <unistd.h>

#include "case.h"

CASE void fill_cache(void) { keep(malloc(5000000)); }

CASE void spike(void) {
    void *first = malloc(3000000), *second = keep(malloc(3000000));
    free(first);
    free(second);
}

CASE void helper(int count) { CHURN(count, 32); }

CASE void serve(void) {
    for (int i = 0; i < 20; i++)
        keep(malloc(1024)); /* leaks */
    helper(300);            /* from serve */
    keep(NULL);
}

CASE void *worker(void *unused) {
    helper(50);
    pthread_setname_np(pthread_self(), "night-shift");
    return NULL;
}

CASE void idle(void) { keep(NULL); }

int main(void) {
    fill_cache();
    spike();
    idle();
    sleep(1);
    serve();
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    return pthread_join(thread, NULL);
}
