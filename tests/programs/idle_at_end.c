/* Usage: idle_at_end ALLOCATIONS SECONDS. Allocates quickly, and then sleeps. */
#include <stdlib.h>
#include <unistd.h>

static void *volatile blocks[1024];

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    for (unsigned long left = strtoul(argv[1], NULL, 10); left; left--) {
        free(blocks[left % 1024]);
        blocks[left % 1024] = malloc(300 + left * 7919 % 4000);
    }
    sleep((unsigned)strtoul(argv[2], NULL, 10));
    return 0;
}
