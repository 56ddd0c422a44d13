/* Any bytes as a bundle's records, around the trace that FUZZ_MEMBER names. Run it with
 * -close_fd_mask=1. */
#include <zstd.h>

#include "trace/bundle.h"
#include "views.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static char *member;
    static size_t member_size;
    if (!member && !g_file_get_contents(g_getenv("FUZZ_MEMBER"), &member, &member_size, NULL))
        abort();
    mend_checksums((uint8_t *)member, member_size);
    size_t room = ZSTD_compressBound(size);
    g_autofree uint8_t *stored = g_malloc(room);
    uint32_t stored_size = (uint32_t)ZSTD_compress(stored, room, bytes, size, 1);
    const uint32_t header[] = {1, trace_checksum(stored, stored_size), stored_size, (uint32_t)size};
    g_autoptr(GByteArray) file = g_byte_array_new();
    g_byte_array_append(file, (const uint8_t *)"ALLOCPAK", 8);
    g_byte_array_append(file, (const uint8_t *)header, sizeof header);
    g_byte_array_append(file, stored, stored_size);
    g_byte_array_append(file, (const uint8_t *)member, (guint)member_size);
    view_file(file->data, file->len, size);
    return 0;
}
