/* Maps memory that must not be read, touches some pages, and prints "NAME ADDRESS" for each. After
 * a line of input it prints how many of their pages are resident, and ends. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096L
enum { PAGES = 64, BOTH = PROT_READ | PROT_WRITE };

static char *map(const char *name, size_t size, int protection, int flags, int fd) {
    char *pages = mmap(NULL, size, protection, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
    if (pages == MAP_FAILED)
        abort();
    madvise(pages, size, MADV_NOHUGEPAGE);
    printf("%s %lu\n", name, (unsigned long)pages);
    return pages;
}

static int resident(char *pages) {
    unsigned char states[PAGES];
    int count = 0;
    mincore(pages, PAGES * PAGE, states);
    for (int i = 0; i < PAGES; i++)
        count += states[i] & 1;
    return count;
}

int main(void) {
    const size_t huge = (size_t)64 << 30;
    char *sparse = map("sparse", huge, BOTH, MAP_PRIVATE | MAP_NORESERVE, -1);
    *(void **)(sparse + huge - PAGE) = malloc(10);
    char *partly = map("partly", PAGES * PAGE, BOTH, MAP_PRIVATE, -1);
    partly[0] = partly[PAGE] = partly[5 * PAGE] = 1;
    (void)*(volatile char *)(partly + 9 * PAGE);
    char *shared = map("shared", PAGES * PAGE, BOTH, MAP_SHARED, -1);
    shared[0] = 1;
    char *sealed = map("sealed", PAGES * PAGE, BOTH, MAP_PRIVATE, -1);
    sealed[0] = 1;
    mprotect(sealed, PAGES * PAGE, PROT_NONE);
    int fd = open("cut", O_RDWR | O_CREAT, 0600);
    if (ftruncate(fd, PAGES * PAGE))
        abort();
    char *cut = map("cut", PAGES * PAGE, BOTH, MAP_SHARED, fd);
    cut[0] = cut[9 * PAGE] = 1;
    if (ftruncate(fd, PAGE))
        abort();
    puts("ready");
    fflush(stdout);
    getchar();
    printf("partly %d\nshared %d\nsealed %d\n", resident(partly), resident(shared),
           resident(sealed));
}
