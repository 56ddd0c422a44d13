/* Records where code that a program defined as it ran came from: the versions that each source file
 * went through, and the lines of the statements and methods that were read from each version. */
#ifndef ANALYZER_TRACE_ORIGINS_H
#define ANALYZER_TRACE_ORIGINS_H

#include <alloctrace/format.h>

#include "trace/cursor.h"

struct file_version {
    uint64_t hash;    /* trace_text_hash of its text */
    const char *text; /* interned; NULL if the trace has only the hash */
    uint32_t lines;
    bool is_original; /* precompiled code comes from this version */
};

/* The lines of one top-level statement or method. */
struct extent {
    enum extent_kind kind;
    const char *name; /* of a method */
    uint32_t first_line;
    uint32_t last_line;                 /* 0 if it is not known */
    uint32_t serial;                    /* the number of earlier extents, in all files */
    const struct file_version *version; /* NULL if the file was not read */
};

/* Both lists have the oldest first. */
struct file_history {
    GPtrArray *versions;
    GArray *extents;
};

struct origins {
    GHashTable *histories; /* by file; a reference to it keeps all versions alive */
    uint32_t extent_count;
    uint64_t start_unix_ns;
};

void origins_init(struct origins *origins, uint64_t start_unix_ns);
void origins_deinit(struct origins *origins);

void origins_read_version(struct origins *origins, struct cursor *fields);
void origins_read_extent(struct origins *origins, struct cursor *fields);

/* The last version of the file that has been read from the trace so far; or NULL. */
const struct file_version *origins_latest(const struct origins *origins, const char *file);

/* Returns a key that is equal for versions with the same text. It is 0 for an original and for
 * NULL. */
static inline uint64_t file_version_key(const struct file_version *version) {
    return version && !version->is_original ? version->hash : 0;
}

#endif
