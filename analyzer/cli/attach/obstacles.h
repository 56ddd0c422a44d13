/* Finds what would keep a process from being attached to, without touching it. Each check fails
 * with the cause and the remedy. */
#ifndef ANALYZER_CLI_ATTACH_OBSTACLES_H
#define ANALYZER_CLI_ATTACH_OBSTACLES_H

#include "cli/attach/target.h"

/* That the process exists, and is not stopped. */
bool obstacles_check_life(pid_t pid, GError **error);

/* That too, and that it has no other tracer and no protection that the errand would break. */
bool obstacles_check_process(pid_t pid, GError **error);

/* Says why ptrace, or opening the process's memory, failed with that error number. */
void obstacles_explain_denial(pid_t pid, pid_t tid, int cause, GError **error);

/* That it is a dynamic program for glibc, without a sanitizer. */
bool obstacles_check_program(const struct target *target, GError **error);

/* That the process sees the library and the folder under these absolute paths, and may use them. */
bool obstacles_check_library(pid_t pid, const char *library, GError **error);
bool obstacles_check_folder(pid_t pid, const char *folder, GError **error);

/* What limits ptrace for this user, as sentences with a remedy; or NULL. */
const char *obstacles_of_system(void);

/* Tries ptrace on a child that is made for that. */
bool obstacles_can_seize_child(void);

#endif
