/* Fills resident memory in several ways, and prints what the kernel and the allocator say of it.
 * Each argument names one step. It frees nothing at the end. */
#include <alloctrace/alloctrace.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096UL
#define MIB (1UL << 20)

enum { BURST = 48000 };

void *volatile kept[BURST];
char static_data[6 * MIB];

static size_t kernel_figure(const char *label) {
    char text[4096] = "";
    int fd = open("/proc/self/smaps_rollup", O_RDONLY);
    if (read(fd, text, sizeof text - 1) <= 0)
        abort();
    close(fd);
    return strtoul(strstr(text, label) + strlen(label), NULL, 10) << 10;
}

static void answer(const char *name, size_t value) {
    char line[64];
    if (write(1, line, (size_t)sprintf(line, "%s %zu\n", name, value)) < 0)
        abort();
}

static void *filled(void *block, size_t size) { return memset(block, 1, size); }

__attribute__((noinline)) void survivor(int i, size_t size) {
    kept[i] = filled(malloc(size), size);
}

/* One block in `period` survives. */
__attribute__((noinline)) void burst(int period, size_t survivor_size) {
    void **blocks = malloc(BURST * sizeof *blocks);
    for (int i = 0; i < BURST; i++) {
        blocks[i] = filled(malloc(1000), 1000);
        if (i % period == period - 1)
            survivor(i, survivor_size);
    }
    for (int i = 0; i < BURST; i++)
        free(blocks[i]);
    free(blocks);
}

__attribute__((noinline)) void sparse(void) {
    enum { SIZE = 40 * MIB };
    char *block = kept[0] = malloc(SIZE), *first = (char *)((uintptr_t)block & -(uintptr_t)PAGE);
    madvise(first, SIZE, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < SIZE; at += 10 * PAGE)
        block[at] = 1;
    static unsigned char states[SIZE / PAGE + 1];
    size_t untouched = 0;
    mincore(first, sizeof states * PAGE, states);
    for (size_t i = 0; i < sizeof states; i++)
        untouched += states[i] & 1 ? 0 : i < SIZE / PAGE ? PAGE : (size_t)(block - first);
    answer("untouched", untouched);
}

__attribute__((noinline)) void map(void) {
    char *own = mmap(NULL, 16 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(own, 16 * MIB, MADV_NOHUGEPAGE);
    filled(own, 5 * MIB);
    void *code = mmap(NULL, 7 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(filled(code, 7 * MIB), 7 * MIB, PROT_READ | PROT_EXEC);
    int fd = open("mapped", O_RDWR | O_CREAT, 0600);
    if (ftruncate(fd, 9 << 20))
        abort();
    filled(mmap(NULL, 9 * MIB, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), 9 * MIB);
    filled(static_data, sizeof static_data);
    char deep[3 * MIB];
    __asm__ volatile("" : : "r"(filled(deep, sizeof deep)) : "memory");
}

__attribute__((noinline)) void pool_item(char *item) {
    alloctrace_pool_allocate("pool", item, 1024);
}

/* A pool uses half of its chunk. */
__attribute__((noinline)) void pool(void) {
    char *chunk = kept[1] = filled(malloc(8 * MIB), 8 * MIB);
    for (size_t at = 0; at < 8 * MIB; at += 2048)
        pool_item(chunk + at);
}

static void *burst_in_thread(void *unused) {
    burst(16, 90);
    return NULL;
}

/* Freeing a block that had its own mapping makes glibc keep twice as much at the top of an arena.
 */
static void *fill_top(void *unused) {
    void *blocks[20];
    free(malloc(24 * MIB));
    for (int i = 0; i < 20; i++)
        blocks[i] = filled(malloc(MIB), MIB);
    for (int i = 0; i < 20; i++)
        free(blocks[i]);
    return NULL;
}

/* Allocates now and then, as a server does between its requests. */
static void idle(void) {
    for (int i = 0; i < 20; i++) {
        free(malloc(300));
        usleep(20000);
    }
}

static void ask_jemalloc(void) {
    int (*control)(const char *, void *, size_t *, void *, size_t) = dlsym(RTLD_DEFAULT, "mallctl");
    size_t value, size = sizeof value;
    control("thread.tcache.flush", NULL, NULL, NULL, 0);
    control("epoch", NULL, NULL, &(uint64_t){1}, sizeof(uint64_t));
    control("stats.allocated", &value, &size, NULL, 0);
    answer("allocated", value);
    control("stats.active", &value, &size, NULL, 0);
    answer("active", value);
    control("stats.arenas.4096.pdirty", &value, &size, NULL, 0);
    answer("dirty", value * PAGE);
}

/* Asks jemalloc or tcmalloc to give its free pages back. */
static void purge(void) {
    int (*control)(const char *, void *, size_t *, void *, size_t) = dlsym(RTLD_DEFAULT, "mallctl");
    void (*release)(void) = dlsym(RTLD_DEFAULT, "MallocExtension_ReleaseFreeMemory");
    size_t before = kernel_figure("Anonymous:");
    if (control)
        control("arena.4096.purge", NULL, NULL, NULL, 0);
    if (release)
        release();
    answer("purged", before - kernel_figure("Anonymous:"));
}

static void in_thread(void *(*function)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, function, NULL);
    pthread_join(thread, NULL);
}

static void step(const char *name) {
    if (!strcmp(name, "burst")) {
        burst(16, 90);
    } else if (!strcmp(name, "other-class")) {
        burst(40, 1100);
    } else if (!strcmp(name, "same-class")) {
        burst(3, 990);
    } else if (!strcmp(name, "thread")) {
        in_thread(burst_in_thread);
    } else if (!strcmp(name, "top")) {
        fill_top(NULL);
    } else if (!strcmp(name, "thread-top")) {
        in_thread(fill_top);
    } else if (!strcmp(name, "sparse")) {
        sparse();
    } else if (!strcmp(name, "map")) {
        map();
    } else if (!strcmp(name, "pool")) {
        pool();
    } else if (!strcmp(name, "idle")) {
        idle();
    } else if (!strcmp(name, "jemalloc")) {
        ask_jemalloc();
    } else if (!strcmp(name, "pause")) {
        alloctrace_pause();
    } else if (!strcmp(name, "fork") && fork()) {
        wait(NULL);
        exit(0);
    } else if (!strcmp(name, "exec")) {
        execl("/proc/self/exe", "resident", "pool", NULL);
    } else if (!strcmp(name, "wait")) {
        answer("waiting", 1);
        while (read(0, &(char){0}, 1) != 0)
            continue;
    } else if (!strcmp(name, "kill")) {
        raise(SIGKILL);
    } else if (!strcmp(name, "purge")) {
        purge();
    } else if (!strcmp(name, "trim")) {
        size_t before = kernel_figure("Anonymous:");
        malloc_trim(0);
        answer("trimmed", before - kernel_figure("Anonymous:"));
    }
}

int main(int count, char **arguments) {
    size_t before = mallinfo2().uordblks;
    for (int i = 1; i < count; i++)
        step(arguments[i]);
    struct mallinfo2 info = mallinfo2();
    answer("in_use", info.uordblks + info.hblkhd - before);
    answer("free", info.fordblks - info.keepcost);
    answer("resident", kernel_figure("Rss:"));
}
