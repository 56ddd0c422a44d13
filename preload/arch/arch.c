#include "arch/arch.h"

__asm__(".text\n"
        ".globl arch_call_on_stack, arch_return_from_signal\n"
        ".hidden arch_call_on_stack, arch_return_from_signal\n"
        "arch_call_on_stack:\n"
        "    .cfi_startproc\n"
        "    push %rbp\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register %rbp\n"
        "    mov %rdx, %rsp\n"
        "    call *%rsi\n"
        "    leave\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    ret\n"
        "    .cfi_endproc\n"
        /* Debuggers and libgcc recognize a signal trampoline by exactly these two instructions, if
         * no unwind table covers it. They look one byte back for a table, hence the nop. */
        "    nop\n"
        "arch_return_from_signal:\n"
        "    movq $15, %rax\n"
        "    syscall\n");
