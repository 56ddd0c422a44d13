/* The registers, frames and system calls of x86-64. The other files of this folder cover its
 * instructions and its names. */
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
#define ARCH_RELOCATION_FAR R_X86_64_PC64
#define ARCH_SECTION_UNWIND SHT_X86_64_UNWIND

/* Makes a system call. Returns minus the error number on failure. */
static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* Reads the cycle counter, in units of 16 cycles. The fence makes the read wait for earlier loads:
 * without it, rdtsc could run before the load by which this thread received a block from another.
 * A read takes longer than one unit, so if the program orders two events, the later one gets the
 * greater value. */
static inline uint64_t arch_cycles(void) {
    uint32_t low, high;
    __asm__ volatile("lfence; rdtsc" : "=a"(low), "=d"(high)::"memory");
    return ((uint64_t)high << 32 | low) >> 4;
}

/* The position of the highest set bit of a word that is not 0. This instruction is lzcnt where the
 * processor has it, and elsewhere bsr, which takes AMD's processors several times as long. The two
 * count from opposite ends, and the result for 1 cancels that difference. */
static inline unsigned arch_top_bit(uint64_t word) {
    uint64_t one = 1;
    __asm__("lzcnt %0, %0" : "+r"(word)::"cc");
    __asm__("lzcnt %0, %0" : "+r"(one)::"cc");
    return (unsigned)(word ^ one);
}

/* Tells the processor that this thread is spinning. */
static inline void arch_relax(void) { __builtin_ia32_pause(); }

/* Calls the resolver of an indirect function (STT_GNU_IFUNC), which returns the implementation. */
static inline void *arch_resolve_indirect(void *resolver) { return ((void *(*)(void))resolver)(); }

/* Marks a function whose callers expect it to change no register. The compiler saves the general
 * registers. The function must save the vector registers itself, with arch_save_vectors. */
#define PRESERVES_REGISTERS                                                                        \
    __attribute__((no_caller_saved_registers, force_align_arg_pointer, target("general-regs-only")))

struct vector_registers {
    _Alignas(16) uint8_t bytes[512];
};

#define arch_save_vectors(saved) __asm__ volatile("fxsave64 %0" : "=m"(*(saved)))
#define arch_restore_vectors(saved) __asm__ volatile("fxrstor64 %0" : : "m"(*(saved)))

/* ---- Frames ---- */

/* The registers that are needed to find a frame's caller: the program counter, the stack pointer
 * and the frame pointer. */
struct frame {
    uintptr_t pc, sp, fp;
};

/* These describe the caller of the function that uses them. So use them only in a hook that the
 * program calls directly. */
#define RETURN_ADDRESS ((uintptr_t)__builtin_return_address(0))
#define CALLER_FRAME arch_caller_frame(__builtin_frame_address(0))

static inline struct frame arch_caller_frame(const uintptr_t *own) {
    return (struct frame){.pc = own[1], .sp = (uintptr_t)(own + 2), .fp = own[0]};
}

/* The numbers by which unwind tables name registers. */
enum { DWARF_FP = 6, DWARF_SP = 7, DWARF_PC = 16, DWARF_REGISTERS = 17 };

/* The return address lies this far below the caller's stack pointer. */
enum { RETURN_SLOT = WORD };

/* The most bytes that a program's entry point, _start, takes before it calls libc. */
enum { ENTRY_CODE_SIZE = 48 };

/* A signal handler returns to a trampoline in libc. The interrupted registers lie at these offsets
 * from the trampoline's stack pointer. */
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

/* Calls the function on another stack, whose end `top` must be aligned to 16 bytes. */
void arch_call_on_stack(void *argument, void (*function)(void *argument), void *top);

/* The trampoline that a handler returns to if it was installed without libc. */
void arch_return_from_signal(void);

/* The kernel's layout of struct sigaction, which differs from libc's. */
struct kernel_sigaction {
    void *handler;
    uint64_t flags;
    void (*restorer)(void);
    uint64_t mask;
};

enum { ARCH_HAS_RESTORER = 0x04000000 };

/* Linkers describe all the entries of a PLT by one DWARF expression. It says that the frame grows
 * by a word at a certain offset in each entry, where the entry pushes its index. Returns the size
 * of the frame at `pc` if this is that expression, and otherwise 0. */
static inline unsigned arch_plt_frame_size(const uint8_t *expression, size_t size, uintptr_t pc) {
    static const uint8_t head[] = {0x77, 8, 0x80, 0, 0x3f, 0x1a}, tail[] = {0x2a, 0x33, 0x24, 0x22};
    enum { LITERAL_0 = 0x30, ENTRY_SIZE = 16 };
    if (size != sizeof head + 1 + sizeof tail || memcmp(expression, head, sizeof head) != 0 ||
        memcmp(expression + sizeof head + 1, tail, sizeof tail) != 0)
        return 0;
    return (int)(pc % ENTRY_SIZE) >= expression[sizeof head] - LITERAL_0 ? 2 * WORD : WORD;
}

#endif
