/* Recognizes private allocators: those that are linked into a module, which calls them directly.
 * The preload's hooks see none of their blocks, only the mappings that they make. */
#ifndef ANALYZER_SYMBOLS_ALLOCATORS_H
#define ANALYZER_SYMBOLS_ALLOCATORS_H

#include <libelf.h>

/* Bundles store these numbers, so new ones go at the end. */
enum allocator_kind {
    ALLOCATOR_GO,
    ALLOCATOR_FREE_THREADED,
    ALLOCATOR_CPYTHON, /* the mimalloc in a Python with the GIL, which uses it only on request */
    ALLOCATOR_JEMALLOC,
    ALLOCATOR_MIMALLOC,
    ALLOCATOR_TCMALLOC,
    ALLOCATOR_SNMALLOC,
    ALLOCATOR_RPMALLOC,
    ALLOCATOR_TBB,
    ALLOCATOR_BOEHM,
    ALLOCATOR_MALLOC, /* any other allocator that defines malloc */
    ALLOCATOR_KINDS
};

/* The symbols and functions are patterns; see base/patterns.h. */
struct private_allocator {
    const char *name;
    const char *symbols;   /* a module that defines one of these contains the allocator */
    const char *functions; /* the symbols of the code that maps memory for it */
    const char *remedy;
    const char *message; /* a text that shows the allocator in a stripped module; or NULL */
};

extern const struct private_allocator private_allocators[ALLOCATOR_KINDS];

/* The allocators that a file contains, as one bit for each kind. `elf` may be NULL. */
unsigned private_allocators_in(Elf *elf);

/* The same for a program, without the allocators that the preload finds by their symbols. */
unsigned private_allocators_untraceable_in(Elf *elf);

#endif
