/* Capstone has a table of all the machines that it knows, which would link megabytes of their code
 * and tables. These definitions take the place of every machine but x86. Only one file of a binary
 * may include this header. */
#ifndef ALLOCTRACE_CAPSTONE_X86_H
#define ALLOCTRACE_CAPSTONE_X86_H

#include <capstone.h>

#define LEAVE_OUT(machine)                                                                         \
    cs_err machine##_global_init(void) __attribute__((alias("no_such_machine")));                  \
    cs_err machine##_option(void) __attribute__((alias("no_such_machine")));

static cs_err no_such_machine(void) { return CS_ERR_ARCH; }

LEAVE_OUT(AArch64)
LEAVE_OUT(ARM)
LEAVE_OUT(BPF)
LEAVE_OUT(EVM)
LEAVE_OUT(M680X)
LEAVE_OUT(M68K)
LEAVE_OUT(MOS65XX)
LEAVE_OUT(Mips)
LEAVE_OUT(PPC)
LEAVE_OUT(RISCV)
LEAVE_OUT(SH)
LEAVE_OUT(Sparc)
LEAVE_OUT(SystemZ)
LEAVE_OUT(TMS320C64x)
LEAVE_OUT(TRICORE)
LEAVE_OUT(WASM)
LEAVE_OUT(XCore)

#endif
