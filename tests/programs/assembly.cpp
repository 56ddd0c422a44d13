// Each function is a case for `ir --asm`. The program prints each one's allocations and bytes.
#include <cstdio>
#include <cstdlib>

static long count, bytes;
void *volatile sink;

#define MALLOC(size) (count++, bytes += (size), sink = malloc(size), free(sink))
#define OPAQUE __attribute__((noipa))

extern "C" {

OPAQUE void leaf(int size) { MALLOC(size); }
OPAQUE void other_leaf(int size) { MALLOC(size + 1); }
OPAQUE __attribute__((cold)) void complain() { sink = nullptr; }

static inline __attribute__((always_inline)) void only_inlined(int size) {
    MALLOC(size); // in only_inlined
}

static inline __attribute__((always_inline)) void quiet(int value) { sink = (char *)sink + value; }

OPAQUE void mixed(int round, void (*callback)(int)) {
    MALLOC(24);  // direct
    leaf(100);   // hidden
    callback(7); // indirect
    only_inlined(40);
    quiet(round);
    if (round % 10 == 0) {
        complain();
        MALLOC(1000); // seldom
    }
    sink = nullptr;
}

OPAQUE void *jumps_away(int size) { return malloc(size); }

OPAQUE double spin(long rounds) {
    double sum = 1;
    while (rounds--)
        sum = sum / 1.0000001 + 1; // busy
    return sum;
}

int run() {
    for (int round = 0; round < 50; round++)
        mixed(round, round % 2 ? leaf : other_leaf);
    printf("mixed %ld %ld\n", count, bytes);
    free(jumps_away(5));
    return spin(30000000) < 0;
}
}

int main() { return run(); }
