/* The format of a snapshot, which docs/trace-format.md explains.
 *
 * A snapshot is one stream of chunks. Those of kind CHUNK_SNAPSHOT hold records, laid out as the
 * catalog's. Those of kind CHUNK_POINTERS hold two varints for each pointer: the distance in words
 * from the place of the one before, and the zigzagged distance in bytes from the target of the one
 * before. Both count from 0 in each chunk, and places ascend through the whole stream. */
#ifndef ALLOCTRACE_SNAPSHOT_FORMAT_H
#define ALLOCTRACE_SNAPSHOT_FORMAT_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { SNAPSHOT_MAX_SEGMENT = 64 << 10, SNAPSHOT_WORD = 8 };

enum snapshot_record {
    SNAPSHOT_BEGIN = 1, /* stamp, enum snapshot_moment */
    SNAPSHOT_MAPPING,   /* start, size, enum mapping_flag, enum mapping_kind, offset in its file,
                           resident bytes, swapped bytes, text path */
    SNAPSHOT_PAGES,     /* start, size, enum page_state; in ascending order */
    SNAPSHOT_THREAD,   /* id or 0, tid, enum thread_stop, stack pointer, the stack's start and size,
                          thread pointer, the static thread-local area's start and size, node */
    SNAPSHOT_REGISTER, /* of the last thread: text name, value */
    SNAPSHOT_FRAME,    /* of the last thread, from the inside out: start, size, node */
    SNAPSHOT_ROOT,     /* start, size, text module, text name, text file */
    SNAPSHOT_END, /* stamp, number of pointers, bytes that could not be read, enum snapshot_flag */
    SNAPSHOT_LOCALS, /* an address in a module, the distance from its thread-local variables up to
                        a thread pointer, and their size; it comes before SNAPSHOT_END */
};

enum snapshot_moment {
    SNAPSHOT_ON_REQUEST,
    SNAPSHOT_AT_EXIT,
    SNAPSHOT_AT_TEARDOWN, /* the program has ended, and its runtime is about to shut down */
};

enum snapshot_flag { SNAPSHOT_PAGES_UNKNOWN = 1 };

enum mapping_flag {
    MAPPING_READABLE = 1,
    MAPPING_WRITABLE = 2,
    MAPPING_EXECUTABLE = 4,
    MAPPING_SHARED = 8,
    MAPPING_SCANNED = 16, /* it was searched for pointers */
};

enum mapping_kind {
    MAPPING_ANONYMOUS,
    MAPPING_BREAK,  /* the heap that brk grows */
    MAPPING_STACK,  /* of a thread; glibc keeps a later thread's thread-local area at its top */
    MAPPING_FILE,   /* a module's .bss goes on in the anonymous mapping after its file's last one */
    MAPPING_TRACER, /* the tracer's code, data or trace */
    MAPPING_KERNEL, /* such as [vdso], or a device's memory */
    MAPPING_KINDS
};

enum page_state {
    PAGE_ABSENT,   /* never touched, or given back to the kernel; it has no record */
    PAGE_RESIDENT, /* counts in the process's resident memory */
    PAGE_SWAPPED,
    PAGE_ZERO, /* read but never written: the kernel's one page of zeros stands in for it */
    PAGE_STATES
};

enum thread_stop {
    THREAD_STOPPED,
    THREAD_STOPPED_IN_HOOK, /* a block that it was allocating or resizing may be missing */
    THREAD_NOT_STOPPED,     /* it may have run during the scan, and its registers are unknown */
    THREAD_STOPS
};

/* ---- Asking a running process for a snapshot ----
 *
 * The asker advances `snapshot_asked` in the trace's header. If the trace is still TRACE_RUNNING
 * after that, it queues `snapshot_signal` for one thread. That thread sets `snapshot_errno`, and
 * then sets `snapshot_answered` to the number that was asked. The error is EAGAIN if the thread was
 * busy in the tracer, and EINPROGRESS while the snapshot is being taken. */

/* The signal's si_errno. */
enum snapshot_message {
    SNAPSHOT_ASK = 0x5a01,
    SNAPSHOT_INSIST, /* the same, even if the thread is inside a hook */
    SNAPSHOT_STOP,   /* from the thread that takes the snapshot to each other one */
};

/* The signal's value is a hint of which system call the thread sleeps in, or 0. A handler cannot
 * see that call's number, and needs it to take the call up again. */
enum { SNAPSHOT_HINT_NUMBER = 0xffff };

static inline uint64_t snapshot_hint_of(long number, uint64_t sp, uint64_t pc) {
    return sp << 40 ^ pc << 16 ^ (uint64_t)number;
}

/* `call` is the text of the thread's file "syscall" in /proc: a number first, and sp and pc last.
 */
static inline uint64_t snapshot_call_hint(const char *call) {
    const char *sp = NULL, *pc = NULL;
    for (const char *space = strchr(call, ' '); space; space = strchr(space + 1, ' ')) {
        sp = pc;
        pc = space;
    }
    long number = strtol(call, NULL, 10);
    return sp && number >= 0 && number <= SNAPSHOT_HINT_NUMBER
               ? snapshot_hint_of(number, strtoull(sp, NULL, 16), strtoull(pc, NULL, 16))
               : 0;
}

#endif
