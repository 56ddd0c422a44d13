/* Works out whether a thread's seccomp filters would punish a system call that the tracer makes. */
#ifndef ANALYZER_CLI_ATTACH_SECCOMP_H
#define ANALYZER_CLI_ATTACH_SECCOMP_H

#include "base/fail.h"
#include "cli/attach/tracee.h"

/* The thread must be stopped. Fails also if the filters cannot be read. */
bool seccomp_check(pid_t pid, const struct tracee *tracee, GError **error);

#endif
