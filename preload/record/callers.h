/* While allocations are paused or sampled, few stacks are walked, and so no walk would come upon a
 * module that has just been loaded. Instead each hook's caller is looked at, once for each page. */
#ifndef PRELOAD_CALLERS_H
#define PRELOAD_CALLERS_H

#include "base/sys.h"

enum { CALLER_PAGES = 1024 };
extern uintptr_t caller_pages[CALLER_PAGES];

INLINE bool caller_is_known(uintptr_t pc) {
    return likely(LOAD(caller_pages[(pc >> PAGE_BITS) % CALLER_PAGES]) == pc >> PAGE_BITS);
}

void caller_meet_slowly(uintptr_t pc);

INLINE void caller_meet(uintptr_t pc) {
    if (!caller_is_known(pc))
        caller_meet_slowly(pc);
}

/* After a module is unloaded, since another may take its pages. */
void callers_forget(void);

#endif
