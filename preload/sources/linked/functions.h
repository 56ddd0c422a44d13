/* The functions through which each family of allocators hands out and takes back blocks. */
#ifndef PRELOAD_LINKED_FUNCTIONS_H
#define PRELOAD_LINKED_FUNCTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How the mangled names of the members of duckdb::Allocator begin. */
#define DUCKDB_ALLOCATOR "_ZN6duckdb9Allocator"

enum family {
    FAMILY_JEMALLOC,
    FAMILY_MIMALLOC,
    FAMILY_TCMALLOC,
    FAMILY_MALLOC, /* the C and C++ functions under their usual names */
    FAMILY_RUST,
    FAMILIES
};

enum action {
    ACTION_FREE,
    ACTION_ALLOCATE,
    ACTION_ALLOCATE_INTO,   /* stores the block through a pointer, and returns 0 */
    ACTION_NEW,             /* may run the program's new-handler */
    ACTION_COPY_TEXT,       /* returns a block that is as long as the text in it */
    ACTION_RESIZE,          /* may free the block if it is asked for no bytes */
    ACTION_RESIZE_OR_FREE,  /* frees the block if it fails */
    ACTION_RESIZE_OR_KEEP,  /* never frees the block if it fails */
    ACTION_RESIZE_IN_PLACE, /* returns the block's usable size */
    ACTION_DESTROY_HEAP,    /* frees blocks that it is not told of */
};

/* What a function does. The other members are positions of arguments, from 1; 0 stands for none. */
struct signature {
    uint8_t action; /* enum action */
    uint8_t block, size, count, alignment;
    uint8_t flags; /* jemalloc's, which hold an alignment */
    uint8_t extra; /* bytes beyond the size that are welcome */
};

/* Looks up a function by its name without the prefix. For mimalloc and tcmalloc, "mi_" and "tc_"
 * are part of the prefix. Returns false if the function is not one to hook. */
bool signature_find(enum family family, const char *name, struct signature *signature);

/* If a symbol of this name shows that an allocator is present, sets its family and the length of
 * the prefix that its functions have. */
bool family_recognize(const char *name, enum family *family, size_t *prefix_length);

/* For a symbol of Rust's allocator interface, mangled or not, returns its plain name, such as
 * "__rust_alloc". Returns NULL for other symbols. */
const char *rust_plain_name(const char *symbol);

#endif
