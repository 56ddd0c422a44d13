/* Any bytes as a perf map and as a jitdump, which the preload reads. */
#include <stdlib.h>
#include <string.h>

#include "sources/jit/symbol_formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void read_whole(const void *bytes, size_t size) {
    const volatile uint8_t *each = bytes;
    for (size_t i = 0; i < size; i++)
        (void)each[i];
}

static void take(uintptr_t start, size_t size, const uint8_t *name, size_t name_size,
                 const void *lines, size_t lines_size) {
    read_whole(name, name_size);
    read_whole(lines, lines_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (parse_perf_map(bytes, size, 0, take) > size || parse_jitdump(bytes, size, 0, take) > size ||
        parse_jitdump(bytes, size, 1, take) > size)
        abort();
    return 0;
}
