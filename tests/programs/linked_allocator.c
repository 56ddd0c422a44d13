/* Uses a jemalloc that is linked in under the prefix _rjem_, from threads and across a fork. Each
 * function prints its name, its allocations, their bytes, and the bytes that it leaves live. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void *_rjem_malloc(size_t size);
void *_rjem_calloc(size_t count, size_t size);
void *_rjem_realloc(void *block, size_t size);
void *_rjem_mallocx(size_t size, int flags);
void *_rjem_rallocx(void *block, size_t size, int flags);
int _rjem_posix_memalign(void **block, size_t alignment, size_t size);
void _rjem_free(void *block);
void _rjem_sdallocx(void *block, size_t size, int flags);

/* NOLINTNEXTLINE(clang-diagnostic-unknown-attributes): only gcc builds this program */
#define APART __attribute__((noipa))

APART __attribute__((constructor)) static void early(void) {
    _rjem_malloc(77);
    puts("early 1 77 77");
}

APART static void each_function(void) {
    void *block;
    _rjem_free(_rjem_realloc(_rjem_calloc(10, 30), 5000));
    _rjem_sdallocx(_rjem_rallocx(_rjem_mallocx(100, 6), 200, 6), 200, 6);
    if (_rjem_posix_memalign(&block, 256, 1000) || _rjem_malloc(SIZE_MAX) ||
        _rjem_realloc(block, SIZE_MAX / 2))
        abort();
    puts("each_function 5 6600 1000");
}

APART static void *churn(void *unused) {
    for (int i = 0; i < 5000; i++)
        _rjem_free(_rjem_malloc(48));
    return unused;
}

int main(void) {
    each_function();
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, churn, NULL);
    int status;
    if (fork() == 0)
        _exit(!_rjem_malloc(12345));
    wait(&status);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    puts("churn 20000 960000 0");
    return status;
}
