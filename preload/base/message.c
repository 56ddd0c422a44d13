#include "base/message.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sys.h"

static struct stat original;

void message_init(void) { SYS(SYS_fstat, STDERR_FILENO, &original); }

/* A failed write raises SIGPIPE or SIGXFSZ, which the program must not get. */
static void write_quietly(const char *text, size_t length) {
    uint64_t mask = sys_block_signals();
    long result = SYS(SYS_write, STDERR_FILENO, text, length);
    if (result == -EPIPE || result == -EFBIG) {
        uint64_t raised = (uint64_t)1 << ((result == -EPIPE ? SIGPIPE : SIGXFSZ) - 1);
        SYS(SYS_rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised);
    }
    sys_restore_signals(mask);
}

void message_write(const char *line) {
    struct stat now = {0};
    if (SYS(SYS_fstat, STDERR_FILENO, &now) == 0 && now.st_dev == original.st_dev &&
        now.st_ino == original.st_ino)
        write_quietly(line, strlen(line));
}

/* glibc 2.32 replaced the table with the function. */
const char *describe_error(int error) __asm__("strerrordesc_np") __attribute__((weak));
extern const char *const error_texts[] __asm__("_sys_errlist") __attribute__((weak));

const char *message_for_error(int error) {
    const char *text = describe_error                     ? describe_error(error)
                       : error >= 0 && error <= EHWPOISON ? error_texts[error]
                                                          : NULL;
    return text ? text : "unknown error";
}

void message(const char *format, ...) {
    char line[1024] = "alloctrace: ";
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    va_end(arguments);
    memcpy(line + strlen(line), "\n", sizeof "\n");
    message_write(line);
}
