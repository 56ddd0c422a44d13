/* Entry N of "step" makes N blocks itself and, in "inner", 10 more. Meanwhile another thread is in
 * an entry of its own, with 1,000. */
#include <alloctrace/alloctrace.h>
#include <pthread.h>

#include "case.h"

static pthread_barrier_t turn;

CASE void work(int count) { CHURN(count, 8); }

static void *beside(void *unused) {
    alloctrace_region_begin("step");
    work(1000);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    alloctrace_region_end();
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_barrier_init(&turn, NULL, 2);
    for (int step = 1; step <= 3; step++) {
        alloctrace_region_begin("step");
        if (step == 2) {
            CHECK(pthread_create(&thread, NULL, beside, NULL) == 0);
            pthread_barrier_wait(&turn);
        }
        work(step);
        for (int i = 0; i < 2; i++) {
            alloctrace_region_begin("inner");
            work(5);
            alloctrace_region_end();
        }
        alloctrace_region_end();
    }
    pthread_barrier_wait(&turn);
    pthread_join(thread, NULL);
    alloctrace_pause();
    for (int i = 0; i < 10; i++) {
        alloctrace_region_begin("brief");
        if (i >= 7) {
            alloctrace_resume();
            work(i == 9 ? 2 : 1);
            alloctrace_pause();
        }
        alloctrace_region_end();
    }
}
