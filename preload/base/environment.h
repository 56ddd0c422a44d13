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

/* Looks a variable up in a list of strings "NAME=value", which ends with an empty one. */
const char *environment_find_in(const char *list, const char *name);

/* From now on, the ALLOCTRACE_ variables are read from such a list, which must never be freed. */
void environment_use_settings(const char *list);

enum flag_value { FLAG_OFF, FLAG_ON, FLAG_UNCLEAR };

/* FLAG_OFF if the variable is unset, empty, 0, false, no or off, in either case of letters. */
enum flag_value environment_flag(const char *name);
enum flag_value environment_flag_of(const char *value);

/* Sets a variable. `entry` is "NAME=value", and must never be freed. This is not safe while another
 * thread calls setenv, so it does nothing if tracing began late. */
void environment_put(char *entry);

#endif
