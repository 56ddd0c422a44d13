/* The trace format, which docs/trace-format.md explains. The glossary in docs/architecture.md has
 * the terms: stamp, stream, segment, catalog, code, site, node.
 *
 * Integers are little-endian. A varint is unsigned LEB128. A text is a varint length and bytes. */
#ifndef ALLOCTRACE_FORMAT_H
#define ALLOCTRACE_FORMAT_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <xxhash.h>

#define TRACE_MAGIC "ALLOCTRC"
#define TRACE_CHUNK_MAGIC 0x4b4843a7U

enum {
    TRACE_VERSION_PLAIN = 1,
    TRACE_VERSION_KEPT = 2,             /* recorded with --keep: see slabs.h */
    TRACE_VERSION = TRACE_VERSION_KEPT, /* the newest */
    TRACE_CHUNK_ALIGNMENT = 8,
    TRACE_MAX_SEGMENT = 1 << 30,
    TRACE_MAX_EVENT_SEGMENT = 128 << 10,
    TRACE_MAX_ID = 1 << 28,
    TRACE_MAX_DEPTH = 2048, /* machine frames; a deeper stack keeps its innermost, and is cut */
};

static inline uint32_t trace_checksum(const void *bytes, size_t size) {
    return (uint32_t)XXH3_64bits(bytes, size);
}

/* ---- The header ---- */

enum trace_ending {
    TRACE_RUNNING,
    TRACE_EXITED,
    TRACE_KILLED,
    TRACE_REPLACED, /* by exec; a traced program that follows sets TRACE_RUNNING again */
    TRACE_DISMISSED /* killed by its own pool; in no file, as the analyzer works it out */
};

/* A value of stop_errno that is no error number. */
enum { STOP_AT_MAX_SIZE = 1 << 16 };

enum trace_id {
    ID_STREAM,
    ID_THREAD,
    ID_CODE,
    ID_SITE,
    ID_NODE,
    ID_TYPE,
    ID_HEAP,
    ID_ARGUMENT,
    ID_CONTEXT,
    ID_KINDS = 16
};

enum trace_mode {
    MODE_CPU = 1,
    MODE_CPU_ONLY = 2,
    MODE_WAS_PAUSED = 4,
    MODE_BLIND = 8,         /* another allocator took the calls first */
    MODE_MARKS_PAUSES = 16, /* every pause so far has left a MARK_PAUSE, or began the run */
    MODE_LATE = 32,         /* the process had been running when the trace began */
};

/* What tells a process from others with its pid. It lasts through exec. An unknown part is 0. */
struct trace_birth {
    uint64_t pid_namespace; /* its inode, which a later namespace may get again */
    uint64_t ticks;         /* the start since boot, in hundredths of a second */
    uint64_t inode;         /* of a pidfd; since Linux 6.9, no two processes share one */
};

struct trace_header {
    char magic[8];
    uint32_t version;
    uint32_t size; /* the offset of the first chunk */
    uint64_t run;  /* shared by a process and its descendants */
    uint64_t start_stamp;
    uint64_t start_ns; /* CLOCK_MONOTONIC at start_stamp */
    uint64_t start_unix_ns;
    uint32_t pid;
    uint32_t parent_pid; /* 0 in the first process of a run */
    char host[68];
    uint32_t checksum; /* of all above */

    /* The rest changes while the program runs. */
    uint64_t end; /* the offset after the last whole chunk */
    uint64_t lost_events;
    uint64_t stacks_verified;
    uint64_t stacks_different;
    uint32_t ending;            /* enum trace_ending */
    uint32_t status;            /* the exit status, or the signal */
    uint32_t stop_errno;        /* why tracing stopped before the program did, or 0 */
    uint32_t paused;            /* anyone may set it, with MODE_WAS_PAUSED */
    uint32_t last_id[ID_KINDS]; /* lets the next image go on counting after exec */
    uint64_t sampled_ns;        /* the CPU time that samples stood for, kept or not */
    uint64_t cpu_ns;            /* that of the whole process, at exit */
    uint32_t modes;             /* enum trace_mode */
    uint32_t rank;              /* 1 + the MPI rank, or 0 */
    uint64_t sample_bytes; /* the mean gap between sampled bytes; 0 if every block is recorded */
    struct trace_birth birth;
    uint64_t ancestor;   /* the start_unix_ns of the nearest traced one that is known, or 0 */
    uint64_t executable; /* the inode of the latest image's, or 0 */
    char name[16];       /* the kernel's name for the process when that image began */
    uint32_t machine;    /* as in an ELF header; 0, in the first release, is x86-64 */
    uint32_t page_size;  /* 0, in the first release, is 4096 */
    uint64_t last_ring;  /* the offset of the latest ring's chunk, or 0 */
    uint64_t shipped;    /* the offset up to which the spool's chunks are in the trace */
    char spool[128];     /* the path of the spool (see spool.h), or empty if the trace has all */
    /* How `alloctrace snapshot` and the process talk: see snapshot_format.h. */
    uint32_t snapshot_signal, snapshot_asked, snapshot_answered, snapshot_errno;
    uint8_t reserved[16];
};
_Static_assert(sizeof(struct trace_header) == 512, "the header's layout is fixed");

static inline uint32_t trace_header_checksum(const struct trace_header *header) {
    return trace_checksum(header, offsetof(struct trace_header, checksum));
}

/* ---- Chunks ---- */

enum chunk_kind {
    CHUNK_EVENTS = 1,
    CHUNK_CATALOG = 2,
    CHUNK_RING = 3,
    CHUNK_SNAPSHOT = 4, /* snapshot_format.h describes this and the next */
    CHUNK_POINTERS = 5,
    CHUNK_CHECKPOINT = 6, /* a piece of what old events were folded into */
};
enum chunk_encoding { CHUNK_PLAIN, CHUNK_ZSTD };

/* Followed by `stored_size` bytes, and by padding to TRACE_CHUNK_ALIGNMENT. */
struct trace_chunk {
    uint32_t magic;
    uint16_t kind;
    uint16_t encoding;
    uint32_t stored_size;
    uint32_t size;
    uint32_t stream;
    uint32_t sequence;
    uint32_t thread;
    uint32_t payload_checksum; /* of the stored bytes; a ring has none */
    uint64_t first_stamp;
    union {
        uint64_t last_stamp;
        uint64_t previous_ring; /* of a ring: the offset of the one before it, or 0 */
    };
    uint32_t reserved;
    uint32_t checksum; /* of all above */
};
_Static_assert(sizeof(struct trace_chunk) == 56, "a chunk's layout is fixed");

static inline uint32_t trace_chunk_checksum(const struct trace_chunk *chunk) {
    return trace_checksum(chunk, offsetof(struct trace_chunk, checksum));
}

static inline uint64_t trace_chunk_span(const struct trace_chunk *chunk) {
    uint64_t size = sizeof *chunk + (uint64_t)chunk->stored_size;
    return (size + TRACE_CHUNK_ALIGNMENT - 1) & -(uint64_t)TRACE_CHUNK_ALIGNMENT;
}

/* The payload of a CHUNK_RING: the segment that its stream is writing now. */
struct trace_ring {
    uint32_t used; /* advances after each whole record */
    uint32_t sequence;
    uint32_t thread;
    uint32_t kind; /* of the chunk that it will become */
    uint64_t first_stamp;
    uint8_t bytes[];
};

/* ---- Events: a tag byte, then what the tag calls for ---- */

enum event_tag {
    TAG_TICKS_MAX = 0x3f, /* 0x01 and up: the stamp advances by the tag */
    TAG_FREE = 0x40,      /* 01000aaa: address */

    /* Attributes of the event before them, each a varint. Written later, they amend it. */
    TAG_FIRST_ATTRIBUTE = 0x48,
    TAG_HEAP = TAG_FIRST_ATTRIBUTE,
    TAG_ALIGNMENT,  /* asked for */
    TAG_USABLE,     /* bytes beyond the size, as the allocator rounds it */
    TAG_LENGTH,     /* of the range that a free releases, in a heap with HEAP_RANGES */
    TAG_TYPE,       /* a RECORD_TYPE */
    TAG_WEIGHT,     /* reserved */
    TAG_SUPERSEDED, /* an outer heap counts this block */
    TAG_MOVED, /* counts only if the thread's last free, in a heap with HEAP_RANGES, hit a block */
    TAG_PADDING,  /* bytes beyond the size that an aligned block took */
    TAG_OFFSET,   /* from the address to the data, where a header comes first */
    TAG_ARGUMENT, /* no allocation: the block was passed as that RECORD_ARGUMENT */
    TAG_SAMPLE,   /* no allocation: 1 + nanoseconds of the program's CPU time; the size is the
                     tracer's */
    TAG_ALL,      /* a free of every block in its heap */
    TAG_MARK,     /* no allocation: the thread's region begins or ends, as an enum region_mark */
    TAG_RESIZED,  /* a free by realloc: the thread's next allocation is the same block, resized */
    /* In a heap with HEAP_COLLECTED, a block that came from malloc and so is in no pool: 1 + the
       bytes that it has beyond its size, since a resized block's size is only its growth. */
    TAG_UNPOOLED,
    TAG_SURVIVES, /* no free: the pooled block is to survive the next MARK_SWEEP */

    /* State of the thread from here to the end of the segment, each a varint. */
    TAG_FIRST_STATE = 0x60,
    TAG_TICKS = TAG_FIRST_STATE,
    TAG_REGION, /* a RECORD_CONTEXT, or 0 for none */
    TAG_PHASE,  /* reserved: the analyzer works phases out from stacks */
    TAG_JOB,    /* reserved: the analyzer works jobs out from stacks */

    TAG_ALLOCATION = 0x80, /* 1aaasskk: address, size, node */
};

/* aaa below 7: that many bytes of the zigzagged distance from the last address, in units of 8.
 * ss below 3: ss + 1 bytes of size. Otherwise either is 8 bytes, as it is. kk + 1 bytes of node. */
enum { ADDRESS_WHOLE = 7, ADDRESS_UNIT_BITS = 3, SIZE_WHOLE = 3 };

enum region_mark {
    MARK_BEGIN = 1,
    MARK_END,
    MARK_PAUSE,    /* tracing pauses now, in all threads */
    MARK_MISSED,   /* the thread entered its region during a pause; said once for each region */
    MARK_WAKE,     /* of no region: the thread wakes another, from the stack that the node gives */
    MARK_TEARDOWN, /* Python has begun to shut down; what is live now counts as leaked */
    /* These three are about the event's heap, which has HEAP_COLLECTED. */
    MARK_SWEEP,      /* pooled blocks made since the last such mark die, but for TAG_SURVIVES */
    MARK_COLLECTED,  /* a collection is over; whatever is live has survived it */
    MARK_FINALIZING, /* the runtime is exiting, and runs the finalizers of live objects too */
};

enum trace_heap { HEAP_MALLOC, HEAP_MMAP, HEAP_FIRST_DECLARED };
enum heap_flag {
    HEAP_FREES_KNOWN = 1,
    HEAP_RANGES = 2,        /* any part of a block may be freed */
    HEAP_CARVED = 32,       /* its blocks may lie inside the blocks of other heaps */
    HEAP_COLLECTED = 64,    /* a garbage collector frees its blocks: see MARK_SWEEP */
    HEAP_FROM_MALLOC = 128, /* a free in HEAP_MALLOC of an unknown block may be of this heap's */
    HEAP_ON_REQUEST = 4     /* stays out of totals unless it is asked for */
};

/* The heap of Python's objects, and the type that its arenas have in HEAP_MMAP. */
#define TRACE_PYTHON_HEAP "python"
#define TRACE_ARENA_TYPE "pymalloc arena"

enum trace_phase { PHASE_PROGRAM, PHASE_STARTUP, PHASE_COMPILE, PHASE_COUNT };

/* ---- The catalog: a varint kind, a varint length, and fields. Later fields may be added. ---- */

enum record_kind {
    RECORD_IMAGE = 1, /* stamp, text program, text arguments (NUL after each), text allocator,
                         1 if it goes on from a fork and so has blocks that the trace lacks */
    RECORD_THREAD,    /* id, tid, text name; a later record renames */
    RECORD_MODULE,    /* code, stamp, bias, start, size, flags, text path, text build id,
                         file size, fingerprint */
    RECORD_UNLOAD,    /* code, stamp */
    RECORD_SITE,      /* id, kind, code, offset; outside modules the offset is an address */
    RECORD_NODE,      /* id, id minus the parent's id, site */
    RECORD_HEAP,      /* id, flags, text name */
    RECORD_MEMORY,    /* stamp, ns, then bytes: anonymous, file, peak of both, the tracer's */
    RECORD_ALLOCATOR, /* bytes, as the allocator reports at exit: allocated, active, resident */
    RECORD_NOTE,      /* text: something that the reader of a report must be told; enum gap_kind */
    RECORD_TYPE,      /* id, text name, heap, bytes before an object, bytes of its fields or 0 */
    RECORD_OBJECT,    /* code, stamp, text: a JIT's ELF object, with addresses in its sections;
                         trace_ir_hash of its IR, or 0 */
    RECORD_SYMBOL,    /* code, stamp, start, size, text name, text: a jitdump's debug entries */
    RECORD_SCRIPT,    /* code, text function, text file, first line: its sites' offsets are lines */
    RECORD_IR, /* text: a module of optimized LLVM IR, whose symbols are those of JIT objects */
    RECORD_ARGUMENT, /* id, text: a kernel's symbol, position from 0, trace_ir_hash or 0 */
    RECORD_CONTEXT,  /* id, id minus the id of the one around it, enum context_kind, text name,
                        stamp; a later record renames */
    RECORD_SOURCE,   /* stamp, text file, text label, text: source that is on no disk */
    RECORD_PROCESS,  /* CLOCK_REALTIME in ns, enum process_event, pid, value, text */
    RECORD_COUNTER,  /* text heap, a region's context or 0 for the run, MARK_BEGIN or MARK_END,
                             and the runtime's own count of allocations just before and just after */
    RECORD_VERSION, /* text file, ns since 1970 of its last change or 0 if a package was loaded from
                       it, trace_text_hash, count of lines, text: its contents, or nothing */
    RECORD_EXTENT,  /* enum extent_kind, text file, first line, last line or 0, text name: code that
                       is being defined from the file's latest version */
    RECORD_TIMER,   /* stamp, node, task, enum timer_kind, allocations, bytes: Julia code read the
                       collector's counters. Node 0 says that readings are left out from here on. */
    RECORD_TIMER_SOURCE, /* text: Julia's timing.jl, which defines @time and its kin */
    RECORD_TIMER_CALL,   /* text file, line, the first line of its statement, text macro: a call of
                            @time or its kin, in code that is about to be lowered */
    /* The id of a MethodInstance, text: its method's name, text symbol, text: the symbol of its
     * entry wrapper, text: an image's path, offset and size in that, text: see typed_format.h.
     * Compiled code has the symbols, and code from an image has the rest. */
    RECORD_TYPED,
    RECORD_COLLECTION, /* heap, stamps of its begin and end, ns of the pause without the tracer's
                          share, ns of that share, enum collection_flag; after a fold, how many
                          earlier ones are included, and how many of those were full */
};

enum collection_flag {
    COLLECTION_FULL = 1,     /* by the runtime's own account */
    COLLECTION_SEES_OLD = 2, /* it could find old objects dead, and not only young ones */
};

/* What the program read: Base.gc_num or Base.gc_bytes. The record has both figures either way. */
enum timer_kind { TIMER_ALL, TIMER_BYTES };

enum extent_kind {
    EXTENT_STATEMENT,
    EXTENT_DEFINITION, /* a top-level statement that only defines methods or types */
    EXTENT_METHOD,
};

static inline uint64_t trace_text_hash(const char *text, size_t size) {
    return XXH3_64bits(text, size);
}

/* What a process knows of another, or of its own exec. */
enum process_event {
    PROCESS_EXITED,    /* it waited for that child; the value is the exit status */
    PROCESS_KILLED,    /* the same; the value is the signal */
    PROCESS_SIGNALLED, /* it sent the signal that the value gives */
    PROCESS_UNTRACED,  /* that pid execs a program which takes no preload; the text says why */
};

/* A gap is something that a trace may have missed. The preload records the kinds that only it can
 * know of, and the analyzer works the others out. Traces hold these numbers. */
enum gap_kind {
    GAP_NONE,      /* a note that tells of nothing missing */
    GAP_RUNTIME,   /* a runtime's heap was not hooked */
    GAP_ALLOCATOR, /* an allocator was not hooked */
    GAP_PROCESS,   /* a program that the process started was not traced */
    GAP_UNNAMED,   /* frames have no names, or are missing from stacks */
    GAP_LOST,      /* events were dropped */
    GAP_ENDING,    /* the trace stops before the program's own end */
    GAP_FILE,      /* a trace, or a part of one, cannot be read */
    GAP_PAUSE,
    GAP_SAMPLE,    /* only a sample of the allocations was recorded */
    GAP_RESIDENT,  /* resident memory that no traced heap explains */
    GAP_AUDIT,     /* a runtime's own counter differs from the trace's */
    GAP_THREADS,   /* other threads allocated during a measurement, which does not count them */
    GAP_COLLECTOR, /* a garbage collector could not be followed, so its frees are not known */
    GAP_SNAPSHOT,  /* a snapshot is missing or inexact, so more or less may be lost */
    GAP_LATE,      /* the trace began after the process did */
    GAP_STACKS,    /* a pattern was matched against stacks that are a sample */
    GAP_KINDS
};

/* What a thread is in: a region of the user's, and the compilation of a function. */
enum context_kind { CONTEXT_REGION, CONTEXT_JOB, CONTEXT_KINDS };

/* Identifies a module of IR. A symbol does not, since several modules may define it. */
static inline uint64_t trace_ir_hash(const char *text, size_t size) {
    return XXH3_64bits(text, size);
}

enum module_flag {
    MODULE_PROGRAM = 1,
    MODULE_LOADER = 2,
    MODULE_TRACER = 4,
    MODULE_INTERPRETER = 8, /* stacks through it have a SITE_SCRIPTS */
    /* The module has this allocator, and its blocks are traced. */
    MODULE_JEMALLOC = 16,
    MODULE_MIMALLOC = 32,
    MODULE_TCMALLOC = 64,
    MODULE_MALLOC = 128,
};

enum site_kind {
    SITE_RETURN,      /* a return address: the call is just before it */
    SITE_INTERRUPTED, /* the instruction that a signal interrupted */
    /* These two come inside all machine frames, in this order. They say where in the program those
       frames belong. */
    SITE_INTERPRETED, /* what the innermost of the interpreter's own frames was running */
    SITE_SPAWN,       /* the stack is a task's; the offset is the node that made the task */
    SITE_CUT,         /* outer frames are missing; the offset is an enum cut_reason */
    /* Inside all machine frames, and before the two above: the offset is a node whose frames are an
     * interpreter's whole stack. Each is a SITE_INTERPRETED, or a SITE_ENTRY. */
    SITE_SCRIPTS,
    SITE_ENTRY, /* the frames up to the next such belong to one machine frame, of a SITE_LOOP */
    SITE_LOOP,  /* on no stack: the site that its offset names is in an interpreter's loop */
    /* Just inside the machine frames and any SITE_SCRIPTS: the stack is a JIT compiler's. As many
       of its innermost machine frames as the offset says may be those of another allocation. */
    SITE_BORROWED,
};

enum cut_reason {
    CUT_NO_RULE,
    CUT_BAD_RULE,
    CUT_TOO_DEEP,
    CUT_BUSY,
    CUT_COMPILER /* on purpose */,
    CUT_REASONS
};

/* ---- The identity of a file that has no build id ---- */

enum { FINGERPRINT_BLOCK = 1024, FINGERPRINT_BLOCKS = 512 };

/* Reads `size` bytes at `offset`, and returns how many it got. */
typedef long fingerprint_reader(int fd, void *into, size_t size, uint64_t offset);

/* A hash of a small file, or of evenly spaced blocks of a large one. */
static inline uint64_t trace_fingerprint(int fd, uint64_t file_size, fingerprint_reader *read_at) {
    uint64_t stride = file_size / FINGERPRINT_BLOCKS, hash = file_size;
    if (stride < FINGERPRINT_BLOCK)
        stride = FINGERPRINT_BLOCK;
    for (uint64_t offset = 0; offset < file_size; offset += stride) {
        uint8_t block[FINGERPRINT_BLOCK];
        long size = read_at(fd, block, sizeof block, offset);
        if (size <= 0)
            break;
        hash = XXH3_64bits_withSeed(block, (size_t)size, hash);
    }
    return hash;
}

/* ---- Between the processes of a run ---- */

/* Hexadecimal fields, each before a colon, and then HOST, PROGRAM and /FOLDER. The fields are the
 * run's id, the pid of its first process, a checksum of ALLOCTRACE_OUTPUT, that process's struct
 * trace_birth, the start_unix_ns of the process that set the variable, and the length of HOST. HOST
 * and PROGRAM are those of the image that set it, and FOLDER is where the run began. */
#define TRACE_RUN_VARIABLE "ALLOCTRACE_RUN"
#define TRACE_RUN_FORMAT "%lx:%x:%x:%lx:%lx:%lx:%lx:%zx:%s%s%s"
#define TRACE_DEFAULT_OUTPUT "alloctrace.%n.%p.trace"

enum { TRACE_SMALLEST_MAX_SIZE = 64 << 10, TRACE_SMALLEST_KEEP = 1 << 20 };

/* "4096", "64k", "1.5 MiB", "2GB": all units are powers of 1024. UINT64_MAX if it is no size. */
static inline uint64_t trace_parse_size(const char *text) {
    static const char units[] = "kmgt";
    double value = 0, place = 1;
    const char *at = text;
    for (; *at >= '0' && *at <= '9'; at++)
        value = 10 * value + (*at - '0');
    if (at == text)
        return UINT64_MAX;
    for (at += *at == '.'; *at >= '0' && *at <= '9'; at++)
        value += (place /= 10) * (*at - '0');
    at += *at == ' ';
    const char *unit = *at ? strchr(units, *at | 0x20) : NULL;
    if (unit) {
        value *= (double)((uint64_t)1024 << 10 * (unit - units));
        at += 1 + ((at[1] | 0x20) == 'i');
    }
    at += (*at | 0x20) == 'b';
    return *at || value > 0x1p56 || (!unit && place < 1) ? UINT64_MAX : (uint64_t)value;
}

/* What ALLOCTRACE_ALLOCATOR may name. */
struct known_allocator {
    const char *name, *file, *package;
};

static inline const struct known_allocator *allocator_named(const char *name) {
    static const struct known_allocator known[] = {
        {"jemalloc", "libjemalloc.so.2", "libjemalloc2"},
        {"tcmalloc", "libtcmalloc_minimal.so.4", "libtcmalloc-minimal4"},
        {"mimalloc", "libmimalloc.so.2", "libmimalloc2.0"},
    };
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strcmp(known[i].name, name) == 0)
            return &known[i];
    return NULL;
}

/* An executable that exports this symbol is never traced. The analyzer does. */
#define TRACE_EXEMPT_SYMBOL alloctrace_exempt

#endif
