/* Another tool's preload: it allocates in its hook of open, and builds calloc on malloc. */
#include <dlfcn.h>
#include <string.h>

#include "case.h"

int open(const char *path, int flags, int mode) {
    char *copy = strdup(path);
    int fd = ((int (*)(const char *, int, int))dlsym(RTLD_NEXT, "open"))(copy, flags, mode);
    free(copy);
    return fd;
}

void *calloc(size_t count, size_t size) {
    void *block = keep(malloc(count * size));
    return block ? memset(block, 0, count * size) : NULL;
}
