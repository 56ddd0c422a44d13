/* Makes many allocations at once, prints a line, and then goes on with 100,000 a second until it is
 * killed. Usage: steady ALLOCATIONS */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SLOTS = 1024, BATCH = 1000, NAP_US = 10000 };
static void *volatile slots[SLOTS];

static void replace(long count) {
    static unsigned state = 1;
    for (long i = 0; i < count; i++) {
        state = state * 1664525U + 1013904223U;
        unsigned slot = (state >> 10) % SLOTS;
        free(slots[slot]);
        slots[slot] = malloc(16 + (state >> 24));
    }
}

int main(int argc, char **argv) {
    replace(argc > 1 ? atol(argv[1]) : 0);
    puts("steady");
    (void)fflush(stdout);
    for (;; usleep(NAP_US))
        replace(BATCH);
}
