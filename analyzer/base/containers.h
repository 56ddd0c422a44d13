/* Callbacks for GLib's containers that several files need. */
#ifndef ANALYZER_BASE_CONTAINERS_H
#define ANALYZER_BASE_CONTAINERS_H

#include <alloctrace/format.h>
#include <glib.h>
#include <string.h>

/* Orders the texts in a GPtrArray. */
static inline int compare_texts(gconstpointer a, gconstpointer b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Orders the keys of a GTree that are numbers stored as pointers. */
static inline int compare_numbers(gconstpointer a, gconstpointer b, gpointer unused) {
    return (a > b) - (a < b);
}

/* Hashes all 64 bits of a number that is stored as a pointer. g_direct_hash takes only 32. */
static inline guint hash_number(gconstpointer number) {
    return trace_checksum(&number, sizeof number);
}

/* Defines hash_NAME and equal_NAME for keys of type `struct NAME`, which must have no padding. */
#define DEFINE_KEY_FUNCTIONS(name)                                                                 \
    static guint hash_##name(gconstpointer key) {                                                  \
        return trace_checksum(key, sizeof(struct name));                                           \
    }                                                                                              \
    static gboolean equal_##name(gconstpointer a, gconstpointer b) {                               \
        return memcmp(a, b, sizeof(struct name)) == 0;                                             \
    }

#endif
