/* Usage: lineage MODE [ARGUMENT]...
 * Makes, replaces and ends processes in many ways. Each mode is described where it is defined. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

CASE void work(long count) {
    for (long i = 0; i < count; i++)
        free(keep(malloc(100)));
}

CASE void hold(size_t size) { memset(keep(malloc(size)), 1, size); }

static int work_and_exit(void *count) {
    work((long)count);
    _exit(0);
}

/* work COUNT [COMMAND]: allocates, and then becomes the command. */
static void mode_work(char **words) {
    work(atol(words[0]));
    if (words[1])
        CHECK(execvp(words[1], words + 1) == 0);
}

/* workers CHILDREN COUNT: identical children, one after another. */
static void mode_workers(char **words) {
    free(keep(malloc(1)));
    for (long i = 0; i < atol(words[0]); i++) {
        if (fork() == 0)
            work_and_exit((void *)atol(words[1]));
        wait(NULL);
    }
}

/* forks: the parent and four children, each made in another way, allocate 20,000 times at once. */
static void mode_forks(char **words) {
    static _Alignas(16) char stack[256 << 10];
    work(10000);
    if (fork() == 0 || _Fork() == 0 || syscall(SYS_fork) == 0)
        work_and_exit((void *)20000);
    CHECK(clone(work_and_exit, stack + sizeof stack, SIGCHLD, (void *)20000) > 0);
    work(10000);
    while (wait(NULL) > 0)
        continue;
}

/* advice ERROR COMMAND: madvise gives that error number, or 0, for the newer kinds of advice. */
static void mode_advice(char **words) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, MADV_WIPEONFORK, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | atoi(words[0])),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    CHECK(execvp(words[1], words + 1) == 0);
}

/* groups COUNT: joins that many groups, and touches 64 MiB. */
static void mode_groups(char **words) {
    static gid_t groups[65536];
    for (int i = 0; i < atoi(words[0]); i++)
        groups[i] = 1000000000 + i;
    CHECK(setgroups(atoi(words[0]), groups) == 0);
    hold(64 << 20);
}

/* reuse: three children get one pid. Only the first leaks, 1 MiB. Needs its own pid namespace. */
static void mode_reuse(char **words) {
    for (int i = 0; i < 3; i++) {
        int fd = open("/proc/sys/kernel/ns_last_pid", O_WRONLY);
        CHECK(write(fd, "499", 3) == 3 && close(fd) == 0);
        if (fork() == 0) {
            CHECK(getpid() == 500);
            if (i == 0)
                hold(1 << 20);
            work_and_exit((void *)10);
        }
        int status;
        CHECK(wait(&status) == 500 && status == 0);
    }
}

/* raw STATUS [COMMAND]: ends, or becomes the command, by a system call that libc does not see. */
static void mode_raw(char **words) {
    work(5);
    if (words[1])
        syscall(SYS_execve, words[1], words + 1, environ);
    syscall(SYS_exit_group, atoi(words[0]));
}

/* exec fexecve|execveat PROGRAM [ARGUMENT]...: carries on if that fails. */
static void mode_exec(char **words) {
    work(5);
    if (strcmp(words[0], "fexecve") == 0)
        fexecve(open(words[1], O_RDONLY | O_CLOEXEC), words + 1, environ);
    else
        execveat(open(".", O_PATH), words[1], words + 1, environ, 0);
}

/* reap HOW COMMAND: runs the command, and waits for it with that function. */
static void mode_reap(char **words) {
    if (strcmp(words[0], "system") == 0) {
        CHECK(system(words[1]) != -1);
        return;
    }
    pid_t child = fork();
    if (child == 0)
        _exit(execl("/bin/sh", "sh", "-c", words[1], NULL));
    siginfo_t info;
    CHECK(strcmp(words[0], "wait") == 0      ? wait(NULL) == child
          : strcmp(words[0], "waitpid") == 0 ? waitpid(child, NULL, 0) == child
          : strcmp(words[0], "wait3") == 0   ? wait3(NULL, 0, NULL) == child
          : strcmp(words[0], "wait4") == 0   ? wait4(child, NULL, 0, NULL) == child
                                             : waitid(P_PID, child, &info, WEXITED) == 0);
}

/* end parent|stranger|self SIGNAL: who sends the signal to a worker. In every case the parent sends
 * it too, as a pool that shuts down does; but the others come first. */
static void mode_end(char **words) {
    int ready[2], number = atoi(words[1]);
    char byte;
    CHECK(pipe(ready) == 0);
    pid_t worker = fork();
    if (worker == 0) {
        work(7);
        CHECK(write(ready[1], "", 1) == 1);
        if (strcmp(words[0], "self") == 0)
            raise(number);
        pause();
    }
    CHECK(read(ready[0], &byte, 1) == 1);
    if (strcmp(words[0], "stranger") == 0 && fork() == 0)
        _exit(kill(worker, number));
    siginfo_t info;
    if (strcmp(words[0], "parent") != 0)
        CHECK(waitid(P_PID, worker, &info, WEXITED | WNOWAIT) == 0);
    CHECK(kill(worker, number) == 0);
    while (wait(NULL) > 0)
        continue;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(char **words);
    } modes[] = {
        {"work", mode_work},     {"workers", mode_workers}, {"forks", mode_forks},
        {"advice", mode_advice}, {"groups", mode_groups},   {"reuse", mode_reuse},
        {"raw", mode_raw},       {"exec", mode_exec},       {"reap", mode_reap},
        {"end", mode_end},
    };
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run(argv + 2);
            return 0;
        }
    }
    return 2;
}
