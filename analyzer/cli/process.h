/* Finds the running process of a trace, and looks at its threads, through /proc. */
#ifndef ANALYZER_CLI_PROCESS_H
#define ANALYZER_CLI_PROCESS_H

#include <alloctrace/format.h>
#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* The pid that the trace's process has here, which differs from the header's if the process is in a
 * container; 0 if there is no such process. */
pid_t process_find(const struct trace_header *header);

/* The text of one of a thread's files, which the caller frees; "" if it cannot be read. */
char *process_read_file(pid_t pid, pid_t tid, const char *name);

/* Whether the process has a handler for the signal. */
bool process_catches(pid_t pid, int signal);

bool process_is_stopped(pid_t pid);

/* The ids of its threads, as pid_t. The caller frees the array. */
GArray *process_threads(pid_t pid);

/* One of the threads that can take the signal now, or 0. Each turn gives the next one. */
pid_t process_choose_thread(pid_t pid, int signal, unsigned turn);

#endif
