/* Does one kind of work, and checks its results, until a byte comes on its input. Then each thread
 * makes known allocations. It is attached to in between. Built with -DPLUGIN, it is its plug-in. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef PLUGIN
extern pthread_mutex_t registry;

__attribute__((constructor)) static void enrol(void) {
    pthread_mutex_lock(&registry);
    free(malloc(100));
    pthread_mutex_unlock(&registry);
}

int twice(int number) { return 2 * number; }
#else

#define CHECK(fact) ((fact) ? (void)0 : (printf("line %d: errno %d\n", __LINE__, errno), exit(1)))

enum { BLOCKS = 1000, KEPT = 100, SIZE = 48, NAP_MS = 30, MOST_THREADS = 3 };

pthread_mutex_t registry = PTHREAD_MUTEX_INITIALIZER;
static void *(*volatile stored_malloc)(size_t);
static volatile sig_atomic_t alarms;

static int is_told_to_end(void) {
    int waiting = 0;
    return ioctl(0, FIONREAD, &waiting) != 0 || waiting || getppid() == 1;
}

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void spin(int turns) {
    for (volatile int i = 0; i < turns; i++) {
    }
}

static void allocate(long thread) {
    unsigned char *blocks[64];
    for (int i = 0; i < 64; i++)
        blocks[i] = memset(malloc(16 << i % 12), i, 16);
    for (int i = 0; i < 64; i++) {
        CHECK(blocks[i][0] == i && blocks[i][15] == i);
        free(blocks[i]);
    }
}

/* The plug-in's constructor needs a lock that the first thread mostly holds. */
static void load_plugin(long thread) {
    if (thread == 0) {
        pthread_mutex_lock(&registry);
        spin(20000);
        pthread_mutex_unlock(&registry);
    } else {
        void *plugin = dlopen("./plugin.so", RTLD_NOW);
        CHECK(plugin);
        CHECK(((int (*)(int))dlsym(plugin, "twice"))(21) == 42);
        CHECK(dlclose(plugin) == 0);
    }
    CHECK(usleep(100) == 0);
}

static void nap(long thread) {
    static unsigned turn;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    double began = now_ms();
    struct timespec time = {.tv_nsec = NAP_MS * 1000000L};
    switch (turn++ % 4) {
    case 0:
        CHECK(nanosleep(&time, NULL) == 0);
        break;
    case 1:
        CHECK(poll(NULL, 0, NAP_MS) == 0);
        break;
    case 2:
        CHECK(pselect(0, NULL, NULL, NULL, &time, NULL) == 0);
        break;
    default:
        clock_gettime(CLOCK_REALTIME, &time);
        time.tv_nsec += NAP_MS * 1000000L;
        time =
            (struct timespec){time.tv_sec + time.tv_nsec / 1000000000, time.tv_nsec % 1000000000};
        pthread_mutex_lock(&registry);
        CHECK(pthread_cond_timedwait(&never, &registry, &time) == ETIMEDOUT);
        pthread_mutex_unlock(&registry);
    }
    CHECK(now_ms() - began >= NAP_MS - 1);
}

static void sleep_long(long thread) { CHECK(nanosleep(&(struct timespec){1000}, NULL) == 0); }

/* dlerror's message must outlast the wait. */
static void read_input(long thread) {
    char byte;
    CHECK(!dlopen("./absent.so", RTLD_NOW));
    errno = EDOM;
    CHECK(read(0, &byte, 1) == 1 && errno == EDOM);
    const char *message = dlerror();
    CHECK(message && strstr(message, "absent.so"));
}

static void wait_in_epoll(int timeout) {
    int set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(set, EPOLL_CTL_ADD, 0, &event);
    CHECK(epoll_wait(set, &event, 1, timeout) >= 0);
    close(set);
}
static void epoll_for_ever(long thread) { wait_in_epoll(-1); }
static void epoll_for_a_time(long thread) { wait_in_epoll(NAP_MS); }

/* Holds values in scratch registers, the carry flag, the x87 stack, vectors and the red zone. */
static __attribute__((noinline)) void hold_values(const long *values, long *found) {
    __asm__ volatile(
        "mov 0(%0), %%rax; mov 8(%0), %%r11; mov 16(%0), %%rdx; mov %%rdx, -128(%%rsp)\n"
        "fildq 24(%0); vmovdqu 32(%0), %%ymm0; mov $1000000, %%ecx; stc\n"
        "1: dec %%ecx; jnz 1b\n"
        "jnc 2f; mov %%rax, 0(%1); 2: mov %%r11, 8(%1)\n"
        "mov -128(%%rsp), %%rdx; mov %%rdx, 16(%1)\n"
        "fistpq 24(%1); vmovdqu %%ymm0, 32(%1); vzeroupper"
        :
        : "D"(values), "S"(found)
        : "rax", "rcx", "rdx", "r11", "xmm0", "memory", "cc");
}

static void compute(long thread) {
    long values[8] = {11, 22, 33, 44, 55, 66, 77, 88}, found[8] = {0};
    errno = EDOM;
    hold_values(values, found);
    CHECK(errno == EDOM && memcmp(values, found, sizeof values) == 0);
}

static void on_alarm(int number) { alarms++; }

/* Each wait has one signal to end it, so a signal that is lost or swallowed hangs the program. */
static void take_signals(long thread) {
    sigset_t alarm, others;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    sigprocmask(SIG_BLOCK, &alarm, &others);
    int before = alarms;
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 2000}, NULL);
    CHECK(sigsuspend(&others) == -1 && errno == EINTR && alarms == before + 1);
    sigprocmask(SIG_SETMASK, &others, &alarm);
    CHECK(sigismember(&alarm, SIGALRM) && !sigismember(&alarm, SIGTERM));
}

static void pause_once(long thread) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    CHECK(pause() == -1 && errno == EINTR && alarms == 1);
}

static void spin_long(void) { spin(2000000); }

/* A coroutine with 1 KiB of stack, above memory that must stay zero. */
static void use_small_stack(long thread) {
    static char memory[1 << 16], zeros[sizeof memory - 1024];
    ucontext_t caller, task;
    getcontext(&task);
    task.uc_stack = (stack_t){.ss_sp = memory + sizeof zeros, .ss_size = 1024};
    task.uc_link = &caller;
    makecontext(&task, spin_long, 0);
    swapcontext(&caller, &task);
    CHECK(memcmp(memory, zeros, sizeof zeros) == 0);
}

static void wait_for_input(int number) { CHECK(poll(&(struct pollfd){0, POLLIN}, 1, -1) == 1); }

static void stay_in_handler(long thread) {
    signal(SIGUSR1, wait_for_input);
    raise(SIGUSR1);
}

static void write_much(long thread) {
    static char bytes[1 << 20];
    CHECK(write(2, bytes, sizeof bytes) == sizeof bytes);
}

static void forbid(unsigned call) {
    struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps}) == 0);
}

static const struct mode {
    const char *name;
    void (*work)(long thread);
    long threads;
    int is_one_round;
} modes[] =
    {
        {"allocate", allocate, 3},
        {"plugins", load_plugin, 3},
        {"sleep", nap, 1},
        {"long_sleep", sleep_long, 1},
        {"read", read_input, 1, 1},
        {"epoll", epoll_for_ever, 1},
        {"timed_epoll", epoll_for_a_time, 1},
        {"registers", compute, 1},
        {"signals", take_signals, 1},
        {"pause", pause_once, 1, 1},
        {"small_stack", use_small_stack, 1},
        {"handler", stay_in_handler, 1},
        {"write", write_much, 1, 1},
},
  *mode = modes;

static __attribute__((noinline)) void counted(void) {
    for (int i = 0; i < BLOCKS; i++) {
        void *block = i % 2 ? stored_malloc(SIZE) : malloc(SIZE);
        if (i >= KEPT)
            free(block);
    }
}

static void *run(void *thread) {
    void *old = malloc(SIZE);
    do
        mode->work((long)thread);
    while (!mode->is_one_round && !is_told_to_end());
    free(old);
    counted();
    return NULL;
}

int main(int argc, char **argv) {
    while (strcmp(mode->name, argv[1]) != 0)
        mode++;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (argc > 2 && strcmp(argv[2], "chroot") == 0)
        CHECK(chroot(".") == 0);
    else if (argc > 2)
        forbid(strcmp(argv[2], "forbid_openat") == 0 ? SYS_openat : SYS_reboot);
    stored_malloc = malloc;
    pthread_t threads[MOST_THREADS] = {0};
    for (long i = 1; i < mode->threads; i++)
        pthread_create(&threads[i], NULL, run, (void *)i);
    puts("ready");
    fflush(stdout);
    run(NULL);
    long count = mode->threads;
    for (long i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("counted %ld %ld %ld\n", count * BLOCKS, count * BLOCKS * SIZE, count * KEPT * SIZE);
}
#endif
