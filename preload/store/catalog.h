/* Writes the catalog: the stream of records that define the ids which events refer to, such as
 * stacks, modules and types. To announce an id is to write its record. The catalog's lock also
 * guards the tables that hold those ids, so an id is in the file before any thread can use it. */
#ifndef PRELOAD_CATALOG_H
#define PRELOAD_CATALOG_H

#include <alloctrace/format.h>

#include "base/sys.h"

/* One field of a record: `number` as a varint, and then, if `bytes` is set, that many bytes. */
struct field {
    uint64_t number;
    const void *bytes;
};

#define NUMBER(value) ((struct field){(uint64_t)(value), NULL})
#define BYTES(pointer, size) ((struct field){size, pointer})
#define TEXT(string) text_field(string)

static inline struct field text_field(const char *text) { return BYTES(text, strlen(text)); }

/* The bytes that a record takes, and a function that writes them and returns their end. */
size_t record_size(unsigned kind, const struct field *fields, size_t count);
uint8_t *record_encode(uint8_t *at, unsigned kind, const struct field *fields, size_t count);

bool catalog_start(void);

/* Blocks signals and takes the lock. Fails if tracing is off, or in a signal handler that
 * interrupted the lock's holder. */
bool catalog_lock(void);

/* Like catalog_lock, for work that takes less time than blocking signals would. Signals are blocked
 * only once a signal handler has been seen to allocate. So only the first handler that allocates
 * can find the lock held by its own thread. */
bool catalog_lock_briefly(void);

void catalog_unlock(void);

/* Writes one record. Call it under the lock. */
void catalog_write(enum record_kind kind, const struct field *fields, size_t count);

#define CATALOG_WRITE(kind, ...)                                                                   \
    catalog_write(kind, (struct field[]){__VA_ARGS__},                                             \
                  sizeof((struct field[]){__VA_ARGS__}) / sizeof(struct field))

/* Takes the lock, writes one record and releases the lock. */
#define CATALOG_ADD(...)                                                                           \
    do {                                                                                           \
        if (catalog_lock()) {                                                                      \
            CATALOG_WRITE(__VA_ARGS__);                                                            \
            catalog_unlock();                                                                      \
        }                                                                                          \
    } while (0)

/* Announces a heap and returns its id. Call it under the lock. */
uint32_t catalog_declare_heap(const char *name, unsigned flags);

/* Adds a note, which every report of this trace prints. */
__attribute__((format(printf, 1, 2))) void catalog_note(const char *format, ...);

/* Adds a note about something that is missing from the trace. End the text with the remedy. */
__attribute__((format(printf, 2, 3))) void catalog_gap(enum gap_kind kind, const char *format, ...);

void catalog_flush(void);

#endif
