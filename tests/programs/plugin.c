/* A plug-in. NAME names its inner function, and FRAME sizes that function's frame. */
#include <dlfcn.h>

#include "case.h"

#ifndef NAME
#define NAME in_plugin
#define FRAME 8
#endif

CASE void NAME(int count) {
    char frame[FRAME];
    keep(frame);
    CHURN(count, 16);
}

void plugin_work(int count) {
    NAME(count);
    keep(NULL);
}

/* The host defines this too. */
int plugin_identity(void) { return 2; }

int plugin_binding(void) { return plugin_identity(); }

void *plugin_next(void) { return keep(dlsym(RTLD_NEXT, "plugin_work")); }

size_t plugin_block_size(void) {
    size_t *block = keep(malloc(100)), size = block[-1];
    free(block);
    return size;
}
