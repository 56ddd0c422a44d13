/* How `alloctrace attach` starts tracing in a process that is running already. It makes one of the
 * process's threads load the library with dlopen, unless it is loaded, and call ATTACH_FUNCTION.
 *
 * That thread must be outside the allocator and the loader, and have ATTACH_STACK_BYTES of stack
 * to spare. The other threads must be running. The call keeps errno and the signal mask. */
#ifndef ALLOCTRACE_ATTACH_H
#define ALLOCTRACE_ATTACH_H

#include <stdint.h>

#define ATTACH_FUNCTION "alloctrace_attach"

enum { ATTACH_VERSION = 1, ATTACH_STACK_BYTES = 64 << 10 };

enum attach_result {
    ATTACH_STARTED = 1, /* `text` is the absolute path of a new trace */
    ATTACH_RESUMED,     /* the process had a trace, which goes on; `text` is its absolute path */
    ATTACH_REFUSED,     /* `text` gives the cause and the remedy, in whole sentences */
    ATTACH_BUSY,        /* as ATTACH_REFUSED, but another try at another moment may succeed */
};

/* It holds no pointers, so it can be copied into the process and back. The library keeps no
 * reference to it. */
struct attach_request {
    uint32_t version; /* ATTACH_VERSION */
    uint32_t result;  /* set by the call: an enum attach_result */
    /* The settings of <alloctrace/settings.h>, each as "ALLOCTRACE_NAME=value" and a zero byte. An
     * empty string ends the list. The process's own ALLOCTRACE_ variables are ignored. A relative
     * ALLOCTRACE_OUTPUT starts from the process's folder. */
    char settings[8192];
    char text[4096]; /* set by the call */
};

/* Returns `request->result`. */
int alloctrace_attach(struct attach_request *request);

#endif
