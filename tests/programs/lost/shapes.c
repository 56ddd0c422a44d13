/* Each case loses some blocks and keeps others. Its name is the argument. Blocks come from calloc,
 * so that no word of an earlier block is left in them. */
#include <alloctrace/alloctrace.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "../case.h"

struct node {
    struct node *next, *previous;
    void *payload[6];
};

#define NEW(size) keep(calloc(1, size))

static void *volatile held[8];
static _Thread_local void *volatile local;
static sem_t ready;

/* Overwrites what the functions that have returned left on the stack. */
CASE void wipe(void) {
    char area[16384];
    memset(keep(area), 0, sizeof area);
    keep(area);
}

CASE struct node *chain(int length) {
    struct node *head = NULL;
    for (int i = 0; i < length; i++) {
        struct node *node = NEW(sizeof *node);
        node->next = head;
        if (head)
            head->previous = node;
        head = node;
    }
    return keep(head);
}

CASE void nothing(void) { CHURN(100, 100); }

CASE void plain(void) {
    for (int i = 0; i < 10; i++)
        NEW(100);
    held[0] = NEW(1000);
}

CASE void empty_blocks(void) {
    keep(malloc(0));
    held[0] = keep(malloc(0));
}

CASE void cycles(void) {
    chain(5);
    held[0] = chain(7);
    struct node *self = NEW(sizeof *self);
    self->next = self;
    keep(self);
}

/* The leaves come first in memory, so each looks definitely lost until its parent is found. */
CASE void *subtree(int depth) {
    void *left = depth ? subtree(depth - 1) : NULL, *right = depth ? subtree(depth - 1) : NULL;
    void **node = NEW(32);
    node[0] = left;
    node[1] = right;
    return keep(node);
}

CASE void tree(void) {
    subtree(4);
    held[0] = subtree(2);
}

CASE void long_list(void) {
    chain(100000);
    held[0] = chain(100000);
}

CASE void kept_list(void) { held[0] = chain(10000); }

CASE void make_owner(struct node *list) { *(void *volatile *)NEW(8) = list; }
CASE void lost_owner(void) { make_owner(chain(3)); }

CASE void interior(void) {
    struct node *node = NEW(sizeof *node);
    node->payload[0] = NEW(300);
    held[0] = (char *)node + 40;
    held[1] = (char *)NEW(500) + 101;
    held[2] = (char *)NEW(700) + 333;
    held[3] = (char *)held[2] - 333;
    held[4] = (char *)NEW(96) + 96; /* past the end */
}

CASE void length_first(void) {
    uint64_t *block = NEW(8 + 200);
    *block = 200;
    held[0] = block + 1;
}

CASE void hidden(void) { held[0] = (void *)~(uintptr_t)NEW(123); }

/* Only the words of freed blocks point to these, in each of the allocator's kinds of bin. */
CASE void freed_holders(void) {
    static const size_t sizes[] = {64, 100, 600, 5000, 300000};
    void **holders[5][10];
    for (int kind = 0; kind < 5; kind++)
        for (int i = 0; i < 10; i++)
            (holders[kind][i] = NEW(sizes[kind]))[6] = NEW(48);
    for (int kind = 0; kind < 5; kind++)
        for (int i = 0; i < 10; i++)
            free(keep(holders[kind][i]));
}

/* glibc points to the header of the next free chunk, which overlaps a block of such a size. */
CASE void before_top(void) {
    NEW(24);
    void *freed = NEW(5000);
    NEW(1000);
    free(freed);
}

CASE void large(void) {
    void **lost = NEW(1 << 20), **kept = held[0] = NEW(1 << 20);
    lost[1000] = NEW(50);
    kept[1000] = NEW(60);
    keep(lost);
}

CASE void resized(void) {
    void **array = NEW(80);
    for (int i = 0; i < 10; i++)
        array[i] = NEW(200);
    held[0] = realloc(array, 24);
}

CASE void aligned(void) {
    void *block;
    CHECK(posix_memalign(&block, 256, 1000) == 0);
    keep(block);
    held[0] = aligned_alloc(4096, 4096);
}

CASE void thread_locals(void) {
    pthread_key_t key;
    local = NEW(100);
    for (int i = 0; i < 40; i++) {
        pthread_key_create(&key, NULL);
        pthread_setspecific(key, NEW(10));
    }
    NEW(77);
}

static void wait_for_ever(void) {
    wipe();
    sem_post(&ready);
    for (;;)
        pause();
}

static void start(void *(*function)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, function, NULL);
    sem_wait(&ready);
}

CASE void lose_one(void) { NEW(55); }

CASE void *hold_on_stack(void *unused) {
    void *volatile block = NEW(400);
    local = NEW(500);
    lose_one();
    wait_for_ever();
    return block;
}

CASE void other_stacks(void) {
    for (int i = 0; i < 3; i++)
        start(hold_on_stack);
}

/* The block's address is in memory only as its complement. */
CASE void *hold_in_register(void *is_vector) {
    static volatile uintptr_t complement;
    complement = ~(uintptr_t)NEW(600);
    wipe();
    if (is_vector)
        __asm__ volatile("not %0; movq %0, %%xmm9; xor %0, %0; movq $1, %1;"
                         "1: pause; jmp 1b" ::"d"(complement),
                         "m"(held[7]));
    __asm__ volatile("not %0; movq $1, %1; 1: mov $34, %%eax; syscall; jmp 1b" ::"b"(complement),
                     "m"(held[7]));
    return NULL;
}

static void start_holding(void *is_vector) {
    pthread_t thread;
    pthread_create(&thread, NULL, hold_in_register, is_vector);
    while (!held[7])
        usleep(1000);
}

CASE void other_registers(void) { start_holding(NULL); }
CASE void vector_registers(void) { start_holding(""); }

CASE void *lose_and_end(void *unused) {
    void *volatile block = NEW(400);
    local = NEW(500);
    void **holder = NEW(2000);
    holder[9] = NEW(90);
    free(keep(holder));
    keep(block);
    return NULL;
}

CASE void ended_threads(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, lose_and_end, NULL);
    pthread_join(thread, NULL);
}

CASE void exit_in_call(void) {
    void *volatile block = NEW(800);
    lose_one();
    wipe();
    exit(block == NULL);
}

CASE void mapped(void) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS, access = PROT_READ | PROT_WRITE;
    void **pages = mmap(NULL, (size_t)3 * 4096, access, flags, -1, 0);
    pages[1] = NEW(100);
    pages[512 + 1] = NEW(200);
    pages[1024 + 1] = NEW(300);
    munmap(pages + 512, 4096);
    *(void **)mmap(NULL, 4096, access, MAP_SHARED | MAP_ANONYMOUS, -1, 0) = NEW(400);
}

CASE void mapped_file(void) {
    int fd = open("mapped.bin", O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK(ftruncate(fd, 4096) == 0);
    *(void **)mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0) = NEW(100);
    lose_one();
}

CASE void mapped_raw(void) {
    *(void **)syscall(SYS_mmap, NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                      0) = NEW(100);
    lose_one();
}

CASE void made_read_only(void) {
    void **page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = NEW(100);
    mprotect(page, 4096, PROT_READ);
    lose_one();
}

CASE void own_break(void) {
    lose_one();
    *(void **)sbrk(4096) = NEW(100);
}

static ucontext_t caller, callee;

CASE void in_coroutine(void) {
    void *volatile block = NEW(900);
    swapcontext(&callee, &caller);
    keep(block);
}

CASE void coroutine(void) {
    lose_one();
    wipe();
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = NEW(65536), .ss_size = 65536};
    makecontext(&callee, in_coroutine, 0);
    swapcontext(&caller, &callee);
}

CASE void plugins(void) {
    void *stays = dlopen("./holder.so", RTLD_NOW), *goes = dlopen("./unloaded.so", RTLD_NOW);
    CHECK(stays && goes);
    ((void (*)(void *, void *))dlsym(stays, "hold"))(NEW(100), NEW(200));
    ((void (*)(void *, void *))dlsym(goes, "hold"))(NEW(300), NULL);
    dlclose(goes);
}

CASE void library_state(void) {
    setenv("A_NEW_VARIABLE", "value", 1);
    keep(fopen("/dev/null", "r"));
    keep(strdup("eleven bytes"));
    puts("text");
}

/* ---- Cases that valgrind cannot judge ---- */

CASE void usable_size(void) {
    void **block = held[0] = NEW(9);
    block[malloc_usable_size(block) / sizeof *block - 1] = NEW(100);
}

CASE void pool(void) {
    void **chunk = held[0] = NEW(4096), **lost_chunk = NEW(1024);
    for (size_t i = 1; i <= 3; i++)
        alloctrace_pool_allocate("pool", chunk + 8 * i, 64);
    held[1] = chunk + 8;
    chunk[8] = chunk + 16;
    chunk[24] = NEW(30);
    chunk[100] = NEW(40);
    alloctrace_pool_allocate("pool", lost_chunk + 8, 100);
}

CASE void regions(void) {
    void **holder = held[0] = NEW(64);
    for (int i = 0; i < 3; i++) {
        alloctrace_region_begin("step");
        holder[i] = NEW(100);
        lose_one();
        alloctrace_region_end();
    }
    keep(holder);
}

CASE void in_child(struct node *inherited) {
    inherited->payload[0] = NEW(100);
    void **holder = NEW(2000);
    holder[9] = NEW(90);
    free(keep(holder));
    lose_one();
}

CASE void forked(void) {
    held[0] = chain(1);
    if (fork() == 0)
        return in_child(held[0]);
    wait(NULL);
}

CASE void killed_child(void) {
    if (fork() == 0) {
        lose_one();
        raise(SIGKILL);
    }
    wait(NULL);
}

/* Loses a block for each line of input. Another is hidden, and freed at the end. */
CASE void serve(void) {
    static volatile uintptr_t complement;
    complement = ~(uintptr_t)NEW(7000);
    for (char byte; read(0, &byte, 1) == 1;) {
        lose_one();
        wipe();
        CHECK(write(1, "\n", 1) == 1);
    }
    free((void *)~complement);
}

int main(int count, char **arguments) {
#define ENTRY(name)                                                                                \
    { #name, name }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {ENTRY(nothing),
                 ENTRY(plain),
                 ENTRY(empty_blocks),
                 ENTRY(cycles),
                 ENTRY(tree),
                 ENTRY(long_list),
                 ENTRY(interior),
                 ENTRY(length_first),
                 ENTRY(hidden),
                 ENTRY(freed_holders),
                 ENTRY(before_top),
                 ENTRY(large),
                 ENTRY(resized),
                 ENTRY(aligned),
                 ENTRY(thread_locals),
                 ENTRY(other_stacks),
                 ENTRY(other_registers),
                 ENTRY(vector_registers),
                 ENTRY(ended_threads),
                 ENTRY(exit_in_call),
                 ENTRY(mapped),
                 ENTRY(mapped_file),
                 ENTRY(mapped_raw),
                 ENTRY(made_read_only),
                 ENTRY(own_break),
                 ENTRY(coroutine),
                 ENTRY(plugins),
                 ENTRY(library_state),
                 ENTRY(usable_size),
                 ENTRY(pool),
                 ENTRY(forked),
                 ENTRY(killed_child),
                 ENTRY(serve),
                 ENTRY(regions),
                 ENTRY(kept_list),
                 ENTRY(lost_owner)};
    sem_init(&ready, 0, 0);
    for (size_t i = 0; count == 2 && i < sizeof cases / sizeof *cases; i++)
        if (strcmp(cases[i].name, arguments[1]) == 0) {
            cases[i].run();
            return 0;
        }
    return 2;
}
