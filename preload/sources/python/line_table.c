/* Reads a code object's table of locations, which CPython describes in InternalDocs. Each entry
 * covers a run of instructions. Only an entry's first byte has its highest bit set. */
#include "sources/python/python.h"

enum { STARTS_ENTRY = 0x80 };

/* The forms below FORM_SAME_LINE stay on the line too. Those from it to FORM_NO_COLUMNS go as many
 * lines further as they are greater than it. */
enum form { FORM_SAME_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG, FORM_NO_LINE };

static int read_signed(const uint8_t *at, const uint8_t *end) {
    enum { DIGIT_BITS = 6, MORE = 1 << DIGIT_BITS };
    unsigned value = 0;
    for (unsigned shift = 0; at < end && shift < 32; shift += DIGIT_BITS) {
        value |= (unsigned)(*at % MORE) << shift;
        if (!(*at++ & MORE))
            break;
    }
    return value & 1 ? -(int)(value >> 1) : (int)(value >> 1);
}

int python_line_at(const void *code, int offset) {
    uintptr_t body =
        word_at((uintptr_t)code + python.layout.code_line_table) + python.layout.object_header;
    const uint8_t *at = (const uint8_t *)body + BYTES_DATA, *end = at + word_at(body);
    int line = *(const int *)((const char *)code + python.layout.code_first_line);
    for (; at < end; at++) {
        if (!(*at & STARTS_ENTRY))
            continue;
        int form = *at >> 3 & 15, units = (*at & 7) + 1;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += read_signed(at + 1, end);
        else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_SAME_LINE;
        offset -= units * CODE_UNIT;
        if (offset < 0)
            return form == FORM_NO_LINE ? -1 : line;
    }
    return -1;
}
