/* What the machine is called. The analyzer includes this file too, through programs.h. */
#ifndef PRELOAD_MACHINE_H
#define PRELOAD_MACHINE_H

#include <elf.h>

#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_NAME "x86-64"

#endif
