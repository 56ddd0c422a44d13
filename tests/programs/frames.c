/* Frames of every shape above `leaf`. Usage: frames usual|fiber|deep|no-table|wrong-table */
#include <alloca.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>

#include "case.h"

__attribute__((noinline)) void leaf(void) { CHURN(2, 8); }

CASE void dynamic_size(size_t size) {
    keep(alloca(size));
    leaf();
    keep(NULL);
}

/* With another `size`, the same stack pointer is reached through another frame pointer. */
CASE void same_depth(size_t size) {
    keep(alloca(size));
    dynamic_size(4096 - size);
    keep(NULL);
}

CASE void realigned(size_t size) {
    _Alignas(256) char wide[256];
    keep(wide);
    keep(alloca(size));
    leaf();
    keep(NULL);
}

CASE void large(void) {
    char room[1 << 20];
    keep(room);
    leaf();
    keep(NULL);
}

CASE void handler(int number) {
    leaf();
    keep(NULL);
}

CASE void recurse(int depth) {
    depth ? recurse(depth - 1) : leaf();
    keep(NULL);
}

CASE void in_fiber(void) {
    static char stack[16384];
    static ucontext_t caller, fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &caller;
    makecontext(&fiber, leaf, 0);
    swapcontext(&caller, &fiber);
}

#define ROUTINE(name, body)                                                                        \
    void name(void);                                                                               \
    __asm__(".text; .type " #name ", @function\n" #name ":\n" body "; .size " #name ", .-" #name)

/* No small rule fits a frame that is found through rbx. */
ROUTINE(through_rbx, ".cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16;"
                     "mov %rsp, %rbx; .cfi_def_cfa_register rbx; and $-64, %rsp; call leaf;"
                     "mov %rbx, %rsp; pop %rbx; .cfi_def_cfa rsp, 8; ret; .cfi_endproc");
ROUTINE(no_table, "push %rbp; mov %rsp, %rbp; call leaf; pop %rbp; ret");
ROUTINE(wrong_table,
        ".cfi_startproc; push %rbp; .cfi_def_cfa rbp, 16; movabs $0x7ffffffff000, %rbp;"
        "call leaf; pop %rbp; ret; .cfi_endproc");

int main(int argc, char **argv) {
    if (strcmp(argv[1], "fiber") == 0)
        in_fiber();
    if (strcmp(argv[1], "deep") == 0)
        recurse(100000);
    if (strcmp(argv[1], "no-table") == 0)
        no_table();
    if (strcmp(argv[1], "wrong-table") == 0)
        wrong_table();
    for (size_t size = 16; strcmp(argv[1], "usual") == 0 && size <= 64; size *= 2) {
        same_depth(size);
        same_depth(size + 1024);
        realigned(size);
        large();
        CHECK(signal(SIGUSR1, handler) != SIG_ERR && raise(SIGUSR1) == 0);
        recurse(5);
        through_rbx();
    }
    return 0;
}
