/* Usage: processes fork|raw-fork|vfork|exec|kill|wait */
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

static void *held[10];

CASE void in_parent(void) {
    for (int i = 0; i < 10; i++)
        held[i] = malloc(1000);
}

CASE void in_child(int count) {
    CHURN(count, 8);
    for (int i = 0; i < 10; i++)
        free(held[i]);
}

CASE void after_exec(void) { CHURN(7, 8); }
CASE void many(void) { CHURN(123456, 8); }

int main(int argc, char **argv) {
    const char *mode = argv[1];
    if (strcmp(mode, "again") == 0) {
        after_exec();
        return 0;
    }
    in_parent();
    for (int count = 100; strstr(mode, "fork") && count <= 200; count += 100) {
        pid_t child = *mode == 'r' ? (pid_t)syscall(SYS_fork) : *mode == 'v' ? vfork() : fork();
        if (child == 0) {
            if (*mode != 'v')
                in_child(count);
            if (count == 200)
                execl(argv[0], argv[0], "again", NULL);
            _exit(0);
        }
        waitpid(child, NULL, 0);
    }
    if (strcmp(mode, "exec") == 0 && chdir("/") == 0)
        execl(argv[0], argv[0], "again", NULL);
    many();
    if (strcmp(mode, "kill") == 0)
        CHECK(raise(SIGKILL) == 0);
    if (strcmp(mode, "wait") == 0)
        CHECK(write(1, "\n", 1) == 1 && getchar() == EOF);
    return 0;
}
