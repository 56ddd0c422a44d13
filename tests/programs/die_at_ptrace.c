/* Preloaded into the analyzer, kills it at its DIE_AT'th call of ptrace, unless that number is
 * negative. At that call it first sends the thread the signal DIE_SIGNAL, if that is set. */
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int number_in(const char *variable) {
    const char *text = getenv(variable);
    return text ? atoi(text) : 0;
}

long ptrace(int request, pid_t tid, void *address, void *data) {
    enum { PEEK_DATA = 2 };
    static int calls;
    long word;
    if (request == PEEK_DATA)
        return syscall(SYS_ptrace, request, tid, address, &word) ? -1 : word;
    int fatal = number_in("DIE_AT");
    if (++calls == abs(fatal))
        syscall(SYS_tkill, tid, number_in("DIE_SIGNAL"));
    if (calls == fatal)
        raise(SIGKILL);
    return syscall(SYS_ptrace, request, tid, address, data);
}
