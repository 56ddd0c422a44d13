/* The entries of a perf map and of a jitdump. */
#ifndef PRELOAD_SYMBOL_FORMATS_H
#define PRELOAD_SYMBOL_FORMATS_H

#include <stddef.h>
#include <stdint.h>

typedef void symbol_taker(uintptr_t start, size_t size, const uint8_t *name, size_t name_size,
                          const void *lines, size_t lines_size);

/* Parses bytes that begin at `offset` in the file, and calls `take` for each whole entry. Returns
 * how many bytes it has used. */
typedef size_t symbol_parser(const uint8_t *bytes, size_t size, uint64_t offset,
                             symbol_taker *take);
symbol_parser parse_perf_map, parse_jitdump;

#endif
