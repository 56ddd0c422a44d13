#include "arch/errand.h"

#include <cpuid.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>

/* The results with which the kernel marks a system call that it means to take up again. */
enum { RESTART_SYS = 512, RESTART_NO_INTR = 513, RESTART_NO_HANDLER = 514, RESTART_BLOCK = 516 };

enum { RED_ZONE = 128, SYSCALL_BYTES = 2, RESTART_SYSCALL = 219, DIRECTION_FLAG = 0x400 };

_Static_assert(offsetof(struct errand_frame, registers) == 64, "the code has this offset");
_Static_assert(offsetof(struct errand_orders, function) == 152, "the code has this offset");
_Static_assert(ERRAND_DONE == 4, "the code has this value");

/* %rbp is the frame, and %rbx the mapped memory: the orders, then 64 KiB for XSAVE, and then the
 * stack. Signal 33 stays unblocked: with it, a thread in setuid waits for all the others while it
 * holds a lock that dlopen needs.
 *
 * The way back avoids rt_sigreturn, which makes the kernel forget the deadline of a sleep. */
__asm__(".pushsection .rodata\n"
        ".set .Lsize, 0x120000\n"
        /* A waiting thread is put just after this jump, with its call still marked as interrupted.
         * The kernel steps back over the jump, as over the call, unless a handler ends the call. */
        "errand_begin:\n"
        "  jmp 1f\n"
        "  mov %rax, 64(%rsp)\n"
        "  mov 56(%rsp), %rax\n"
        "  mov %rax, 192(%rsp)\n"
        "1:mov %rsp, %rbp\n"
        "  mov $14, %eax\n" /* rt_sigprocmask(SIG_BLOCK, all, &frame->signal_mask, 8) */
        "  xor %edi, %edi\n"
        "  lea .Lblocked(%rip), %rsi\n"
        "  mov %rbp, %rdx\n"
        "  mov $8, %r10d\n"
        "  syscall\n"
        "errand_blocking:\n"
        "  test %eax, %eax\n"
        "  jnz .Lreturn\n"
        "  mov $9, %eax\n" /* mmap(0, size, read and write, private and anonymous, -1, 0) */
        "  mov $.Lsize, %esi\n"
        "  mov $3, %edx\n"
        "  mov $0x22, %r10d\n"
        "  or $-1, %r8\n"
        "  xor %r9d, %r9d\n"
        "  syscall\n"
        "errand_mapping:\n"
        "  mov %rax, %rbx\n"
        "  test %rax, %rax\n"
        "  js .Lsignals\n"
        "  cmpl $0, (%rbx)\n"
        "  je .Lunmap\n"
        "  lea .Lsize(%rbx), %rsp\n"
        "  or $-1, %eax\n"
        "  or $-1, %edx\n"
        "  xsave64 0x10000(%rbx)\n"
        "  fninit\n"
        "  mov 104(%rbx), %rax\n" /* kept_int */
        "  mov (%rax), %r12d\n"
        "  mov 112(%rbx), %r13\n" /* kept_word */
        "  xor %r14d, %r14d\n"
        "  test %r13, %r13\n"
        "  jz 1f\n"
        "  xchg %r14, (%r13)\n"
        "1:incl 120(%rbx)\n" /* outcome */
        "  cmpq $0, 8(%rbx)\n"
        "  je 1f\n"
        "  mov 24(%rbx), %rdi\n"
        "  lea 32(%rbx), %rsi\n"
        "  call *8(%rbx)\n" /* lock(mutex, &deadline) */
        "  test %eax, %eax\n"
        "  jnz .Lrestore\n"
        "1:mov 152(%rbx), %rax\n" /* function */
        "  test %rax, %rax\n"
        "  jnz .Lcall\n"
        "  incl 120(%rbx)\n"
        "  mov 56(%rbx), %rdi\n"
        "  mov 64(%rbx), %rsi\n"
        "  call *48(%rbx)\n" /* open(path, mode) */
        "  test %rax, %rax\n"
        "  jz .Lexplain\n"
        "  incl 120(%rbx)\n"
        "  mov %rax, %rdi\n"
        "  mov 80(%rbx), %rsi\n"
        "  call *72(%rbx)\n" /* find(library, name) */
        "  test %rax, %rax\n"
        "  jz .Lexplain\n"
        ".Lcall:\n"
        "  movb $4, 120(%rbx)\n"
        "  mov 88(%rbx), %rdi\n"
        "  call *%rax\n"
        "  jmp .Lunlock\n"
        ".Lexplain:\n"
        "  cmpq $0, 96(%rbx)\n"
        "  je .Lunlock\n"
        "  call *96(%rbx)\n"
        "  mov %rax, 128(%rbx)\n"
        ".Lunlock:\n"
        "  cmpq $0, 8(%rbx)\n"
        "  je .Lrestore\n"
        "  mov 24(%rbx), %rdi\n"
        "  call *16(%rbx)\n"
        ".Lrestore:\n"
        "  test %r13, %r13\n"
        "  jz 1f\n"
        "  mov %r14, (%r13)\n"
        "1:mov 104(%rbx), %rax\n"
        "  mov %r12d, (%rax)\n"
        "  or $-1, %eax\n"
        "  or $-1, %edx\n"
        "  xrstor64 0x10000(%rbx)\n"
        "  mov %rbp, %rsp\n"
        "  cmpl $0, 136(%rbx)\n" /* bell */
        "  je .Lunmap\n"
        "  mov $14, %eax\n" /* rt_sigprocmask(SIG_UNBLOCK, &bell_mask, NULL, 8) */
        "  mov $1, %edi\n"
        "  lea 144(%rbx), %rsi\n"
        "  xor %edx, %edx\n"
        "  mov $8, %r10d\n"
        "  syscall\n"
        "  mov $39, %eax\n" /* tgkill(getpid(), gettid(), bell) */
        "  syscall\n"
        "  mov %eax, %edi\n"
        "  mov $186, %eax\n"
        "  syscall\n"
        "  mov %eax, %esi\n"
        "  mov 136(%rbx), %edx\n"
        "  mov $234, %eax\n"
        "  syscall\n"
        ".Lunmap:\n"
        "  mov $11, %eax\n" /* munmap */
        "  mov %rbx, %rdi\n"
        "  mov $.Lsize, %esi\n"
        "  syscall\n"
        "errand_unmapping:\n"
        /* A signal that came meanwhile ends the program's system call, if it would have. */
        ".Lsignals:\n"
        "  mov $127, %eax\n" /* rt_sigpending */
        "  lea 8(%rbp), %rdi\n"
        "  mov $8, %esi\n"
        "  mov %esi, %r10d\n"
        "  syscall\n"
        "  mov (%rbp), %rbx\n"
        "  not %rbx\n"
        "  and 8(%rbp), %rbx\n"
        "1:bsf %rbx, %rdi\n"
        "  jz .Lunblock\n"
        "  btr %rdi, %rbx\n"
        "  inc %edi\n"
        "  mov $13, %eax\n" /* rt_sigaction(number, NULL, &frame->signal_action, 8) */
        "  xor %esi, %esi\n"
        "  lea 8(%rbp), %rdx\n"
        "  syscall\n"
        "  cmpq $1, 8(%rbp)\n" /* SIG_DFL or SIG_IGN */
        "  jbe 1b\n"
        "  mov 40(%rbp), %eax\n"
        "  test %eax, 16(%rbp)\n"
        "  jnz 1b\n"
        "  mov 48(%rbp), %rax\n"
        "  mov %rax, 64(%rbp)\n"
        "  mov 56(%rbp), %rax\n"
        "  mov %rax, 192(%rbp)\n"
        ".Lunblock:\n"
        "  mov $14, %eax\n" /* rt_sigprocmask(SIG_SETMASK, &frame->signal_mask, NULL, 8) */
        "  mov $2, %edi\n"
        "  mov %rbp, %rsi\n"
        "  xor %edx, %edx\n"
        "  syscall\n"
        "errand_unblocking:\n"
        ".Lreturn:\n"
        "  add $64, %rsp\n"
        "  .irp name, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"
        "  pop %\\name\n"
        "  .endr\n"
        "  popf\n"
        "  ret $128\n"
        ".Lblocked: .quad ~(1 << 32)\n"
        "errand_end:\n"
        ".popsection\n");

extern const uint8_t errand_begin[], errand_blocking[], errand_mapping[], errand_unmapping[],
    errand_unblocking[], errand_end[];

bool registers_read(struct registers *registers, pid_t tid) {
    return ptrace(PTRACE_GETREGS, tid, NULL, &registers->all) == 0;
}

bool registers_write(const struct registers *registers, pid_t tid) {
    return ptrace(PTRACE_SETREGS, tid, NULL, &registers->all) == 0;
}

struct position registers_position(const struct registers *registers) {
    const struct user_regs_struct *all = &registers->all;
    long call = (long)all->orig_rax;
    int64_t result = (int64_t)all->rax;
    return (struct position){
        .pc = all->rip,
        .sp = all->rsp,
        .thread_pointer = all->fs_base,
        .call = call < 0 ? -1 : call,
        .arguments = {all->rdi, all->rsi, all->rdx, all->r10, all->r8, all->r9},
        .result = result,
        .is_waiting = call >= 0 && (result == -RESTART_SYS || result == -RESTART_NO_INTR ||
                                    result == -RESTART_NO_HANDLER || result == -RESTART_BLOCK),
    };
}

void registers_repeat_call(struct registers *registers) {
    registers->all.rax = (uint64_t)-RESTART_NO_HANDLER;
}

bool errand_is_possible(void) {
    unsigned a, b, c, d;
    return __get_cpuid(1, &a, &b, &c, &d) && c & bit_OSXSAVE;
}

static uint64_t offset_of(const uint8_t *label) {
    return (uintptr_t)label - (uintptr_t)errand_begin;
}

const uint8_t *errand_code(size_t *size) {
    *size = offset_of(errand_end);
    return errand_begin;
}

struct registers errand_prepare(const struct registers *own, uint64_t code,
                                struct errand_frame *frame) {
    const struct user_regs_struct *all = &own->all;
    *frame = (struct errand_frame){
        .interrupted_result = all->rax,
        .interrupted_pc = all->rip,
        .registers = {all->rax, all->rbx, all->rcx, all->rdx, all->rsi, all->rdi, all->rbp, all->r8,
                      all->r9, all->r10, all->r11, all->r12, all->r13, all->r14, all->r15},
        .flags = all->eflags,
        .pc = all->rip,
    };
    /* The frame does what the kernel would have done on the way out of an interrupted call. */
    struct position position = registers_position(own);
    if (position.is_waiting) {
        frame->pc -= SYSCALL_BYTES;
        frame->registers[0] = position.result == -RESTART_BLOCK ? RESTART_SYSCALL : all->orig_rax;
        frame->restart_flag = position.result == -RESTART_SYS ? SA_RESTART : 0;
        bool cannot_fail = position.result == -RESTART_NO_INTR;
        frame->interrupted_result = cannot_fail ? all->orig_rax : (uint64_t)-EINTR;
        frame->interrupted_pc = cannot_fail ? frame->pc : all->rip;
    }
    struct registers start = *own;
    start.all.rip = position.is_waiting ? code + SYSCALL_BYTES : code;
    start.all.rsp -= RED_ZONE + sizeof *frame;
    start.all.eflags &= ~(uint64_t)DIRECTION_FLAG;
    return start;
}

enum errand_step errand_step_at(uint64_t code, uint64_t pc) {
    const uint8_t *const labels[] = {[ERRAND_BLOCKING] = errand_blocking,
                                     [ERRAND_MAPPING] = errand_mapping,
                                     [ERRAND_UNMAPPING] = errand_unmapping,
                                     [ERRAND_UNBLOCKING] = errand_unblocking};
    for (enum errand_step step = ERRAND_BLOCKING; step <= ERRAND_UNBLOCKING; step++)
        if (pc == code + offset_of(labels[step]))
            return step;
    return ERRAND_ELSEWHERE;
}

bool errand_is_signal_return(const uint8_t code[SIGNAL_RETURN_BYTES]) {
    /* mov $SYS_rt_sigreturn, %rax; syscall */
    return memcmp(code, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", SIGNAL_RETURN_BYTES) == 0;
}
