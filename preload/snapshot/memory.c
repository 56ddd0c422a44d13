#include "snapshot/memory.h"

#include <sys/uio.h>

static int file = -1;

/* The file comes first, because process_vm_readv makes the kernel copy each page that is still
 * shared with a forked process. A process that has changed its user cannot open the file. */
void memory_open(void) { file = sys_open("/proc/thread-self/mem", O_RDONLY); }

void memory_close(void) {
    if (file >= 0)
        sys_close(file);
    file = -1;
}

bool memory_read(void *into, const void *from, size_t size) {
    struct iovec to = {into, size}, source = {(void *)from, size};
    return (long)size == (file >= 0 ? sys_read_at(file, into, size, (uintptr_t)from)
                                    : SYS(SYS_process_vm_readv, sys_tid(), &to, 1, &source, 1, 0));
}
