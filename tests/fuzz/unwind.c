/* Any bytes as unwind tables. Those have no stated end, so they lie against unmapped memory. */
#include <sys/mman.h>

#include "elf/cfi.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum { ROOM = 4 * PAGE_BYTES };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    /* As far as a distance in a table can reach. */
    const size_t reach = (size_t)5 << 30;
    static uint8_t *room;
    if (!room) {
        room =
            (uint8_t *)mmap(NULL, 2 * reach, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + reach;
        mprotect(room, ROOM, PROT_READ | PROT_WRITE);
    }
    if (size > ROOM || size < 32)
        return 0;
    size &= -(size_t)4;
    const uint8_t *table = memcpy(room + ROOM - size, bytes, size);
    struct fde fde;
    struct fde_index index;
    for (const uint8_t *entry = table; entry; entry = eh_frame_next(entry))
        for (uintptr_t part = 1; part <= 4 && fde_parse(entry, &fde); part *= 2)
            cfi_rule_at(&fde, fde.start + fde.size / part - 1);
    if (fde_index_init(&index, table) && fde_index_find(&index, (uintptr_t)table + size, &fde))
        cfi_rule_at(&fde, fde.start);
    return 0;
}
