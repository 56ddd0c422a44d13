/* Functions with many kinds of first instructions, for patcher.c. Each takes a number and a
 * pointer to a function, and those that can be patched return a number. */
#define FUNCTION(name) .globl name; .type name, @function; .p2align 4; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
#define PUSH(register) push register; .cfi_adjust_cfa_offset 8
#define POP(register) pop register; .cfi_adjust_cfa_offset -8

    .data
seven: .quad 7
callee: .quad triple
    .globl flag
    .protected flag
flag:
.Lflag: .long 1

    .text
triple: lea (%rdi,%rdi,2), %rax; ret

FUNCTION(frame_pointer)
    PUSH(%rbp); mov %rsp, %rbp; PUSH(%r15); lea 1(%rdi), %rax; POP(%r15); POP(%rbp); ret
END(frame_pointer)
FUNCTION(three_pushes)
    PUSH(%rbp); PUSH(%rbx); PUSH(%rcx); lea 2(%rdi), %rax; POP(%rcx); POP(%rbx); POP(%rbp); ret
END(three_pushes)
FUNCTION(entry_mark)
    endbr64; PUSH(%r12); lea 3(%rdi), %rax; POP(%r12); ret
END(entry_mark)
FUNCTION(loads_variable)
    mov seven(%rip), %rax; add %rdi, %rax; ret
END(loads_variable)
FUNCTION(compares_variable)
    cmpw $7, seven(%rip); sete %al; movzbl %al, %eax; add %rdi, %rax; ret
END(compares_variable)
FUNCTION(loads_vector)
    movq seven(%rip), %xmm0; movq %xmm0, %rax; imul %rdi, %rax; ret
END(loads_vector)
FUNCTION(short_branch)
    test %edi, %edi; jz 1f; mov $5, %eax; ret
1:  mov $6, %eax; ret
END(short_branch)
FUNCTION(near_branch)
    test %edi, %edi; jnz 1f; mov $8, %eax; ret; .fill 200, 1, 0xcc
1:  mov $9, %eax; ret
END(near_branch)
FUNCTION(tail_call)
    inc %edi; jmp triple
END(tail_call)
FUNCTION(tail_call_by_slot)
    jmp *callee(%rip)
END(tail_call_by_slot)
FUNCTION(direct_call)
    PUSH(%rbx); call triple; POP(%rbx); inc %rax; ret
END(direct_call)
FUNCTION(call_by_slot)
    PUSH(%rbx); call *callee(%rip); POP(%rbx); dec %rax; ret
END(call_by_slot)
/* The callee returns its return address, which must be the same after patching. */
FUNCTION(call_by_register)
    sub $8, %rsp; .cfi_adjust_cfa_offset 8; call *%rsi; POP(%rcx); ret
END(call_by_register)
FUNCTION(shorter_than_a_jump)
    mov %edi, %eax; ret
END(shorter_than_a_jump)
    .globl without_table
    .p2align 4
without_table: push %rbx; lea 4(%rdi), %rax; pop %rbx; ret
FUNCTION(off_alignment_filler)
    .fill 13, 1, 0x90; ret
END(off_alignment_filler)
    .globl unaligned
unaligned: .cfi_startproc; mov $11, %eax; ret; .cfi_endproc

FUNCTION(loops_to_start)
1:  dec %edi; jg 1b; mov %edi, %eax; ret
END(loops_to_start)
FUNCTION(loops_into_prologue)
    xor %eax, %eax
1:  add $2, %eax; nop; nop; nop; dec %edi; jg 1b; ret
END(loops_into_prologue)
FUNCTION(returns_into_prologue)
    PUSH(%rbx); call *%rsi; POP(%rbx); nop; nop; ret
END(returns_into_prologue)
FUNCTION(without_padding)
    mov %edi, %eax; ret
END(without_padding)
    mov $1, %eax; ret
FUNCTION(counts_with_rcx)
    jrcxz 1f; nop; nop; nop; nop; nop; nop; nop; nop
1:  mov %edi, %eax; ret
END(counts_with_rcx)

/* Ways to clear a flag. */
FUNCTION(clears_by_constant)
    movl $0, .Lflag(%rip); ret
END(clears_by_constant)
FUNCTION(clears_by_exchange)
    endbr64; push %rbp; mov %rsp, %rbp; xor %eax, %eax; xchg %eax, .Lflag(%rip); pop %rbp; ret
END(clears_by_exchange)
FUNCTION(clears_by_register)
    xor %ecx, %ecx; mov %ecx, .Lflag(%rip); mfence; ret
END(clears_by_register)
FUNCTION(clears_by_pointer)
    lea .Lflag(%rip), %rax; mov $0, %edx; xchg %edx, (%rax); ret
END(clears_by_pointer)
FUNCTION(stores_argument)
    xor %eax, %eax; mov %edi, .Lflag(%rip); ret
END(stores_argument)
FUNCTION(clears_and_calls)
    movl $0, .Lflag(%rip); jmp triple
END(clears_and_calls)

    .section .note.GNU-stack, "", @progbits
