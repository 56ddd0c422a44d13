/* Asks what a program can ask of its surroundings. The answers must be the same when traced. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>

#include "case.h"

extern void sdallocx(void *, size_t, int) __attribute__((weak));

int main(void) {
    printf("errno %d, dlerror %d, weak %d\n", errno, dlerror() != NULL, sdallocx != NULL);
    const char *names[] = {"mallocx", "_Znwm", "_Unwind_Resume", "ZSTD_compress", "unw_backtrace"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        printf("%s %d\n", names[i], dlsym(RTLD_DEFAULT, names[i]) != NULL);
    CHURN(100000, 8);
    for (int fd = 3; fd < 4096; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("open %d\n", fd);
    /* This fails in a process with threads. */
    return unshare(CLONE_THREAD);
}
