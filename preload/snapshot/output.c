#include "snapshot/output.h"

#include <errno.h>

#include "store/compress.h"
#include "store/file.h"

struct pointer_output pointer_output;

static struct output {
    struct {
        uint8_t records[SNAPSHOT_MAX_SEGMENT], pointers[SNAPSHOT_MAX_SEGMENT];
    } * buffers;
    size_t records_size;
    uint32_t stream, sequence;
    uint32_t plain_until; /* the sequence number before which nothing is compressed */
    uint64_t spare_room;  /* what is left for events under --max-size */
    int error;
} output;

static void begin_pointers(void) {
    uint8_t *start = output.buffers->pointers;
    pointer_output =
        (struct pointer_output){.at = start,
                                .limit = start + SNAPSHOT_MAX_SEGMENT - (size_t)2 * VARINT_MAX,
                                .count = pointer_output.count};
}

int output_begin(void) {
    output = (struct output){.buffers = pages_map(sizeof *output.buffers),
                             .stream = file_next_id(ID_STREAM),
                             .spare_room = file_room() / 8};
    if (!output.buffers)
        return ENOMEM;
    pointer_output.count = 0;
    begin_pointers();
    return 0;
}

int output_error(void) { return output.error; }

/* Scattered pointers hardly shrink, and the program waits. So a poor result ends compression for a
 * while. */
static void append(enum chunk_kind kind, const uint8_t *bytes, size_t size) {
    enum { PLAIN_SEGMENTS = 32 };
    if (!size || output.error)
        return;
    struct compressed compressed = {bytes, size};
    if (output.sequence >= output.plain_until) {
        compressed = compress_begin(bytes, size);
        if (size > SNAPSHOT_MAX_SEGMENT / 2 && compressed.size > size * 3 / 4)
            output.plain_until = output.sequence + PLAIN_SEGMENTS;
    }
    struct trace_chunk chunk = {.kind = (uint16_t)kind,
                                .encoding = compressed.bytes == bytes ? CHUNK_PLAIN : CHUNK_ZSTD,
                                .stored_size = (uint32_t)compressed.size,
                                .size = (uint32_t)size,
                                .stream = output.stream,
                                .sequence = output.sequence++};
    if (trace_chunk_span(&chunk) + output.spare_room > file_room())
        output.error = STOP_AT_MAX_SIZE;
    else if (!file_append(&chunk, compressed.bytes))
        output.error = file_header->stop_errno ? (int)file_header->stop_errno : ECANCELED;
    compress_end(&compressed);
}

void output_flush_pointers(void) {
    append(CHUNK_POINTERS, output.buffers->pointers,
           (size_t)(pointer_output.at - output.buffers->pointers));
    begin_pointers();
}

static void flush_records(void) {
    append(CHUNK_SNAPSHOT, output.buffers->records, output.records_size);
    output.records_size = 0;
}

void output_record(enum snapshot_record kind, const struct field *fields, size_t count) {
    size_t size = record_size(kind, fields, count);
    if (size > SNAPSHOT_MAX_SEGMENT)
        return;
    if (output.records_size + size > SNAPSHOT_MAX_SEGMENT)
        flush_records();
    record_encode(output.buffers->records + output.records_size, kind, fields, count);
    output.records_size += size;
}

int output_end(void) {
    output_flush_pointers();
    flush_records();
    pages_unmap(output.buffers, sizeof *output.buffers);
    return output.error;
}
