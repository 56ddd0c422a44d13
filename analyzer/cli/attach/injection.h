/* Makes one thread of the target load the tracer and call its entry point. */
#ifndef ANALYZER_CLI_ATTACH_INJECTION_H
#define ANALYZER_CLI_ATTACH_INJECTION_H

#include <alloctrace/attach.h>

#include "cli/attach/target.h"

struct injection {
    const char *library;  /* its path, as the target sees it */
    uint64_t entry_point; /* of a tracer that is at work there already; or 0 */
    double patience;      /* the seconds to look for a safe point */
    bool trusts_seccomp;
    struct attach_request request; /* filled in by the caller, and answered by the tracer */
    int64_t stopped_us;
};

/* True if the tracer has answered the request, also if it refused. */
bool injection_run(struct injection *injection, struct target *target, GError **error);

#endif
