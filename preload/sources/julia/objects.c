#include "sources/julia/objects.h"

/* The latest pages that the thread found readable, while it holds them. Fields of one object, and
 * the objects of one type, mostly lie on a few. */
static _Thread_local struct {
    uintptr_t pages[7];
    uint32_t count;
    bool is_on;
} held __attribute__((tls_model("initial-exec")));

void objects_hold_pages(void) { held = (__typeof__(held)){.is_on = true}; }
void objects_release_pages(void) { held.is_on = false; }

bool object_is_readable(uintptr_t address) {
    uintptr_t last_byte = address | (PAGE_BYTES - 1);
    for (size_t i = 0; held.is_on && i < COUNT_OF(held.pages); i++)
        if (held.pages[i] == last_byte)
            return true;
    if (!sys_readable(address))
        return false;
    held.pages[held.count++ % COUNT_OF(held.pages)] = last_byte;
    return true;
}
