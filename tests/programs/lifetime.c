/* Allocates at the edges of a process's and a thread's life. Built as a library too, whose
 * constructor runs before the tracer's, and whose destructor runs after. */
#include <pthread.h>

#include "case.h"

#ifdef LIBRARY
__attribute__((constructor)) CASE void library_start(void) { CHURN(1, 10); }
__attribute__((destructor)) CASE void library_end(void) { CHURN(2, 10); }
#else
__attribute__((constructor)) CASE void before_main(void) { CHURN(3, 10); }
__attribute__((destructor)) CASE void after_main(void) { CHURN(4, 10); }
CASE void at_exit(void) { CHURN(5, 10); }

/* exit flushes streams after every handler and destructor. */
CASE ssize_t last_flush(void *cookie, const char *bytes, size_t size) {
    CHURN(6, 10);
    return (ssize_t)size;
}

static pthread_key_t key;

CASE void thread_end(void *block) {
    CHURN(1, 10);
    free(block);
}

CASE void *short_thread(void *unused) {
    pthread_setspecific(key, malloc(1));
    return keep(NULL);
}

int main(void) {
    CHECK(atexit(at_exit) == 0 && pthread_key_create(&key, thread_end) == 0);
    CHECK(fputc('x', fopencookie(NULL, "w", (cookie_io_functions_t){.write = last_flush})));
    for (int i = 0; i < 2000; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, short_thread, NULL) == 0);
        pthread_join(thread, NULL);
    }
    puts("library_start 1 10 0\nlibrary_end 2 20 0\nbefore_main 3 30 0\nafter_main 4 40 0\n"
         "at_exit 5 50 0\nlast_flush 6 60 0\nshort_thread 2000 2000 0\nthread_end 2000 20000 0");
    return 0;
}
#endif
