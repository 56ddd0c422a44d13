#include "base/bytes.h"

#include <string.h>

void bytes_put_varint(GByteArray *bytes, uint64_t value) {
    do {
        uint8_t byte = (uint8_t)(value | (value >= 0x80 ? 0x80 : 0));
        g_byte_array_append(bytes, &byte, 1);
    } while (value >>= 7);
}

void bytes_put_block(GByteArray *bytes, const void *block, size_t size) {
    bytes_put_varint(bytes, size);
    g_byte_array_append(bytes, block, (guint)size);
}

void bytes_put_text(GByteArray *bytes, const char *text) {
    bytes_put_block(bytes, text, text ? strlen(text) : 0);
}
