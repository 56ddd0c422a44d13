/* Reads the ELF headers of a loaded module. An image is a module as it lies in memory. */
#ifndef PRELOAD_IMAGE_H
#define PRELOAD_IMAGE_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct image {
    const struct link_map *module;
    uintptr_t start, end;
    const uint8_t *unwind_index; /* .eh_frame_hdr, or NULL */
};

static inline bool image_contains(const struct image *image, uintptr_t address) {
    return address - image->start < image->end - image->start;
}

/* Finds the module around an address. Never waits, and is safe in a signal handler. */
bool image_find(uintptr_t address, struct image *image);

/* Whether `address` lies within `module`, which must stay loaded. */
bool image_module_covers(const struct link_map *module, uintptr_t address);

/* Returns the module's build id and sets `*size`. Returns NULL if it has none. */
const uint8_t *image_build_id(const struct image *image, size_t *size);

/* The PROT_ bits that the loader left on the page of `address`; 0 if they are not known. */
int image_protection(const struct image *image, uintptr_t address);

/* The end of the executable segment that holds `address`; 0 if there is none. */
uintptr_t image_code_end(const struct image *image, uintptr_t address);

/* Searches the module's writable data for these words. Returns NULL unless exactly one aligned
 * place holds them. */
void *image_find_data(const struct image *image, const void *const *words, size_t count);

/* The same search, in the data that the loader relocated and then made read-only. */
void *image_find_constants(const struct image *image, const void *const *words, size_t count);

/* The absolute path of the module's file, whatever the current folder has become. */
void image_path(const struct image *image, char *path, size_t capacity);

#endif
