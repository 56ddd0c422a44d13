/* Reads the tracer's settings from the environment. <alloctrace/settings.h> declares them. */
#ifndef PRELOAD_SETTINGS_H
#define PRELOAD_SETTINGS_H

#include <alloctrace/settings.h>
#include <stdbool.h>

/* NULL if the variable is unset or empty. */
const char *setting_text(enum setting_id id);

/* A value that is neither on nor off counts as on. */
bool setting_is_on(enum setting_id id);

/* Returns 0 if the variable is unset. If its value is not an allowed size, prints a message and
 * returns 0. */
uint64_t setting_size(enum setting_id id);

/* Prints a message for each flag whose value is neither on nor off. */
void settings_check_flags(void);

#endif
