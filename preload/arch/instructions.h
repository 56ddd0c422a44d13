/* The x86-64 instructions that the tracer writes. arch/decoder.h reads instructions. */
#ifndef PRELOAD_INSTRUCTIONS_H
#define PRELOAD_INSTRUCTIONS_H

#include "arch/decoder.h"

/* A near jump is its opcode and then a signed distance of four bytes, the lowest byte first, which
 * counts from the jump's end. A far jump holds a whole address. */
enum { NEAR_JUMP_OPCODE = 0xe9, NEAR_JUMP_SIZE = 5, FAR_JUMP_SIZE = 14 };

/* Code within this distance of a function can reach its module with near jumps. */
enum { NEAR_REACH = 1 << 30 };

/* A jump to itself. A thread that reaches it spins until it is overwritten. */
#define SPIN_INSTRUCTION "\xeb\xfe"
enum { SPIN_SIZE = 2 };

/* A processor fetches an aligned block of this many bytes at once. So it sees all or none of a
 * store that lies within one block. */
enum { FETCH_BLOCK = 16 };

/* The most bytes that arch_move_instruction writes. */
enum { LONGEST_MOVED = 40 };

/* Writes into `bytes` a near jump that will lie at `from`. */
void arch_near_jump(uint8_t *bytes, uintptr_t from, uintptr_t to);

/* Where the near jump in `bytes` leads if it lies at `from`. */
uintptr_t arch_near_jump_target(const uint8_t *bytes, uintptr_t from);

void arch_far_jump(uint8_t *bytes, uintptr_t to);

/* Writes into `bytes` code that will lie at `place` and do what the instruction does. A moved call
 * still returns to the instruction after the original, so no return address points into the copy.
 * Returns the size of the code, or 0 if the instruction cannot be moved there. */
size_t arch_move_instruction(const struct instruction *instruction, uint8_t *bytes,
                             uintptr_t place);

/* A moved call has pushed its return address once this many of its bytes have run. */
enum { MOVED_CALL_PUSH_SIZE = 6 };

/* The size of the mark (endbr64) that allows indirect calls of the function; 0 if it has none. */
static inline size_t arch_entry_mark_size(const void *function) {
    return strncmp(function, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
}

/* True if these first bytes of a function set up a frame pointer. */
static inline bool arch_sets_frame_pointer(const void *code, size_t size) {
    return memmem(code, size, "\x55\x48\x89\xe5", 4) || memmem(code, size, "\x55\x48\x8b\xec", 4);
}

/* Old toolchains run a library's constructors from two functions that have no unwind tables. _init
 * only aligns the stack by a word, and makes three calls within INIT_CODE_SIZE bytes. The last is
 * of a loop, which has a frame pointer. */
enum { INIT_PROLOGUE_SIZE = 4, INIT_CODE_SIZE = 19, INIT_FRAME_SIZE = 2 * WORD };

static inline bool arch_is_init_code(const void *start) {
    return memcmp(start, "\x48\x83\xec\x08", 4) == 0; /* sub $8, %rsp */
}

/* True for the code to which a constructor returns in that loop. It reads one word. */
static inline bool arch_is_constructor_loop(const void *code) {
    return memcmp(code, "\x48\x8b\x03\x48\x83\xf8\xff", 7) == 0; /* load the next; compare to -1 */
}

/* A function with a frame pointer keeps its caller's frame pointer and its return address there.
 * The caller's stack pointer is just above those two words. */
enum { FRAME_RECORD_SIZE = 2 * WORD };

#endif
