/* Programs that tracers have broken. Prints "function allocations bytes leaked_bytes". */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "case.h"

enum { CLOSE_RANGE = 436 }; /* glibc 2.28 has neither the function nor its number */

enum { MANY = 200000 }; /* enough to fill several rings */

static void answer(const char *function, long count) {
    printf("%s %ld %ld 0\n", function, count, 24 * count);
}

CASE void many(void) { CHURN(MANY, 24); }

CASE void *few(void *unused) {
    CHURN(3, 24);
    return NULL;
}

static void reap(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void run_thread(void *(*function)(void *), size_t stack) {
    pthread_t thread;
    pthread_attr_t attributes;
    CHECK(pthread_attr_init(&attributes) == 0 &&
          pthread_attr_setstacksize(&attributes, stack) == 0);
    CHECK(pthread_create(&thread, &attributes, function, NULL) == 0 &&
          pthread_join(thread, NULL) == 0);
}

static volatile int done;

CASE void *until_done(void *count) {
    for (; !done; ++*(long *)count)
        CHURN(1, 24);
    return NULL;
}

static void fork_among_threads(void) {
    pthread_t threads[2];
    long counts[2] = {0};
    for (int i = 0; i < 2; i++)
        CHECK(pthread_create(&threads[i], NULL, until_done, &counts[i]) == 0);
    for (int i = 0; i < 40; i++) {
        pid_t child = fork();
        if (child == 0) {
            few(NULL);
            _exit(0);
        }
        reap(child);
    }
    done = 1;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    answer("until_done", counts[0] + counts[1]);
    answer("few", 40L * 3);
}

static void spawn(char *self) {
    for (int i = 0; i < 5; i++) {
        pid_t child;
        CHECK(posix_spawn(&child, self, NULL, NULL, (char *[]){self, "few", NULL}, environ) == 0);
        reap(child);
    }
    CHECK(posix_spawn(&(pid_t){0}, "/no/such", NULL, NULL, (char *[]){self, NULL}, environ) ==
          ENOENT);
    answer("few", 5L * 3);
}

/* The daemon's own file takes the lowest descriptors, and must get nothing of ours. */
static void become_daemon(void) {
    int ended[2];
    CHECK(pipe(ended) == 0);
    if (fork() == 0) {
        CHECK(setsid() > 0 && dup2(ended[1], 100) == 100 && syscall(CLOSE_RANGE, 0, 99, 0) == 0);
        CHECK(syscall(CLOSE_RANGE, 101, ~0U, 0) == 0 && open("own", O_WRONLY | O_CREAT, 0600) == 0);
        for (int fd = 1; fd <= 3; fd++)
            CHECK(dup(0) == fd);
        CHECK(chdir("/") == 0);
        many();
        exit(write(100, lseek(0, 0, SEEK_END) == 0 ? "y" : "n", 1) != 1);
    }
    char verdict = 0;
    CHECK(wait(NULL) > 0 && read(ended[0], &verdict, 1) == 1 && verdict == 'y');
    answer("many", MANY);
}

static void use_up_descriptors(void) {
    few(NULL);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){20, 20}) == 0);
    while (dup(0) >= 0)
        continue;
    many();
    CHECK(dup(1) < 0 && fcntl(0, F_GETFD) >= 0);
    answer("many", MANY);
}

static void give_up_rights(void) {
    few(NULL);
    pid_t worker = fork();
    CHECK(geteuid() != 0 || (chroot("/usr") == 0 && setuid(65534) == 0));
    many();
    if (worker == 0)
        exit(0);
    reap(worker);
    answer("many", 2L * MANY);
}

/* Leaves the tracer about 6 KiB. */
CASE void *on_small_stack(void *unused) {
    pthread_attr_t attributes;
    char *lowest;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0 &&
          pthread_attr_getstack(&attributes, (void **)&lowest, &size) == 0);
    pthread_attr_destroy(&attributes);
    keep(__builtin_alloca((size_t)((char *)&size - lowest) - 6144));
    many();
    return keep(NULL);
}

static sigjmp_buf way_out;
static volatile long jumps;

static void jump_out(int number) { siglongjmp(way_out, 1); }

CASE void interrupted(int depth) {
    if (depth)
        interrupted(depth - 1);
    CHURN(1, 0);
    keep(NULL);
}

/* Needs an allocator that may be left at any point. */
static void jump_from_handlers(void) {
    CHECK(signal(SIGALRM, jump_out) != SIG_ERR);
    if (!sigsetjmp(way_out, 1) || ++jumps < 2000) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 1 + jumps % 23}}, NULL);
        interrupted((int)jumps % 300);
        for (;;)
            pause();
    }
    run_thread(few, 1 << 20);
    many();
    answer("few", 3);
    answer("many", MANY);
}

static ucontext_t scheduler, fibers[2];

CASE void in_fiber(int index) {
    for (;;) {
        CHURN(1, 24);
        swapcontext(&fibers[index], &scheduler);
    }
}

/* Each pair's stacks are unmapped while the tracer still remembers them. */
static void switch_fibers(void) {
    enum { STACK = 64 << 10 };
    for (volatile int round = 0; round < 100; round++) {
        size_t size = 2L * STACK + (size_t)round * 4096;
        char *stacks = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (volatile int i = 0; i < 2; i++) {
            getcontext(&fibers[i]);
            fibers[i].uc_stack = (stack_t){.ss_sp = stacks + (size_t)i * STACK, .ss_size = STACK};
            makecontext(&fibers[i], (void (*)(void))in_fiber, 1, i);
        }
        for (volatile int turn = 0; turn < 10; turn++)
            swapcontext(&scheduler, &fibers[turn % 2]);
        munmap(stacks, size);
        few(NULL);
    }
    answer("in_fiber", 1000);
    answer("few", 300);
}

int main(int argc, char **argv) {
    const char *mode = argv[1];
    if (strcmp(mode, "few") == 0)
        few(NULL);
    if (strcmp(mode, "fork") == 0)
        fork_among_threads();
    if (strcmp(mode, "spawn") == 0)
        spawn(argv[0]);
    if (strcmp(mode, "daemon") == 0)
        become_daemon();
    if (strcmp(mode, "descriptors") == 0)
        use_up_descriptors();
    if (strcmp(mode, "rights") == 0)
        give_up_rights();
    if (strcmp(mode, "jumps") == 0)
        jump_from_handlers();
    if (strcmp(mode, "fibers") == 0)
        switch_fibers();
    if (strcmp(mode, "small-stack") == 0) {
        run_thread(on_small_stack, PTHREAD_STACK_MIN);
        answer("many", MANY);
    }
    if (strcmp(mode, "threads") == 0) {
        long count = strtol(argv[2], NULL, 10);
        for (long i = 0; i < count; i++)
            run_thread(few, 1 << 16);
        answer("few", 3 * count);
    }
    if (strcmp(mode, "deleted") == 0) {
        few(NULL);
        CHECK(rename("t.trace", "moved.trace") == 0);
        many();
    }
    return 0;
}
