#include "base/intern.h"

const char *intern(const char *text) {
    static GStringChunk *texts;
    static GMutex lock;
    if (!text)
        return NULL;
    g_mutex_lock(&lock);
    if (!texts)
        texts = g_string_chunk_new(64 << 10);
    const char *interned = g_string_chunk_insert_const(texts, text);
    g_mutex_unlock(&lock);
    return interned;
}

guint intern_index(GHashTable *numbers, GPtrArray *items, const void *item) {
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, item));
    if (!number) {
        g_ptr_array_add(items, (gpointer)item);
        g_hash_table_insert(numbers, (gpointer)item, GUINT_TO_POINTER(number = items->len));
    }
    return number - 1;
}

const char *intern_vprintf(const char *format, va_list arguments) {
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    return intern(text);
}

const char *intern_printf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = intern_vprintf(format, arguments);
    va_end(arguments);
    return text;
}
