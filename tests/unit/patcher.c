/* Links the preload's patching alone, and tries it on a function of prologues.S.
 *
 *     patcher LIBRARY FUNCTION MODE
 *
 * alone    patches as at start-up
 * busy     patches while threads call the function
 * crowded  the same, with no free address for a jump that overlaps the second instruction
 * held     patches while a thread is held after the function's first instruction
 * steps    patches, and then counts the instructions outside any module that have no origin
 * flag     says whether the function is seen to clear the library's flag */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/sys.h"
#include "elf/detour.h"
#include "elf/image.h"
#include "elf/patch.h"
#include "elf/stubs.h"

enum { THREADS = 3, TRAP_FLAG = 0x100 };

typedef long subject(long number, void *(*callee)(void));
static subject *function, *real;
static long expected[3], hooked, rounds, stub_steps, unknown_steps;
static bool is_over, is_held, holds;

static void *return_address(void) { return __builtin_return_address(0); }

static long hook(long number, void *(*callee)(void)) {
    ADD(hooked, 1);
    return real(number, callee);
}

static void check_results(void) {
    for (long i = 0; i < 3; i++)
        if (function(i, return_address) != expected[i])
            abort();
}

static void *call_until_over(void *unused) {
    for (check_results(), ADD(rounds, 1); !LOAD(is_over);)
        check_results();
    return NULL;
}

static void on_step(int signal, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    uintptr_t pc = (uintptr_t)registers[REG_RIP], start = (uintptr_t)function;
    struct image image;
    if (holds && pc > start + arch_entry_mark_size(function) && pc < start + 16) {
        registers[REG_EFL] &= ~TRAP_FLAG;
        for (STORE(is_held, true); !LOAD(is_over);)
            sched_yield();
    } else if (!image_find(pc, &image)) {
        stub_steps++;
        unknown_steps += stubs_origin(pc) - start >= 16;
    }
}

static void *step_through(void *unused) {
    struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
    sigaction(SIGTRAP, &action, NULL);
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
    check_results();
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~TRAP_FLAG);
    return NULL;
}

/* The distance's highest byte is the prologue's fifth, which leaves a range of 16 MiB. */
static void occupy_landing(void) {
    const int8_t *site = (const int8_t *)function + arch_entry_mark_size(function);
    uintptr_t start = ((uintptr_t)site + (uintptr_t)(site[4] * (1L << 24))) & -4096L;
    for (uintptr_t page = start; page < start + (1 << 24) + 8192; page += 4096)
        (void)mmap((void *)page, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
                   -1, 0);
}

int main(int count, char **arguments) {
    /* This leaves free addresses above the library, as there are in a process that has grown. */
    void *space = mmap(NULL, 4L << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *library = dlopen(arguments[1], RTLD_NOW);
    const char *mode = arguments[3];
    function = dlsym(library, arguments[2]);
    if (strcmp(mode, "flag") == 0) {
        int *found = decoder_find_cleared_int((uintptr_t)function, 64);
        return puts(!found ? "none" : found == dlsym(library, "flag") ? "flag" : "other") < 0;
    }
    munmap(space, 4L << 30);
    for (long i = 0; i < 3; i++)
        expected[i] = function(i, return_address);
    if (strcmp(mode, "crowded") == 0)
        occupy_landing();
    holds = strcmp(mode, "held") == 0;
    int started = holds                                                       ? 1
                  : strcmp(mode, "busy") == 0 || strcmp(mode, "crowded") == 0 ? THREADS
                                                                              : 0;
    pthread_t threads[THREADS];
    for (int i = 0; i < started; i++)
        pthread_create(&threads[i], NULL, holds ? step_through : call_until_over, NULL);
    while (holds ? !LOAD(is_held) : LOAD(rounds) < started)
        sched_yield();

    uint8_t before[16];
    memcpy(before, function, sizeof before);
    size_t heap = mallinfo2().arena + mallinfo2().uordblks;
    bool is_patched = patch_function(function, hook, (void **)&real);
    if (heap != mallinfo2().arena + mallinfo2().uordblks ||
        (!is_patched && (real || memcmp(before, (void *)function, sizeof before) != 0)))
        abort();
    STORE(is_over, true);
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    hooked = 0;
    if (strcmp(mode, "steps") == 0)
        step_through(NULL);
    else
        check_results();
    printf("hooked %ld\nsteps %ld %ld\n", hooked, stub_steps, unknown_steps);
    return 0;
}
