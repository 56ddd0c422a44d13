#include "symbols/packed.h"

#include "base/bytes.h"
#include "symbols/spans.h"

struct packed {
    struct cursor inlined;
    GHashTable *frames; /* by offset: a cursor over them */
};

void packed_write_symbols(GByteArray *bytes, const GArray *spans, GHashTable *inlined) {
    bytes_put_varint(bytes, spans->len);
    for (guint i = 0; i < spans->len; i++) {
        const struct span *span = &g_array_index(spans, struct span, i);
        bytes_put_varint(bytes, span->start - (i ? span[-1].start : 0));
        bytes_put_varint(bytes, span->end - span->start);
        bytes_put_varint(bytes, span->rank);
        bytes_put_text(bytes, span->value);
    }
    g_autoptr(GByteArray) names = g_byte_array_new();
    g_autofree const char **all = (const char **)g_hash_table_get_keys_as_array(inlined, NULL);
    for (const char **name = all; *name; name++)
        bytes_put_text(names, *name);
    bytes_put_block(bytes, names->data, names->len);
}

/* The members of a frame that an object fills in, in the order in which they are stored. */
#define TEXTS(X) X(function) X(symbol) X(file) X(producer) X(called)
#define NUMBERS(X) X(line) X(column) X(discriminator) X(function_line) X(call_form) X(inlined)

/* The frames' element sizes are a block of their own, under their offset with this bit set. A
 * reader that does not know of them never looks there. */
#define ELEMENT_SIZES ((uint64_t)1 << 63)

/* A struct passing that proves anything is stored in the same way, with this bit. */
#define PASSING ((uint64_t)1 << 62)

void packed_write_passing(GByteArray *bytes, uint64_t offset, struct passing passing) {
    if (memcmp(&passing, &(struct passing){0}, sizeof passing) == 0)
        return;
    bytes_put_varint(bytes, offset | PASSING);
    bytes_put_block(bytes, (const uint8_t *)&passing, sizeof passing);
}

static void write_element_sizes(GByteArray *bytes, uint64_t offset, const GArray *frames) {
    g_autoptr(GByteArray) sizes = g_byte_array_new();
    bool has_any = false;
    for (guint i = 0; i < frames->len; i++) {
        uint32_t size = g_array_index(frames, struct frame, i).element_size;
        bytes_put_varint(sizes, size);
        has_any |= size != 0;
    }
    if (has_any) {
        bytes_put_varint(bytes, offset | ELEMENT_SIZES);
        bytes_put_block(bytes, sizes->data, sizes->len);
    }
}

void packed_write_frames(GByteArray *bytes, uint64_t offset, const GArray *frames) {
    g_autoptr(GByteArray) fields = g_byte_array_new();
    for (guint i = 0; i < frames->len; i++) {
        const struct frame *frame = &g_array_index(frames, struct frame, i);
#define PUT_TEXT(member) bytes_put_text(fields, frame->member);
#define PUT_NUMBER(member) bytes_put_varint(fields, frame->member);
        TEXTS(PUT_TEXT)
        NUMBERS(PUT_NUMBER)
    }
    bytes_put_varint(bytes, offset);
    bytes_put_block(bytes, fields->data, fields->len);
    write_element_sizes(bytes, offset, frames);
}

struct packed *packed_read(struct cursor bytes, GArray *spans) {
    uint64_t start = 0;
    for (uint64_t count = cursor_varint(&bytes); count-- && !bytes.failed;) {
        start += cursor_varint(&bytes);
        uint64_t size = cursor_varint(&bytes), rank = cursor_varint(&bytes);
        spans_add(spans, start, start + size, cursor_text(&bytes), (unsigned)rank);
    }
    spans_sort(spans);
    struct packed packed = {cursor_block(&bytes), g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    while (cursor_left(&bytes)) {
        uint64_t offset = cursor_varint(&bytes);
        struct cursor frames = cursor_block(&bytes);
        g_hash_table_insert(packed.frames, GSIZE_TO_POINTER(offset),
                            g_memdup2(&frames, sizeof frames));
    }
    return g_memdup2(&packed, sizeof packed);
}

void packed_free(struct packed *packed) {
    g_hash_table_unref(packed->frames);
    g_free(packed);
}

static const char *read_text(struct cursor *fields) {
    const char *text = cursor_text(fields);
    return *text ? text : NULL;
}

void packed_frames(const struct packed *packed, uint64_t offset, GArray *frames) {
    const struct cursor *found = g_hash_table_lookup(packed->frames, GSIZE_TO_POINTER(offset));
    struct cursor fields = found ? *found : cursor_over("", 0);
    found = g_hash_table_lookup(packed->frames, GSIZE_TO_POINTER(offset | ELEMENT_SIZES));
    struct cursor sizes = found ? *found : cursor_over("", 0);
    do {
        struct frame frame = {.element_size = (uint32_t)cursor_varint(&sizes)};
#define READ_TEXT(member) frame.member = read_text(&fields);
#define READ_NUMBER(member) frame.member = (uint32_t)cursor_varint(&fields);
        TEXTS(READ_TEXT)
        NUMBERS(READ_NUMBER)
        g_array_append_val(frames, frame);
    } while (cursor_left(&fields));
}

struct passing packed_passing(const struct packed *packed, uint64_t offset) {
    const struct cursor *found =
        g_hash_table_lookup(packed->frames, GSIZE_TO_POINTER(offset | PASSING));
    struct cursor fields = found ? *found : cursor_over("", 0);
    struct passing passing = {0};
    for (size_t i = 0; i < sizeof passing && cursor_left(&fields); i++)
        ((uint8_t *)&passing)[i] = (uint8_t)cursor_fixed(&fields, 1);
    return passing;
}

void packed_list_inlined(const struct packed *packed, GHashTable *symbols) {
    for (struct cursor names = packed->inlined; cursor_left(&names);)
        g_hash_table_add(symbols, (gpointer)cursor_text(&names));
}
