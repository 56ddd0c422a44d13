#include "store/catalog.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "store/file.h"
#include "store/ring.h"
#include "store/tracer.h"

static struct ring ring;

static struct holder {
    uint64_t mask;
    bool blocked_signals;
} holder;

bool catalog_start(void) {
    ring_deinit(&ring);
    return ring_init(&ring, CHUNK_CATALOG);
}

static bool lock(bool block_signals) {
    if (tracer_state() != TRACER_ON)
        return false;
    uint64_t mask = block_signals ? sys_block_signals() : 0;
    if (!lock_try_acquire(&tracer.catalog_lock)) {
        STORE(tracer.handlers_allocate, true);
        if (block_signals)
            sys_restore_signals(mask);
        return false;
    }
    holder = (struct holder){mask, block_signals};
    return true;
}

bool catalog_lock(void) { return lock(true); }
bool catalog_lock_briefly(void) { return lock(LOAD(tracer.handlers_allocate)); }

void catalog_unlock(void) {
    struct holder last = holder;
    lock_release(&tracer.catalog_lock);
    if (last.blocked_signals)
        sys_restore_signals(last.mask);
}

static size_t varint_size(uint64_t value) {
    size_t size = 1;
    while (value >>= 7)
        size++;
    return size;
}

static size_t length_of(const struct field *fields, size_t count) {
    size_t length = 0;
    for (size_t i = 0; i < count; i++)
        length += varint_size(fields[i].number) + (fields[i].bytes ? fields[i].number : 0);
    return length;
}

size_t record_size(unsigned kind, const struct field *fields, size_t count) {
    size_t length = length_of(fields, count);
    return varint_size(kind) + varint_size(length) + length;
}

uint8_t *record_encode(uint8_t *at, unsigned kind, const struct field *fields, size_t count) {
    at = put_varint(put_varint(at, kind), length_of(fields, count));
    for (size_t i = 0; i < count; i++) {
        at = put_varint(at, fields[i].number);
        if (fields[i].bytes)
            at = mempcpy(at, fields[i].bytes, fields[i].number);
    }
    return at;
}

void catalog_write(enum record_kind kind, const struct field *fields, size_t count) {
    size_t size = record_size(kind, fields, count);
    if (size > TRACE_MAX_SEGMENT ||
        (ring.shared->used + size > ring.capacity && !ring_make_room(&ring, 0)))
        return;
    if (size <= ring.capacity) {
        uint8_t *at = ring.shared->bytes + ring.shared->used;
        ring_commit(&ring, record_encode(at, kind, fields, count));
        return;
    }
    uint8_t *large = pages_map(size);
    if (!large) {
        tracer_stop(ENOMEM);
        return;
    }
    record_encode(large, kind, fields, count);
    ring_bypass(&ring, large, size);
    pages_unmap(large, size);
}

uint32_t catalog_declare_heap(const char *name, unsigned flags) {
    uint32_t heap = HEAP_FIRST_DECLARED - 1 + file_next_id(ID_HEAP);
    CATALOG_WRITE(RECORD_HEAP, NUMBER(heap), NUMBER(flags), TEXT(name));
    return heap;
}

static void add_note(enum gap_kind kind, const char *format, va_list arguments) {
    char text[512];
    (void)vsnprintf(text, sizeof text, format, arguments);
    CATALOG_ADD(RECORD_NOTE, TEXT(text), NUMBER(kind));
}

void catalog_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_note(GAP_NONE, format, arguments);
    va_end(arguments);
}

void catalog_gap(enum gap_kind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_note(kind, format, arguments);
    va_end(arguments);
}

void catalog_flush(void) {
    if (catalog_lock()) {
        ring_flush(&ring, 0);
        catalog_unlock();
    }
}
