/* The files that JITs write for perf: /tmp/perf-PID.map, and jit-PID.dump.
 *
 * Nothing tells of a new entry, and one may name an address that another function had. So once a
 * process has such a file, each allocation first looks whether it has grown. */
#ifndef PRELOAD_SYMBOL_FILES_H
#define PRELOAD_SYMBOL_FILES_H

#include <stdbool.h>

/* Looks for a perf map, and reads what is new in either file. */
void symbol_files_look(void);

/* A JIT announces its jitdump by mapping it as executable. */
void symbol_files_see_mapping(int fd);

/* Copies new entries into the trace. Returns whether there were any. */
bool symbol_files_poll(void);

/* At exit, for the JITs that write late. */
void symbol_files_finish(void);

void symbol_files_reset(void);

#endif
