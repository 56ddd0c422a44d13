/* The environment, without malloc, and before libc has set `environ` too. */
#ifndef PRELOAD_ENVIRONMENT_H
#define PRELOAD_ENVIRONMENT_H

#include <stdbool.h>
#include <stdint.h>

/* The argv that the kernel passed. */
char **environment_arguments(void);

/* NULL if the variable is unset or empty. */
const char *environment_get(const char *name);

/* False if the variable is unset, empty, 0, false, no or off, in either case of letters. */
bool environment_flag(const char *name);

/* Prints a message for each of the tracer's flags whose value is neither on nor off. */
void environment_check_flags(void);

/* 0 if it is unset; and, with a message, if it is no size of at least `least` bytes. */
uint64_t environment_size(const char *name, uint64_t least);

/* `entry` is "NAME=value" and must stay. Not beside another thread's setenv. */
void environment_put(char *entry);

#endif
