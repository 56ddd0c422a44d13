/* Writes one snapshot's records and pointers to the trace, as <alloctrace/snapshot_format.h> lays
 * them out. After an error, nothing more is written. Call it all with signals blocked. */
#ifndef PRELOAD_OUTPUT_H
#define PRELOAD_OUTPUT_H

#include <alloctrace/snapshot_format.h>

#include "store/catalog.h"
#include "store/ring.h"

extern struct pointer_output {
    uint8_t *at;
    const uint8_t *limit;
    uintptr_t place, target; /* of the last pointer in this segment */
    uint64_t count;
} pointer_output;

/* These return 0, an error number or STOP_AT_MAX_SIZE. */
int output_begin(void);
int output_error(void);
int output_end(void);

void output_record(enum snapshot_record kind, const struct field *fields, size_t count);

#define OUTPUT_RECORD(kind, ...)                                                                   \
    output_record(kind, (struct field[]){__VA_ARGS__},                                             \
                  sizeof((struct field[]){__VA_ARGS__}) / sizeof(struct field))

void output_flush_pointers(void);

/* Places must ascend. */
INLINE void output_pointer(uintptr_t place, uintptr_t target) {
    struct pointer_output *output = &pointer_output;
    if (unlikely(output->at > output->limit))
        output_flush_pointers();
    int64_t distance = (int64_t)(target - output->target);
    uint8_t *at = put_varint(output->at, (place - output->place) / WORD);
    output->at = put_varint(at, (uint64_t)distance << 1 ^ (uint64_t)(distance >> 63));
    output->place = place;
    output->target = target;
    output->count++;
}

#endif
