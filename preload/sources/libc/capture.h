/* Brings a hook into force in a running process, where the loader has bound every reference to the
 * real function already.
 *
 * The real function's entry is overwritten with a jump to the hook. That one change catches calls
 * from all modules, present and future, calls through stored pointers, and libc's calls of itself.
 * The function also keeps its address, so a program that compares pointers sees no difference. If
 * the code cannot be patched, the references are rebound instead. */
#ifndef PRELOAD_CAPTURE_H
#define PRELOAD_CAPTURE_H

#include <stdbool.h>

/* Sends the calls of `*real`, which is exported as `name`, to `hook`. `*real` becomes what the hook
 * must call. Does nothing if `*real` is NULL. Returns whether the entry leads to a hook. */
bool capture_function(const char *name, const void *hook, void **real);

/* The same, for the hook that the tracer exports under that name. */
bool capture_export(const char *name, void **real);

#define CAPTURE(table, name) capture_export(#name, (void **)&(table).name)

/* True if `address` lies in libc and tracing began late. A preload never gets libc's calls of its
 * own system call wrappers, so a hook that has captured one may want to pass those on. */
bool capture_is_from_libc(unsigned long address);

/* Adds a gap or a note for the functions whose entries could not be patched. */
void capture_report(void);

#endif
