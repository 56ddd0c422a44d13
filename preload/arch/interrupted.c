#include "arch/interrupted.h"

#include <cpuid.h>
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>

enum { SYSCALL_SIZE = 2, PAGE_MASK = PAGE_BYTES - 1 };

const char *arch_register_name(int number) {
    static const char names[DWARF_REGISTERS][4] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi",
                                                   "rbp", "rsp", "r8",  "r9",  "r10", "r11",
                                                   "r12", "r13", "r14", "r15", "rip"};
    return names[number];
}

bool arch_register_is_preserved(int number) {
    enum { RBX = 3, R12 = 12, R15 = 15 };
    return number == RBX || number == DWARF_FP || (number >= R12 && number <= R15);
}

/* The kernel saves the vector registers as XSAVE does, and describes the area in spare bytes. */
enum { XMM_OFFSET = 160, XMM_SIZE = 256, DESCRIPTION_OFFSET = 464, IN_USE_OFFSET = 512 };

/* The components that the area has room for, as bits; 0 if it is only that of FXSAVE. */
static uint64_t saved_components(const ucontext_t *context) {
    const uint8_t *area = (const uint8_t *)context->uc_mcontext.fpregs;
    const struct _fpx_sw_bytes *described = area ? (const void *)(area + DESCRIPTION_OFFSET) : NULL;
    return described && described->magic1 == FP_XSTATE_MAGIC1 ? described->xstate_bv : 0;
}

static void visit_words(const uint8_t *bytes, size_t size, void (*visit)(uintptr_t word)) {
    for (size_t at = 0; at < size; at += WORD)
        visit(*(const uintptr_t *)(bytes + at));
}

void arch_each_vector_word(const ucontext_t *context, void (*visit)(uintptr_t word)) {
    enum { XSAVE_LEAF = 0xd };
    static const unsigned wider[] = {2 /* ymm */, 6 /* zmm0 to zmm15 */, 7 /* zmm16 and up */};
    const uint8_t *area = (const uint8_t *)context->uc_mcontext.fpregs;
    if (!area)
        return;
    visit_words(area + XMM_OFFSET, XMM_SIZE, visit);
    uint64_t in_use = saved_components(context);
    in_use &= in_use ? *(const uint64_t *)(area + IN_USE_OFFSET) : 0;
    for (size_t i = 0; i < sizeof wider / sizeof *wider; i++) {
        unsigned size, offset, flags, unused;
        if (!(in_use >> wider[i] & 1))
            continue;
        __cpuid_count(XSAVE_LEAF, wider[i], size, offset, flags, unused);
        visit_words(area + offset, size, visit);
    }
}

/* The instruction leaves its own end in rcx, so the code need not be read. */
bool arch_is_at_system_call(const ucontext_t *context) {
    const greg_t *saved = context->uc_mcontext.gregs;
    return saved[REG_RCX] == saved[REG_RIP] || saved[REG_RCX] == saved[REG_RIP] + SYSCALL_SIZE;
}

bool arch_call_was_interrupted(const ucontext_t *context) {
    const greg_t *saved = context->uc_mcontext.gregs;
    return saved[REG_RAX] == -EINTR && saved[REG_RCX] == saved[REG_RIP];
}

long arch_interrupted_call_number(const ucontext_t *context, size_t reach) {
    enum { MOV_TO_EAX = 0xb8, MOV_SIZE = 5, GREATEST_NUMBER = 511 };
    uintptr_t call = (uintptr_t)context->uc_mcontext.gregs[REG_RIP] - SYSCALL_SIZE;
    for (size_t back = MOV_SIZE; back <= MOV_SIZE + reach && back <= (call & PAGE_MASK); back++) {
        const uint8_t *code = (const uint8_t *)(call - back);
        uint32_t number;
        memcpy(&number, code + 1, sizeof number);
        if (*code == MOV_TO_EAX && number <= GREATEST_NUMBER)
            return number;
    }
    return -1;
}

uintptr_t arch_call_argument(const ucontext_t *context, int index) {
    static const uint8_t order[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
    return (uintptr_t)context->uc_mcontext.gregs[order[index]];
}

void arch_repeat_call(ucontext_t *context, long number) {
    context->uc_mcontext.gregs[REG_RAX] = number;
    context->uc_mcontext.gregs[REG_RIP] -= SYSCALL_SIZE;
}

static bool has_shadow_stack(void) {
    uintptr_t pointer = 0;
    __asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer)); /* rdssp, or a nop */
    return pointer;
}

#define SLOT(name) [name] "i"(REG_##name * sizeof(greg_t))

/* A system call destroys rcx and r11, so the jump may use them. A signal may come as soon as the
 * mask is restored. The stack pointer is changed last, so that its frame cannot overwrite ours. */
void arch_continue_call(const ucontext_t *context) {
    const unsigned disarms_itself = 1U << 31; /* SS_AUTODISARM: only a return arms it again */
    uint64_t components = saved_components(context);
    if (!components || has_shadow_stack() || (unsigned)context->uc_stack.ss_flags & disarms_itself)
        return;
    arch_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&context->uc_sigmask, 0, WORD, 0, 0);
    __asm__ volatile("xrstor64 (%%rsi);"
                     "mov %c[R8](%%rdi), %%r8; mov %c[R9](%%rdi), %%r9; mov %c[R10](%%rdi), %%r10;"
                     "mov %c[R12](%%rdi), %%r12; mov %c[R13](%%rdi), %%r13;"
                     "mov %c[R14](%%rdi), %%r14; mov %c[R15](%%rdi), %%r15;"
                     "mov %c[RBX](%%rdi), %%rbx; mov %c[RBP](%%rdi), %%rbp;"
                     "mov %c[RDX](%%rdi), %%rdx; mov %c[RSI](%%rdi), %%rsi;"
                     "mov %c[RIP](%%rdi), %%rcx; sub $2, %%rcx; mov %c[RSP](%%rdi), %%r11;"
                     "pushq %c[EFL](%%rdi); popfq; mov %c[RDI](%%rdi), %%rdi;"
                     "mov %[number], %%eax; mov %%r11, %%rsp; jmp *%%rcx"
                     :
                     : "D"(context->uc_mcontext.gregs), "S"(context->uc_mcontext.fpregs),
                       "a"((uint32_t)components),
                       "d"((uint32_t)(components >> 32)), [number] "i"(SYS_restart_syscall),
                       SLOT(R8), SLOT(R9), SLOT(R10), SLOT(R12), SLOT(R13), SLOT(R14), SLOT(R15),
                       SLOT(RBX), SLOT(RBP), SLOT(RDX), SLOT(RSI), SLOT(RDI), SLOT(RIP), SLOT(RSP),
                       SLOT(EFL)
                     : "memory");
    __builtin_unreachable();
}
