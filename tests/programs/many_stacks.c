// Allocates under 2^DEPTH different stacks, in a region that has the name of its second argument.
#include <alloctrace/alloctrace.h>
#include <stdlib.h>

static void *volatile sink;

// NOLINTNEXTLINE(misc-no-recursion)
static __attribute__((noinline)) void branch(long depth) {
    if (depth == 0) {
        free(sink = malloc(8));
        return;
    }
    branch(depth - 1);
    branch(depth - 1);
    sink = NULL;
}

int main(int argc, char **argv) {
    alloctrace_region_begin(argv[argc - 1]);
    branch(strtol(argv[1], NULL, 10));
    alloctrace_region_end();
}
