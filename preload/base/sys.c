#include "base/sys.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

static uint64_t bytes_in_use;

long sys_read_at(int fd, void *into, size_t size, uint64_t offset) {
    return SYS(SYS_pread64, fd, into, size, offset);
}

size_t sys_read_file(const char *path, char *into, size_t capacity) {
    int fd = sys_open(path, O_RDONLY);
    long length = 0;
    if (fd >= 0) {
        length = SYS(SYS_read, fd, into, capacity - 1);
        sys_close(fd);
    }
    if (length < 0)
        length = 0;
    into[length] = '\0';
    return (size_t)length;
}

bool sys_readable(uintptr_t address) {
    /* The kernel copies the set in before it finds that there is no such operation. */
    enum { NO_OPERATION = -1 };
    return address >= PAGE_BYTES &&
           SYS(SYS_rt_sigprocmask, NO_OPERATION, address, NULL, sizeof(uint64_t)) == -EINVAL;
}

uint64_t sys_block_signals(void) {
    uint64_t all = ~(uint64_t)0, before = 0;
    SYS(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    return before;
}

void sys_restore_signals(uint64_t mask) {
    SYS(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

void *pages_map(size_t size) {
    long pages = SYS(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (pages < 0)
        return NULL;
    if (size >= HUGE_PAGE_BYTES)
        SYS(SYS_madvise, pages, size, MADV_HUGEPAGE);
    ADD(bytes_in_use, size);
    return (void *)pages;
}

void pages_unmap(void *pages, size_t size) {
    SYS(SYS_munmap, pages, size);
    ADD(bytes_in_use, -size);
}

void pages_retire(void *pages, size_t size) {
    SYS(SYS_madvise, pages, size, MADV_DONTNEED);
    ADD(bytes_in_use, -size);
}

uint64_t pages_in_use(void) { return LOAD(bytes_in_use); }
