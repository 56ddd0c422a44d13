/* A JIT whose threads are calling its notifier when the tracer first sees it, and so patches it.
 * Build this as a library with -DLIBRARY, and pass that to the program. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef LIBRARY

struct {
    uint32_t version, action;
    void *relevant, *first;
} __jit_debug_descriptor = {1};

/* What an unoptimized build makes of the empty function: five short instructions. */
__asm__(".text; .globl __jit_debug_register_code; .type __jit_debug_register_code, @function;"
        ".p2align 4; __jit_debug_register_code: .cfi_startproc;"
        "push %rbp; .cfi_def_cfa_offset 16; mov %rsp, %rbp; nop; pop %rbp; .cfi_def_cfa_offset 8;"
        "ret; .cfi_endproc; .size __jit_debug_register_code, . - __jit_debug_register_code");

void *volatile block;
void allocate(void) { block = malloc(100); }

#else

enum { THREADS = 3 };
static void (*notify)(void);
static _Atomic int started;
static volatile struct { _Alignas(64) long calls; } progress[THREADS];

static void *notify_for_ever(void *index) {
    for (started++;; progress[(long)index].calls++)
        notify();
    return NULL;
}

int main(int count, char **arguments) {
    void *library = dlopen(arguments[1], RTLD_NOW);
    notify = dlsym(library, "__jit_debug_register_code");
    void (*allocate)(void) = dlsym(library, "allocate");
    pthread_t thread;
    for (long i = 0; i < THREADS; i++)
        pthread_create(&thread, NULL, notify_for_ever, (void *)i);
    while (started < THREADS)
        usleep(100);
    char before[5];
    memcpy(before, notify, sizeof before);
    allocate();
    for (int i = 0; i < THREADS; i++)
        for (long calls = progress[i].calls; progress[i].calls < calls + 2;)
            usleep(100);
    puts(memcmp(before, (void *)notify, sizeof before) == 0 ? "unchanged" : "patched");
    fflush(stdout);
    _exit(0);
}

#endif
