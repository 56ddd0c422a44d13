/* Keeps a cache, and then makes blocks of three sizes and loses some. Prints "function allocations
 * bytes leaked_bytes". */
#include "case.h"

CASE void cache(void) { keep(malloc(100 << 20)); }
CASE void tiny(void) { CHURN(100, 8); }

CASE void growing(void) {
    void *block = NULL;
    for (size_t size = 1000; size <= 4000; size += 1000)
        block = realloc(block, size);
    free(block);
}

CASE void lost(void) { keep(malloc(1024)); }

int main(void) {
    enum { REQUESTS = 50000 };
    cache();
    for (int i = 0; i < REQUESTS; i++) {
        tiny();
        growing();
        lost();
    }
    printf("tiny %d %d 0\ngrowing %d %d 0\nlost %d %d %d\n", 100 * REQUESTS, 800 * REQUESTS,
           4 * REQUESTS, 10000 * REQUESTS, REQUESTS, 1024 * REQUESTS, 1024 * REQUESTS);
}
