#include "intern.h"

const char *intern(const char *text) {
    static GStringChunk *texts;
    if (!texts)
        texts = g_string_chunk_new(64 << 10);
    return text ? g_string_chunk_insert_const(texts, text) : NULL;
}

const char *intern_printf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return intern(text);
}
