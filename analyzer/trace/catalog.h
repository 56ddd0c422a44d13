/* Reads a trace's catalog: all that its events refer to by id, such as stacks, threads and code.
 * Any id may be missing from a damaged trace. All texts are interned. */
#ifndef ANALYZER_TRACE_CATALOG_H
#define ANALYZER_TRACE_CATALOG_H

#include "trace/collections.h"
#include "trace/origins.h"
#include "trace/timers.h"
#include "trace/trace.h"

/* A program that the process ran. Each exec adds one. */
struct image {
    uint64_t stamp;
    const char *program, *command, *allocator;
    bool is_forked; /* it began with its parent's blocks, which its trace lacks */
};

struct thread {
    uint32_t tid;
    const char *name;
};

enum code_kind { CODE_UNKNOWN, CODE_MODULE, CODE_OBJECT, CODE_SYMBOL, CODE_SCRIPT };

struct code {
    enum code_kind kind;
    const char *name;            /* of a symbol, or of a script's function */
    GBytes *bytes;               /* a JIT's object, or a symbol's lines */
    const char *path, *build_id; /* the id in hexadecimal, or "" */
    uint32_t machine;            /* of a module; see arch/machine.h */
    uint64_t file_size, fingerprint;
    uint64_t bias, start, size;
    uint64_t ir_hash;                   /* of an object, or 0 */
    uint32_t first_line;                /* of a script's function */
    unsigned flags;                     /* enum module_flag */
    uint32_t extents_before;            /* of an object: how many extents were recorded before it */
    const struct file_version *version; /* of a script's file; or NULL */
};

struct site {
    uint64_t offset;
    uint32_t code;
    uint8_t kind; /* enum site_kind */
    bool known;
    bool in_loop;     /* the site is in an interpreter's loop */
    bool is_inferred; /* a SITE_SPAWN that the analyzer added: see replay/workers.h */
};

/* A node of the tree of stacks: a site, and the node of its caller. The site is 0 if the node is
 * missing. A parent's id is below its children's. */
struct node {
    uint32_t parent, site;
};

struct heap {
    const char *name;
    unsigned flags; /* enum heap_flag */
};

struct type {
    const char *name;
    uint32_t heap;
    /* The bytes in front of each object in its block, where Python keeps its collector's links. A
     * reference points just behind them. */
    uint32_t prefix;
    uint32_t field_bytes; /* of an object of Julia's, without its padding; 0 if unknown */
};

/* One argument position of one kernel. */
struct argument {
    const char *symbol;
    uint64_t position, ir_hash;
};

/* A region or a job. The name is NULL if the record is missing. A parent's id is below its
 * children's. */
struct context {
    const char *name;
    uint32_t parent;
    bool is_region;
    uint64_t stamp; /* no event in it comes before this */
};

/* Source that was typed at a prompt or in a cell. */
struct typed_source {
    const char *file, *label, *text;
    uint64_t stamp;
    bool is_hidden; /* see analyses/definitions.h */
};

struct note {
    const char *text;
    enum gap_kind gap;
};

struct process_record {
    uint64_t unix_ns;
    uint32_t event; /* enum process_event */
    uint32_t pid, value;
    uint32_t images; /* how many programs the process had begun by then */
    const char *text;
};

/* What a runtime's own counter said just before and just after one end of a region or of the run.
 */
struct counter_reading {
    const char *heap;
    uint32_t region; /* a context; 0 for the run */
    uint32_t image;  /* how many programs the process had begun by then */
    bool is_end;
    uint64_t before, after;
};

struct memory_usage {
    uint64_t stamp, ns, anonymous, file, peak, tracer;
};

/* Reads the fields of a RECORD_MEMORY. */
struct memory_usage memory_usage_read(struct cursor *fields);

struct allocator_figures {
    uint64_t allocated, active, resident;
};

struct catalog {
    GArray *threads, *codes, *sites, *nodes, *heaps, *types, *arguments, *contexts; /* by id */
    GArray *images, *memory, *typed, *notes, *readings;                             /* by time */
    GPtrArray *ir_texts;                                                            /* of GBytes */
    GPtrArray *typed_code; /* of GBytes: the fields of each RECORD_TYPED */
    GArray *processes;     /* of struct process_record, by time */
    GArray *collections;   /* of struct collection, by time */
    struct origins origins;
    struct timers timers;
    struct allocator_figures allocator;
    uint64_t start_stamp;
    double seconds_per_stamp;
    /* Where catalog_read_more goes on. Only one stream of records is written at a time. */
    struct {
        uint32_t stream, sequence, offset;
        uint64_t spare_ids; /* how many more ids may be skipped, as when damage has lost records */
    } next;
};

void catalog_init(struct catalog *catalog, struct trace *trace);

/* Adds the records that came with a trace_refresh, and removes the segments that it is done with
 * from the trace. */
void catalog_read_more(struct catalog *catalog, struct trace *trace);

void catalog_deinit(struct catalog *catalog);

/* The element with that id in one of the catalog's arrays; all zeros if it is missing. */
#define CATALOG_GET(array, type, id)                                                               \
    ((id) < (array)->len ? g_array_index(array, type, id) : (type){0})

/* Returns the seconds from the process's start to the stamp. */
static inline double catalog_seconds_at(const struct catalog *catalog, uint64_t stamp) {
    return (double)(stamp - MIN(stamp, catalog->start_stamp)) * catalog->seconds_per_stamp;
}

/* The image that was running at the stamp; all zeros if the catalog has none. */
struct image catalog_image_at(const struct catalog *catalog, uint64_t stamp);

/* The stamp at that many seconds after the process's start. */
uint64_t catalog_stamp_at(const struct catalog *catalog, double seconds);

#endif
