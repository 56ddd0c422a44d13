/* Prints "function allocations bytes leaked_bytes" for the mmap heap. */
#include <fcntl.h>
#include <sys/mman.h>

#include "case.h"

#define PAGE ((size_t)4096)
#define MAP(at, size, flags) keep(mmap(at, size, PROT_READ, MAP_PRIVATE | (flags), -1, 0))

CASE void whole(void) { munmap(MAP(NULL, 5000, MAP_ANONYMOUS), 5000); }

CASE void in_part(void) {
    char *pages = MAP(NULL, 10 * PAGE, MAP_ANONYMOUS);
    munmap(pages + 2 * PAGE, 3 * PAGE);
    CHECK(munmap(pages + 1, PAGE) != 0);
}

CASE void remapped(void) {
    keep(mremap(MAP(NULL, PAGE, MAP_ANONYMOUS), PAGE, 100 * PAGE, MREMAP_MAYMOVE));
}

CASE void overlaid(void) {
    MAP(MAP(NULL, 4 * PAGE, MAP_ANONYMOUS), PAGE, MAP_ANONYMOUS | MAP_FIXED);
}

CASE void of_a_file(void) {
    void *pages = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0);
    CHECK(mremap(pages, PAGE, 2 * PAGE, MREMAP_MAYMOVE) != MAP_FAILED);
}

CASE void inside_malloc(void) { CHURN(1, 64 << 20); }

int main(void) {
    whole();
    in_part();
    remapped();
    overlaid();
    of_a_file();
    inside_malloc();
    puts("whole 1 5000 0\nin_part 1 40960 28672\nremapped 2 413696 409600\noverlaid 2 20480 16384\n"
         "of_a_file 0 0 0\ninside_malloc 0 0 0");
    return 0;
}
