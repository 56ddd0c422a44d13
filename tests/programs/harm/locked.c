/* locked FLAGS: locks its memory as a real-time program does, allocates, and prints how many KiB
 * are locked and how many more it can get from malloc. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { STEP = 16 << 10, MOST = 16 << 20 };

static long locked_kilobytes(void) {
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    long kilobytes = -1;
    while (fgets(line, sizeof line, status) && sscanf(line, "VmLck: %ld", &kilobytes) != 1)
        continue;
    fclose(status);
    return kilobytes;
}

__attribute__((noinline)) static void churn(void) {
    for (int i = 0; i < 200000; i++)
        free(malloc(100));
}

int main(int count, char **words) {
    if (!malloc(atoi(words[2])) || mlockall(atoi(words[1])))
        return puts("refused 1") < 0;
    churn();
    printf("locked %ld\n", locked_kilobytes());
    size_t size = MOST;
    void *block = NULL;
    while (size && !(block = malloc(size)))
        size -= STEP;
    free(block);
    printf("available %zu\n", size >> 10);
}
