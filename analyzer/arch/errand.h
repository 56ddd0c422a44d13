/* An errand is the detour on which a thread of another process loads a library and calls one of its
 * functions. This is the machine code for it, and the handling of the thread's registers.
 *
 * One write of the registers sends the thread off. From then on it needs no tracer: it maps memory
 * for a stack, saves its state, makes the calls, restores everything and goes back by itself. A
 * tracer that follows its system calls fills in the orders when the memory has been mapped, and
 * reads the outcome before it is unmapped. A thread that finds no orders turns back at once. */
#ifndef ANALYZER_ARCH_ERRAND_H
#define ANALYZER_ARCH_ERRAND_H

#include <elf.h>
#include <linux/audit.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>
#include <time.h>

/* The kind of relocation that gives a variable's distance from the thread pointer. */
#define THREAD_OFFSET_RELOCATION R_X86_64_TPOFF64

/* What a seccomp filter is told the processor is. */
#define SECCOMP_ARCHITECTURE AUDIT_ARCH_X86_64

struct registers {
    struct user_regs_struct all;
};

/* What a stopped thread was doing. */
struct position {
    uint64_t pc, sp, thread_pointer;
    long call; /* the system call that it is in or has just left; or -1 */
    uint64_t arguments[6];
    int64_t result;
    bool is_waiting; /* the stop interrupted that call, and the kernel will take it up again */
};

bool registers_read(struct registers *registers, pid_t tid);
bool registers_write(const struct registers *registers, pid_t tid);
struct position registers_position(const struct registers *registers);

/* Makes a system call that has failed with EINTR begin anew, unless a signal handler runs first. */
void registers_repeat_call(struct registers *registers);

/* What the thread puts on its own stack, below the red zone. This is all that it uses there. */
struct errand_frame {
    uint64_t signal_mask, signal_action[4];
    uint64_t restart_flag; /* the flag of a signal handler that lets the system call go on */
    uint64_t interrupted_result, interrupted_pc; /* the way back after any other handler */
    uint64_t registers[15], flags, pc;
};

enum errand_outcome {
    ERRAND_NOT_BEGUN,
    ERRAND_LOCKED_OUT,
    ERRAND_NOT_LOADED,
    ERRAND_NO_FUNCTION,
    ERRAND_DONE,
};

/* The start of the errand's memory. Every address is one in the other process. */
struct errand_orders {
    uint64_t is_complete;        /* written last, by itself */
    uint64_t lock, unlock;       /* pthread_mutex_timedlock and _unlock; 0 to take no lock */
    uint64_t mutex;              /* held during all the other calls */
    struct timespec deadline;    /* for taking it */
    uint64_t open, path, mode;   /* dlopen, and its arguments */
    uint64_t find, name;         /* dlsym, and the function to call */
    uint64_t argument;           /* for that function */
    uint64_t explain;            /* dlerror, or 0 */
    uint64_t kept_int;           /* errno, which is restored afterwards */
    uint64_t kept_word;          /* dlerror's state, which is cleared and then restored; or 0 */
    uint64_t outcome, complaint; /* set by the thread: an enum errand_outcome, and dlerror's text */
    /* A signal that the thread sends itself after the calls, and its bit in a mask; or 0. The
     * process must ignore it, so that it stops a thread that has a tracer and is nothing to one
     * without. */
    uint64_t bell, bell_mask;
    uint64_t function; /* if it is not 0, this is called, and nothing is loaded or looked up */
};

enum { ERRAND_ORDERS_BYTES = 64 << 10 }; /* the room for the orders and for what they point to */

/* False if this processor cannot run the code. */
bool errand_is_possible(void);

/* The code, which may be put at any address. */
const uint8_t *errand_code(size_t *size);

/* Fills in the frame, and returns the registers that start the code at `code`. The frame belongs at
 * their stack pointer. */
struct registers errand_prepare(const struct registers *own, uint64_t code,
                                struct errand_frame *frame);

/* The system calls of the code that a tracer acts on. */
enum errand_step {
    ERRAND_ELSEWHERE,
    ERRAND_BLOCKING, /* of signals */
    ERRAND_MAPPING,
    ERRAND_UNMAPPING,
    ERRAND_UNBLOCKING,
};

enum errand_step errand_step_at(uint64_t code, uint64_t pc);

/* True if the code is what a signal handler returns to. */
enum { SIGNAL_RETURN_BYTES = 9 };
bool errand_is_signal_return(const uint8_t code[SIGNAL_RETURN_BYTES]);

#endif
