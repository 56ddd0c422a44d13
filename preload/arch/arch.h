/* All that is particular to x86-64, but for the libunwind names in libunwind_names.h. */
#ifndef PRELOAD_ARCH_H
#define PRELOAD_ARCH_H

#ifndef __x86_64__
#error "alloctrace runs on x86-64 only"
#endif

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/ucontext.h>

enum { PAGE_BITS = 12, PAGE_BYTES = 1 << PAGE_BITS, HUGE_PAGE_BYTES = 2 << 20, WORD = 8 };

#define ARCH_VDSO_CLOCK "__vdso_clock_gettime"
#define ARCH_CYCLE_CLOCKSOURCE "tsc\n"
#define ARCH_RELOCATION_GOT R_X86_64_GLOB_DAT
#define ARCH_RELOCATION_PLT R_X86_64_JUMP_SLOT
#define ARCH_RELOCATION_NEAR R_X86_64_PC32
#define ARCH_SECTION_UNWIND SHT_X86_64_UNWIND

/* Returns minus the error number on failure. */
static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* The cycle counter in units of 16, read after all earlier loads. A plain rdtsc may run ahead of
 * the load that took a block over from another thread. The read itself outlasts one unit, so of
 * two events that the program orders, the later has the greater stamp. */
static inline uint64_t arch_cycles(void) {
    uint32_t low, high;
    __asm__ volatile("lfence; rdtsc" : "=a"(low), "=d"(high)::"memory");
    return ((uint64_t)high << 32 | low) >> 4;
}

static inline void arch_relax(void) { __builtin_ia32_pause(); }

/* For a function whose callers count on every register. It saves the vector ones itself. */
#define PRESERVES_REGISTERS                                                                        \
    __attribute__((no_caller_saved_registers, force_align_arg_pointer, target("general-regs-only")))

struct vector_registers {
    _Alignas(16) uint8_t bytes[512];
};

#define arch_save_vectors(saved) __asm__ volatile("fxsave64 %0" : "=m"(*(saved)))
#define arch_restore_vectors(saved) __asm__ volatile("fxrstor64 %0" : : "m"(*(saved)))

/* ---- Frames ---- */

/* The registers that it takes to find a frame's caller. */
struct frame {
    uintptr_t pc, sp, fp;
};

/* The frame that called this function. Only in the function that the program calls. */
#define RETURN_ADDRESS ((uintptr_t)__builtin_return_address(0))
#define CALLER_FRAME arch_caller_frame(__builtin_frame_address(0))

static inline struct frame arch_caller_frame(const uintptr_t *own) {
    return (struct frame){.pc = own[1], .sp = (uintptr_t)(own + 2), .fp = own[0]};
}

enum { DWARF_FP = 6, DWARF_SP = 7, DWARF_PC = 16, DWARF_REGISTERS = 17 };

/* The return address lies this far below the caller's stack pointer. */
enum { RETURN_SLOT = WORD };

/* Where a signal trampoline's frame keeps the interrupted registers, from its stack pointer. */
enum {
    SIGNAL_PC_SLOT = offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP]),
    SIGNAL_SP_SLOT = offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]),
    SIGNAL_FP_SLOT = offsetof(ucontext_t, uc_mcontext.gregs[REG_RBP]),
};

/* Fills in the registers that calls preserve, by their DWARF numbers. */
__attribute__((always_inline)) static inline void
arch_save_registers(uintptr_t (*registers)[DWARF_REGISTERS]) {
    __asm__ volatile("movq %%rbx, 24(%0); movq %%rbp, 48(%0); movq %%rsp, 56(%0);"
                     "movq %%r12, 96(%0); movq %%r13, 104(%0); movq %%r14, 112(%0);"
                     "movq %%r15, 120(%0); leaq 0(%%rip), %%rax; movq %%rax, 128(%0)"
                     :
                     : "D"(registers)
                     : "rax", "memory");
}

static inline struct frame arch_interrupted_frame(const ucontext_t *context) {
    const greg_t *saved = context->uc_mcontext.gregs;
    return (struct frame){(uintptr_t)saved[REG_RIP], (uintptr_t)saved[REG_RSP],
                          (uintptr_t)saved[REG_RBP]};
}

static inline void arch_interrupted_registers(const ucontext_t *context,
                                              uintptr_t registers[DWARF_REGISTERS]) {
    static const uint8_t order[DWARF_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (int i = 0; i < DWARF_REGISTERS; i++)
        registers[i] = (uintptr_t)context->uc_mcontext.gregs[order[i]];
}

/* In arch.c. `top` is aligned to 16. */
void arch_call_on_stack(void *argument, void (*function)(void *argument), void *top);
void arch_return_from_signal(void);

/* What the kernel takes for a struct sigaction. */
struct kernel_sigaction {
    void *handler;
    uint64_t flags;
    void (*restorer)(void);
    uint64_t mask;
};

enum { ARCH_HAS_RESTORER = 0x04000000 };

/* If the DWARF expression is the one that linkers write for a PLT, the frame's size at `pc`.
 * Otherwise 0. An entry pushes one word, at the offset that the expression names. */
static inline unsigned arch_plt_frame_size(const uint8_t *expression, size_t size, uintptr_t pc) {
    static const uint8_t head[] = {0x77, 8, 0x80, 0, 0x3f, 0x1a}, tail[] = {0x2a, 0x33, 0x24, 0x22};
    enum { LITERAL_0 = 0x30, ENTRY_SIZE = 16 };
    if (size != sizeof head + 1 + sizeof tail || memcmp(expression, head, sizeof head) != 0 ||
        memcmp(expression + sizeof head + 1, tail, sizeof tail) != 0)
        return 0;
    return (int)(pc % ENTRY_SIZE) >= expression[sizeof head] - LITERAL_0 ? 2 * WORD : WORD;
}

#endif
