/* With an argument, fills 200 MiB behind our back for a moment. Otherwise allocates 1 GiB that it
 * never touches and 100 MiB that it fills, and reads a mapped file of 64 MiB. */
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "case.h"

#define MIB ((size_t)1 << 20)

int main(int argc, char **argv) {
    if (argc > 1) {
        long pages =
            syscall(SYS_mmap, 0, 200 * MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        memset((void *)pages, 1, 200 * MIB);
        return (int)syscall(SYS_munmap, pages, 200 * MIB);
    }
    keep(malloc(1024 * MIB));
    memset(malloc(100 * MIB), 1, 100 * MIB);
    FILE *file = fopen("sparse", "w+");
    CHECK(ftruncate(fileno(file), 64 * MIB) == 0);
    CHECK(!memchr(mmap(NULL, 64 * MIB, PROT_READ, MAP_SHARED, fileno(file), 0), 1, 64 * MIB));
    return 0;
}
