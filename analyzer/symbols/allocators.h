/* Recognizes a private allocator: one that is linked into a module, which calls it directly. The
 * preload's hooks see none of its blocks, only the mappings that it makes for them. */
#ifndef ANALYZER_ALLOCATORS_H
#define ANALYZER_ALLOCATORS_H

#include <libelf.h>
#include <stdbool.h>

/* Patterns are as in a frame_rule. */
struct private_allocator {
    const char *id;        /* what a bundle calls it */
    const char *name;      /* what users call it */
    const char *symbols;   /* a module that defines one of these contains it */
    const char *message;   /* so does a stripped one that has this among its constants; or NULL */
    const char *functions; /* the symbols of its own code */
    const char *remedy;
    bool is_optional; /* the module uses it only on request, and maps other memory by itself */
};

/* NULL if the file has none that we know. */
const struct private_allocator *private_allocator_in(Elf *elf);
const struct private_allocator *private_allocator_in_file(const char *path);

/* NULL if there is no such. */
const struct private_allocator *private_allocator_with_id(const char *id);

#endif
