/* Calls that are hard to place. Comments mark the lines that tests look for. */
#include <alloca.h>
#include <string.h>

#include "case.h"

#define OPAQUE __attribute__((noinline))
#define TWICE(size) (free(keep(malloc(size))), free(keep(malloc(size))))

OPAQUE void *ends_in_malloc(size_t size) { return malloc(size); }
OPAQUE void small(void) { CHURN(1, 10); }
OPAQUE void large(void) { CHURN(2, 1000); }
OPAQUE void ends_in_small(void) { small(); }

void (*volatile handlers[])(void) = {small, large};

static inline __attribute__((always_inline)) void helper(size_t size) { free(keep(malloc(size))); }

struct mixed {
    char letter;
    double number;
    short few[3];
};

OPAQUE void awkward(int count) {
    struct mixed fixed[5];
    keep(fixed);
    keep(alloca(count));
    helper(1); /* first copy */
    helper(2); /* second copy */
    TWICE(4);  /* twins */
    free(keep(ends_in_malloc(8)));
    ends_in_small();
#pragma clang loop unroll(disable)
    for (int i = 0; i < count; i++)
        handlers[i % 2](); /* indirect */
    keep(NULL);
}

OPAQUE int recursive(int depth) {
    free(keep(malloc(16)));
    free(keep(strdup("x"))); /* in libc */
    return depth ? recursive(depth - 1) ^ recursive(depth - 1) * 3 : 1;
}

static inline __attribute__((always_inline)) void melted(void) { keep(NULL); }
OPAQUE void quiet(void) { melted(); }

int main(int argc, char **argv) {
    awkward(argc + 5);
    quiet();
    return recursive(argc + 2) == 99;
}
