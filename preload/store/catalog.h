/* The catalog: the stream of records that define what events refer to. Its lock also guards the
 * tables whose entries it announces, so an id is in the file before any thread can use it. */
#ifndef PRELOAD_CATALOG_H
#define PRELOAD_CATALOG_H

#include <alloctrace/format.h>

#include "base/sys.h"

/* A varint, and if `bytes` is set that many bytes after it. */
struct field {
    uint64_t number;
    const void *bytes;
};

#define NUMBER(value) ((struct field){(uint64_t)(value), NULL})
#define BYTES(pointer, size) ((struct field){size, pointer})
#define TEXT(string) text_field(string)

static inline struct field text_field(const char *text) { return BYTES(text, strlen(text)); }

bool catalog_start(void);

/* Blocks signals too. Fails if tracing is off, or in a handler that interrupted the holder. */
bool catalog_lock(void);

/* For work that takes less time than blocking signals would. They stay open until a signal handler
 * has been seen to allocate, so only the first to do so can find the lock held by its own thread.
 */
bool catalog_lock_briefly(void);

void catalog_unlock(void);

/* Under the lock. */
void catalog_write(enum record_kind kind, const struct field *fields, size_t count);

#define CATALOG_WRITE(kind, ...)                                                                   \
    catalog_write(kind, (struct field[]){__VA_ARGS__},                                             \
                  sizeof((struct field[]){__VA_ARGS__}) / sizeof(struct field))

/* The same, taking the lock. */
#define CATALOG_ADD(...)                                                                           \
    do {                                                                                           \
        if (catalog_lock()) {                                                                      \
            CATALOG_WRITE(__VA_ARGS__);                                                            \
            catalog_unlock();                                                                      \
        }                                                                                          \
    } while (0)

/* Under the lock. Returns the new heap's id. */
uint32_t catalog_declare_heap(const char *name, unsigned flags);

/* Something that the reader of a report must be told. */
__attribute__((format(printf, 1, 2))) void catalog_note(const char *format, ...);

/* The same for something that the trace misses. The text ends with the remedy. */
__attribute__((format(printf, 2, 3))) void catalog_gap(enum gap_kind kind, const char *format, ...);

void catalog_flush(void);

#endif
