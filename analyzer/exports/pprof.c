/* Exports pprof's profile.proto, gzipped. */
#include <stdio.h>
#include <zlib.h>

#include "base/bytes.h"
#include "base/intern.h"
#include "base/numbers.h"
#include "exports/exports.h"
#include "profile/rows.h"
#include "views/text.h"

/* The field numbers of the Profile message. Those of inner messages are written where they are
 * used. */
enum {
    SAMPLE_TYPE = 1,
    SAMPLE = 2,
    LOCATION = 4,
    FUNCTION = 5,
    STRING = 6,
    TIME = 9,
    DURATION = 10,
    PERIOD_TYPE = 11,
    PERIOD = 12,
    COMMENT = 13,
    DEFAULT_TYPE = 14
};

enum table { STRINGS, LOCATIONS, FUNCTIONS, TABLES };

struct writer {
    GByteArray *bytes;
    bool is_heap_profile; /* it has the sample types of an interval, and not one for each metric */
    GHashTable *numbers[TABLES];
    GPtrArray *items[TABLES];
};

static uint64_t index_in(struct writer *writer, enum table table, const void *item) {
    return intern_index(writer->numbers[table], writer->items[table], item);
}

static uint64_t string_index(struct writer *writer, const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    return index_in(writer, STRINGS, intern(valid));
}

static GByteArray *put_number(GByteArray *message, unsigned field, uint64_t value) {
    bytes_put_varint(message, field << 3);
    bytes_put_varint(message, value);
    return message;
}

static void put_bytes(GByteArray *message, unsigned field, const void *bytes, size_t size) {
    bytes_put_varint(message, field << 3 | 2);
    bytes_put_block(message, bytes, size);
}

/* Frees `inner`. */
static GByteArray *put_message(GByteArray *message, unsigned field, GByteArray *inner) {
    put_bytes(message, field, inner->data, inner->len);
    g_byte_array_unref(inner);
    return message;
}

/* A message of two numbers, as a sample's type or label is. */
static GByteArray *pair_of(uint64_t first, uint64_t second) {
    return put_number(put_number(g_byte_array_new(), 1, first), 2, second);
}

/* The sample types of a heap profile, in Go's order. */
static const struct heap_type {
    const char *name, *unit;
    size_t member;      /* the offset of a double in struct counts */
    enum metric metric; /* the type is left out if the profile does not know this */
} heap_types[] = {
    {"alloc_objects", "count", offsetof(struct counts, allocations), METRIC_ALLOCATIONS},
    {"alloc_space", "bytes", offsetof(struct counts, bytes), METRIC_BYTES},
    {"inuse_objects", "count", offsetof(struct counts, live_blocks), METRIC_LEAKED},
    {"inuse_space", "bytes", offsetof(struct counts, leaked_bytes), METRIC_LEAKED},
};

static void put_values(GByteArray *values, const struct writer *writer,
                       const struct profile *profile, const struct counts *counts) {
    if (writer->is_heap_profile) {
        for (size_t i = 0; i < G_N_ELEMENTS(heap_types); i++)
            if (profile_knows(profile, heap_types[i].metric))
                bytes_put_varint(
                    values, estimate_round(G_STRUCT_MEMBER(double, counts, heap_types[i].member)));
        return;
    }
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (profile_knows(profile, metric))
            bytes_put_varint(values, estimate_round(counts_get(counts, metric)));
}

static void put_sample(struct writer *writer, const struct profile *profile, unsigned keys,
                       const struct row *row) {
    GByteArray *sample = g_byte_array_new(), *locations = g_byte_array_new(),
               *values = g_byte_array_new();
    for (uint32_t at = row->leader->path; at; at = path_at(profile->paths, at)->parent)
        bytes_put_varint(locations, 1 + index_in(writer, LOCATIONS,
                                                 path_at(profile->paths, at)->frame->line_key));
    put_values(values, writer, profile, &row->counts);
    put_message(put_message(sample, 1, locations), 2, values);
    g_autofree char *part = text_part(row->leader, keys);
    if (row->type && keys & BY_TYPE)
        put_message(sample, 3,
                    pair_of(string_index(writer, "type"), string_index(writer, row->type)));
    if (*part)
        put_message(sample, 3, pair_of(string_index(writer, "part"), string_index(writer, part)));
    put_message(writer->bytes, SAMPLE, sample);
}

static void put_tables(struct writer *writer) {
    for (guint i = 0; i < writer->items[LOCATIONS]->len; i++) {
        const struct frame *frame = writer->items[LOCATIONS]->pdata[i];
        GByteArray *line =
            pair_of(1 + index_in(writer, FUNCTIONS, frame->function_key), frame->line);
        put_message(writer->bytes, LOCATION,
                    put_message(put_number(g_byte_array_new(), 1, 1 + i), 4, line));
    }
    for (guint i = 0; i < writer->items[FUNCTIONS]->len; i++) {
        const struct frame *frame = writer->items[FUNCTIONS]->pdata[i];
        g_autofree char *name = text_function(frame);
        GByteArray *function = put_number(pair_of(1 + i, string_index(writer, name)), 4,
                                          string_index(writer, frame->file));
        put_message(writer->bytes, FUNCTION, put_number(function, 5, frame->function_line));
    }
    for (guint i = 0; i < writer->items[STRINGS]->len; i++)
        put_bytes(writer->bytes, STRING, writer->items[STRINGS]->pdata[i],
                  strlen(writer->items[STRINGS]->pdata[i]));
}

/* Writes through stdio, so that the caller sees any error on stdout. */
static void write_gzipped(const GByteArray *bytes) {
    enum { WITH_GZIP_HEADER = 16 + MAX_WBITS, USUAL_MEMORY = 8 };
    z_stream stream = {.next_in = bytes->data, .avail_in = bytes->len};
    deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, WITH_GZIP_HEADER, USUAL_MEMORY,
                 Z_DEFAULT_STRATEGY);
    for (int result = Z_OK; result == Z_OK;) {
        uint8_t block[64 << 10];
        stream.next_out = block;
        stream.avail_out = sizeof block;
        result = deflate(&stream, Z_FINISH);
        (void)fwrite(block, 1, sizeof block - stream.avail_out, stdout);
    }
    deflateEnd(&stream);
}

static void writer_init(struct writer *writer, bool is_heap_profile) {
    *writer = (struct writer){g_byte_array_new(), is_heap_profile};
    for (int table = 0; table < TABLES; table++) {
        writer->numbers[table] = g_hash_table_new(NULL, NULL);
        writer->items[table] = g_ptr_array_new();
    }
    string_index(writer, "");
}

static void put_type(struct writer *writer, unsigned field, const char *name, const char *unit) {
    put_message(writer->bytes, field,
                pair_of(string_index(writer, name), string_index(writer, unit)));
}

/* Adds the notes and a sample for each stack and `keys`, prints it all, and frees the writer. */
static void writer_finish(struct writer *writer, const struct profile *profile, unsigned keys) {
    for (guint i = 0; i < profile->notes->len; i++)
        put_number(writer->bytes, COMMENT, string_index(writer, profile->notes->pdata[i]));
    g_autoptr(GArray) rows = rows_gather(profile, keys | BY_STACK, profile->metric, NULL);
    for (guint i = 0; i < rows->len; i++)
        put_sample(writer, profile, keys, &g_array_index(rows, struct row, i));
    put_tables(writer);
    write_gzipped(writer->bytes);
    g_byte_array_unref(writer->bytes);
    for (int table = 0; table < TABLES; table++) {
        g_hash_table_unref(writer->numbers[table]);
        g_ptr_array_unref(writer->items[table]);
    }
}

void export_pprof(const struct profile *profile, const struct query *query) {
    struct writer writer;
    writer_init(&writer, false);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (profile_knows(profile, metric))
            put_type(&writer, SAMPLE_TYPE, metrics[metric].pprof_name, metric_unit_name(metric));
    if (profile_knows(profile, profile->metric))
        put_number(writer.bytes, DEFAULT_TYPE,
                   string_index(&writer, metrics[profile->metric].pprof_name));
    writer_finish(&writer, profile, query->show.keys | BY_TYPE);
}

void export_pprof_interval(const struct profile *profile, const struct query *query,
                           struct interval interval) {
    struct writer writer;
    writer_init(&writer, true);
    for (size_t i = 0; i < G_N_ELEMENTS(heap_types); i++)
        if (profile_knows(profile, heap_types[i].metric))
            put_type(&writer, SAMPLE_TYPE, heap_types[i].name, heap_types[i].unit);
    put_type(&writer, PERIOD_TYPE, "space", "bytes");
    put_number(writer.bytes, PERIOD, MAX(profile->sample_bytes, 1));
    put_number(writer.bytes, TIME, interval.start_unix_ns);
    put_number(writer.bytes, DURATION, interval.nanoseconds);
    /* Each value of a label becomes a series in the profiler, so types are labels only on request.
     */
    writer_finish(&writer, profile, query->show.keys);
}
