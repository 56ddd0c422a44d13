/* Reads a trace's snapshots. A snapshot is what the process's memory looked like at one stamp,
 * while its threads were stopped: the mappings, which pages were resident, the threads, and the
 * pointers. <alloctrace/snapshot_format.h> has the enums.
 *
 * A pointer is an aligned word whose value lies in memory where a traced heap's blocks can lie. The
 * preload knows neither which blocks are live nor which words are really pointers. So the words of
 * free memory are here too, and so are those that point to free memory; only the replay can tell.
 * Left out are the tracer's own words, and the dead part of a stopped thread's stack.
 *
 * Every range here has start <= end, also in a damaged trace. All texts are interned. */
#ifndef ANALYZER_TRACE_SNAPSHOT_H
#define ANALYZER_TRACE_SNAPSHOT_H

#include <alloctrace/snapshot_format.h>

#include "trace/trace.h"

/* One of the kernel's mappings, or a part of one: the kernel joins neighbours, and the preload
 * parts the tracer's own memory from the program's again. */
struct snapshot_mapping {
    uint64_t start, end;
    unsigned flags; /* enum mapping_flag */
    enum mapping_kind kind;
    uint64_t file_offset;
    uint64_t resident_bytes, swapped_bytes;
    const char *path; /* or the kernel's "[name]", or "" */
};

/* Neighbouring pages in one state, within one mapping. */
struct page_run {
    uint64_t start, end;
    enum page_state state;
};

struct snapshot_register {
    const char *name;
    uint64_t value;
};

/* The part of a stack that one machine frame takes. The node is the catalog's for the stack from
 * this frame outward, so its own site names the frame's function. */
struct snapshot_frame {
    uint64_t start, end;
    uint32_t node;
};

struct snapshot_thread {
    uint32_t id; /* in the catalog; 0 if it has none */
    uint32_t tid;
    enum thread_stop stop;
    /* The lowest address of the stack that is in use, with the red zone. It may lie outside the
     * stack's range, as in a coroutine. This and all below are 0 or empty if they are unknown. */
    uint64_t stack_pointer;
    uint64_t stack_start, stack_end;
    uint64_t thread_pointer;
    /* Static thread-local variables and libc's block for the thread. A module's variables lie at a
     * fixed distance below the thread pointer. */
    uint64_t locals_start, locals_end;
    uint32_t node;     /* its whole stack */
    GArray *registers; /* of struct snapshot_register: only those that hold pointers */
    GArray *frames;    /* of struct snapshot_frame, from the inside out */
};

/* Memory that a runtime knows by a name, such as the slot of the variable CACHE of the module Main.
 * The pointers that lie in it belong to that name. Several ranges may have one name. */
struct snapshot_root {
    uint64_t start, end;
    const char *module, *name, *file; /* the module's file may be "" */
};

/* The thread-local variables of one module, which begin `distance` below each thread pointer. */
struct snapshot_locals {
    uint64_t module; /* an address in it */
    uint64_t distance, size;
};

struct snapshot {
    /* An event came before the snapshot if and only if its stamp is at most this. */
    uint64_t stamp;
    uint64_t end_stamp; /* when the program went on */
    enum snapshot_moment moment;
    bool at_exit;     /* the moment is SNAPSHOT_AT_EXIT or SNAPSHOT_AT_TEARDOWN */
    bool knows_pages; /* if not, `pages` is empty, and only each mapping's sums are known */
    uint64_t pointer_count;
    uint64_t unread_bytes; /* memory that may hold pointers, and could not be read */
    GArray *mappings;      /* of struct snapshot_mapping: ascending, and none overlap */
    GArray *pages;         /* of struct page_run: the same; a page in no run is PAGE_ABSENT */
    GArray *threads;       /* of struct snapshot_thread */
    GArray *roots;         /* of struct snapshot_root */
    GArray *locals;        /* of struct snapshot_locals */
    guint first_segment, segment_count; /* in the trace's snapshot_segments */
};

/* Returns the trace's whole snapshots, oldest first, in an array that owns them. It reads no
 * pointers. Snapshots that are cut short or damaged are left out, and counted in `*partial` unless
 * that is NULL. */
GPtrArray *snapshots_read(struct trace *trace, unsigned *partial);

/* NULL if no mapping holds the address. */
const struct snapshot_mapping *snapshot_mapping_at(const struct snapshot *snapshot,
                                                   uint64_t address);

/* How many of the bytes from `start` to `end` lie in pages of that state. */
uint64_t snapshot_bytes_in_state(const struct snapshot *snapshot, uint64_t start, uint64_t end,
                                 enum page_state state);

/* True if no pointer can be missing: every thread was stopped outside the tracer's hooks, and all
 * memory was read. Otherwise a block that nothing points to is not certainly lost. */
bool snapshot_is_exact(const struct snapshot *snapshot);

struct pointer {
    uint64_t place, target;
};

typedef void pointer_visitor(const struct pointer *batch, size_t count, void *context);

/* Gives all pointers to `visit`, in strictly ascending order of place. It may be called again, and
 * keeps only one batch in memory. False if some were lost to damage, which the trace counts. */
bool snapshot_each_pointer(const struct snapshot *snapshot, struct trace *trace,
                           pointer_visitor *visit, void *context);

#endif
