#include "record/callers.h"

#include "elf/image.h"
#include "store/upcalls.h"

uintptr_t caller_pages[CALLER_PAGES];

SLOW void caller_meet_slowly(uintptr_t pc) {
    struct image image;
    if (image_find(pc, &image))
        upcalls.module_seen(image.module);
    STORE(caller_pages[(pc >> PAGE_BITS) % CALLER_PAGES], pc >> PAGE_BITS);
}

void callers_forget(void) { memset(caller_pages, 0, sizeof caller_pages); }
