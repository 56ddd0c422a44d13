/* The entries of a perf map and of a jitdump. */
#ifndef PRELOAD_SYMBOL_FORMATS_H
#define PRELOAD_SYMBOL_FORMATS_H

#include <stddef.h>
#include <stdint.h>

typedef void symbol_taker(uintptr_t start, size_t size, const uint8_t *name, size_t name_size,
                          const void *lines, size_t lines_size);

/* The bytes are from `offset` in the file. Returns how many it has used: whole entries only. */
typedef size_t symbol_parser(const uint8_t *bytes, size_t size, uint64_t offset,
                             symbol_taker *take);
symbol_parser parse_perf_map, parse_jitdump;

#endif
