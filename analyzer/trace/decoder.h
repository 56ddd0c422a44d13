/* Decodes the bytes of one segment into events. */
#ifndef ANALYZER_TRACE_DECODER_H
#define ANALYZER_TRACE_DECODER_H

#include "trace/cursor.h"
#include "trace/trace.h"

struct event {
    uint64_t stamp, address;
    uint64_t size; /* of an allocation, or of the range that a free releases */
    uint64_t alignment, usable, padding, offset;
    uint64_t unpooled;   /* see TAG_UNPOOLED */
    uint64_t cpu_sample; /* not 0 in a CPU sample; see TAG_SAMPLE */
    uint32_t node, thread, heap, type;
    uint32_t argument; /* if it is not 0, the block is only passed to a kernel */
    uint32_t contexts[CONTEXT_KINDS];
    uint8_t mark;  /* not 0 in a mark; see TAG_MARK */
    uint8_t phase; /* enum trace_phase */
    bool is_free, frees_all, moved, superseded;
    bool resized, survives; /* see TAG_RESIZED and TAG_SURVIVES */
    bool has_type_slot;     /* its type may be filled in later */
    /* It has no phase and no attribute but `resized`, and so is of the malloc heap. */
    bool is_plain;
};

/* Marks a function that runs once for each event. */
#define HOT __attribute__((always_inline)) static inline

/* With this many bytes left, any event can be read in whole words. */
enum { DECODER_MARGIN = 32 };

/* A decoder may point into its own `tail`, and so must not be moved. */
struct decoder {
    struct cursor cursor; /* stands at an event */
    struct event blank;   /* the state that the next event inherits from those before it */
    uint8_t tail[2 * DECODER_MARGIN];
    bool is_in_tail;
    uint64_t greatest_size; /* an event with a greater size is damage */
};

void decoder_init(struct decoder *decoder, const struct segment *segment, GBytes *bytes);

/* Fills `events` with up to `capacity`, and returns how many; 0 at the end. */
size_t decoder_read(struct decoder *decoder, struct event *events, size_t capacity);

#endif
