/* What is known of the pointers that each runtime keeps: which of them hold an object for the
 * program, and which only serve the runtime. */
#ifndef ANALYZER_RUNTIMES_REFERENCES_H
#define ANALYZER_RUNTIMES_REFERENCES_H

#include <stdbool.h>
#include <stdint.h>

enum object_trait {
    /* The runtime's own record of code or types, or a weak reference. */
    OBJECT_IS_INTERNAL = 1,
    /* From PLAIN_DATA_START on it has only numbers or text. */
    OBJECT_IS_PLAIN = 2,
    /* It is Python's or Julia's. They point into the middle of their own objects as a matter of
     * course, but not into that of other blocks. */
    OBJECT_IS_MANAGED = 4,
    /* It is one of Julia's, which only a collection frees and only Julia's own pointers keep. */
    OBJECT_IS_COLLECTED = 8,
    /* It may be larger than its type's fields: an array, a buffer, a task, or of no known type. */
    OBJECT_IS_ARRAY = 16,
    /* It is a mapping that a runtime cuts its objects from, which no one object holds. */
    OBJECT_IS_POOL = 32,
};

enum { PLAIN_DATA_START = 16 };

/* An object of Julia's that is larger than LARGEST_POOLED begins with a header, whose first words
 * link the collector's list. A reference points behind the header. A buffer may have no header. The
 * block of a smaller object ends in the tag of the next one. */
enum { LARGEST_POOLED = 2032, BIG_LINK_BYTES = 16, BIG_HEADER_BYTES = 64, TAG_BYTES = 8 };

/* The traits of a heap's objects of one type, which is named as views show it, or NULL. */
unsigned references_traits(const char *heap, const char *type);

/* True if the file's data are a runtime's compiled code and its constants. */
bool references_is_image(const char *path);

/* True for an extension of Python's. Its globals have lists of free blocks, with stale pointers. */
bool references_is_extension(const char *path);

/* True for a module of Python's or Julia's that the user's script defines. */
bool references_is_main(const char *module);

#endif
