/* Reads and changes the environment. It does not call malloc, and works even before libc has set
 * `environ`. */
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

/* Sets a variable. `entry` is "NAME=value", and must never be freed. This is not safe while another
 * thread calls setenv. */
void environment_put(char *entry);

#endif
