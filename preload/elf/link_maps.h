/* Finds the module around an address where glibc has no _dl_find_object, that is, before 2.35. It
 * reads the loader's link maps, including some fields that <link.h> leaves out.
 *
 * A search never waits. It takes the loader's lock if that is free. If another thread has the lock,
 * a link map may be freed at any moment, so the search has the kernel copy each one and checks the
 * copy. */
#ifndef PRELOAD_LINK_MAPS_H
#define PRELOAD_LINK_MAPS_H

#include "elf/image.h"

/* As image_find. Like _dl_find_object, it knows a module only once that is relocated. */
bool link_maps_find(uintptr_t address, struct image *image);

/* Whether `address` lies within `module`, which must stay loaded. */
bool link_maps_covers(const struct link_map *module, uintptr_t address);

#endif
