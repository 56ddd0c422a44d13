#include "trace/timers.h"

void timers_init(struct timers *timers) {
    *timers = (struct timers){g_array_new(false, false, sizeof(struct timer_reading)),
                              g_array_new(false, false, sizeof(struct timer_call))};
}

void timers_deinit(struct timers *timers) {
    g_array_unref(timers->readings);
    g_array_unref(timers->calls);
}

static void read_reading(struct timers *timers, struct cursor *fields) {
    struct timer_reading reading = {.stamp = cursor_varint(fields)};
    reading.node = (uint32_t)cursor_varint(fields);
    reading.task = cursor_varint(fields);
    reading.kind = cursor_varint(fields) == TIMER_BYTES ? TIMER_BYTES : TIMER_ALL;
    reading.allocations = cursor_varint(fields);
    reading.bytes = cursor_varint(fields);
    if (!fields->failed)
        g_array_append_val(timers->readings, reading);
}

static void read_call(struct timers *timers, struct cursor *fields) {
    struct timer_call call = {cursor_text(fields), .readings_before = timers->readings->len};
    call.line = (uint32_t)cursor_varint(fields);
    call.statement_line = (uint32_t)cursor_varint(fields);
    call.macro = cursor_text(fields);
    if (!fields->failed)
        g_array_append_val(timers->calls, call);
}

void timers_read(struct timers *timers, enum record_kind kind, struct cursor *fields) {
    if (kind == RECORD_TIMER)
        read_reading(timers, fields);
    else if (kind == RECORD_TIMER_CALL)
        read_call(timers, fields);
    else
        timers->source = cursor_text(fields);
}
