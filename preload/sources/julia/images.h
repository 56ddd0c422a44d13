/* Records the typed code of functions that came precompiled, in Julia's system image or a package's
 * image, and that were on a stack. An image keeps most of that code in a compressed form. Julia
 * unpacks it onto its own heap, so this is done only at exit and after a measurement. */
#ifndef PRELOAD_JULIA_IMAGES_H
#define PRELOAD_JULIA_IMAGES_H

#include "elf/dynamic.h"

/* `codegen` is libjulia-codegen. Without the hooks, functions in images have no typed code. */
void images_follow(const struct link_map *codegen);

#endif
