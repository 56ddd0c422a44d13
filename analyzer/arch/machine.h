/* All that the analyzer knows of processors. So far that is x86-64 alone. A `machine` is an ELF
 * machine number, as in a trace's header. */
#ifndef ANALYZER_ARCH_MACHINE_H
#define ANALYZER_ARCH_MACHINE_H

#include <alloctrace/format.h>
#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The first release traced only x86-64, and left these two fields of the header at 0. */
static inline uint32_t machine_of(const struct trace_header *header) {
    return header->machine ? header->machine : EM_X86_64;
}

static inline uint32_t page_size_of(const struct trace_header *header) {
    return header->page_size ? header->page_size : 4096;
}

enum {
    MALLOC_ALIGNMENT = 16, /* what malloc promises for a block at least that large */
    POINTER_SIZE = 8,
    WIDEST_INTEGER_ALIGNMENT = 16, /* in LLVM's layout of types */
};

/* No address in a process has more low zeros than this. */
#define GREATEST_ALIGNMENT ((uint64_t)1 << 46)

/* The library in which valgrind's suppressions expect malloc to be. */
#define VALGRIND_PRELOAD "/usr/libexec/valgrind/vgpreload_memcheck-amd64-linux.so"

struct call_instruction {
    bool is_known;     /* false if the machine is unknown, or no call fits in the code */
    bool looks_direct; /* the bytes are a direct call's; another instruction may also end in them */
    int64_t distance;  /* from the end of a direct call to its target */
};

/* Decodes the call that ends where the `size` bytes at `code` end. */
struct call_instruction machine_read_call(uint32_t machine, const uint8_t *code, size_t size);

/* The address at which a signal interrupted the analyzer itself, from its handler's context. */
uintptr_t machine_interrupted_at(const void *context);

#endif
