/* Threads allocate until the process ends. Each keeps the count of the calls that have returned in
 * the file "counts". Usage: endings THREADS [segfault|abort|_exit|quick_exit|exit|exec|paced]
 * With "paced" or no second argument it runs until it is killed; "paced" keeps its trace small. */
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "case.h"

static volatile long *counts;
static int is_paced;

/* Ever new stacks keep the catalog growing too. */
CASE void *descend(unsigned long path, size_t size) {
    if (path < 2)
        return keep(malloc(size));
    if (path % 2)
        return keep(descend(path / 2, size));
    void *block = descend(path / 2, size);
    __asm__ volatile("nop");
    return block;
}

CASE void *work(void *index) {
    for (unsigned long turn = 0;; turn++) {
        void *block = descend(turn / 16 % 50000, 100 + (size_t)index);
        counts[(size_t)index]++;
        free(block);
        if (is_paced && turn % 32 == 0)
            usleep(200);
    }
    return NULL;
}

int main(int argc, char **argv) {
    int fd = open("counts", O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK(ftruncate(fd, 64) == 0);
    counts = mmap(NULL, 64, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    is_paced = argc > 2 && strcmp(argv[2], "paced") == 0;
    size_t threads = strtoul(argv[1], NULL, 10);
    for (size_t i = 0; i < threads; i++)
        CHECK(pthread_create(&(pthread_t){0}, NULL, work, (void *)i) == 0);
    CHECK(write(STDOUT_FILENO, "\n", 1) == 1);
    while (argc < 3 || is_paced || counts[0] < 30000)
        usleep(1000);
    if (strcmp(argv[2], "segfault") == 0)
        *(volatile int *)keep(NULL) = 1;
    if (strcmp(argv[2], "abort") == 0)
        abort();
    if (strcmp(argv[2], "_exit") == 0)
        _exit(3);
    if (strcmp(argv[2], "quick_exit") == 0)
        quick_exit(3);
    if (strcmp(argv[2], "exec") == 0)
        execl("/bin/sh", "sh", "-c", "exit 3", NULL);
    return 3;
}
