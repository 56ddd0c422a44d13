#include "sources/julia/terms.h"

#include "base/pages.h"
#include "base/table.h"
#include "base/varint.h"

enum { FIRST_CAPACITY = 64 << 10, LONGEST_VARINT = 10 };

struct buffer {
    uint8_t *bytes;
    size_t used, capacity;
};

static struct buffer encoded, pushed;
static struct table by_hash = {.hash_of = table_hash_of_key},
                    by_object = {.hash_of = table_hash_of_key};
static term_id last_id;
static bool has_failed;

static bool make_room(struct buffer *buffer, size_t size) {
    if (has_failed || buffer->used + size <= buffer->capacity)
        return !has_failed;
    size_t capacity = buffer->capacity ? buffer->capacity : FIRST_CAPACITY;
    while (capacity < buffer->used + size)
        capacity *= 2;
    uint8_t *bytes = pages_map(capacity);
    has_failed = !bytes;
    if (has_failed)
        return false;
    if (buffer->bytes) {
        memcpy(bytes, buffer->bytes, buffer->used);
        pages_unmap(buffer->bytes, buffer->capacity);
    }
    *buffer = (struct buffer){bytes, buffer->used, capacity};
    return true;
}

bool terms_begin(void) {
    encoded.used = pushed.used = last_id = 0;
    has_failed = !table_reset(&by_hash) || !table_reset(&by_object);
    return make_room(&pushed, sizeof(term_id));
}

struct field terms_field(void) {
    return BYTES(has_failed ? NULL : encoded.bytes, encoded.used);
}

term_id terms_add(enum term_kind kind, uint64_t number, const char *text, const term_id *parts,
                  size_t count) {
    size_t length = text ? strlen(text) : 0;
    if (!make_room(&encoded, (4 + count) * LONGEST_VARINT + length))
        return 0;
    uint8_t *start = encoded.bytes + encoded.used;
    uint8_t *at = put_varint(put_varint(put_varint(start, kind), number), length);
    at = put_varint(mempcpy(at, text ? text : "", length), count);
    for (size_t i = 0; i < count; i++)
        at = put_varint(at, parts[i]);
    uint64_t hash = trace_text_hash((const char *)start, (size_t)(at - start)) | 1;
    term_id equal = (term_id)table_get(&by_hash, hash);
    if (equal)
        return equal;
    encoded.used += (size_t)(at - start);
    has_failed = !table_put(&by_hash, hash, ++last_id);
    return last_id;
}

size_t terms_mark(void) { return pushed.used; }

void terms_push(term_id part) {
    if (!make_room(&pushed, sizeof part))
        return;
    memcpy(pushed.bytes + pushed.used, &part, sizeof part);
    pushed.used += sizeof part;
}

term_id terms_close(size_t mark, enum term_kind kind, uint64_t number, const char *text) {
    size_t count = (pushed.used - mark) / sizeof(term_id);
    pushed.used = mark;
    return terms_add(kind, number, text, (const term_id *)(pushed.bytes + mark), count);
}

term_id terms_recall(uintptr_t object) { return (term_id)table_get(&by_object, object); }

term_id terms_remember(uintptr_t object, term_id term) {
    if (term && !has_failed)
        has_failed = !table_put(&by_object, object, term);
    return term;
}
