/* The environment, without malloc, and before libc has set `environ` too. */
#ifndef PRELOAD_ENVIRONMENT_H
#define PRELOAD_ENVIRONMENT_H

#include <stdbool.h>
#include <stdint.h>

/* The argv that the kernel passed. */
char **environment_arguments(void);

/* NULL if the variable is unset or empty. */
const char *environment_get(const char *name);

enum flag_value { FLAG_OFF, FLAG_ON, FLAG_UNCLEAR };

/* FLAG_OFF if the variable is unset, empty, 0, false, no or off, in either case of letters. */
enum flag_value environment_flag(const char *name);

/* `entry` is "NAME=value" and must stay. Not beside another thread's setenv. */
void environment_put(char *entry);

#endif
