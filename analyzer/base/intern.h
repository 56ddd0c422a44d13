/* Interned texts last until the process ends, and equal ones are the same pointer. */
#ifndef ANALYZER_BASE_INTERN_H
#define ANALYZER_BASE_INTERN_H

#include <glib.h>

/* NULL stays NULL. */
const char *intern(const char *text);

G_GNUC_PRINTF(1, 2) const char *intern_printf(const char *format, ...);
G_GNUC_PRINTF(1, 0) const char *intern_vprintf(const char *format, va_list arguments);

/* The item's index in `items`, where it is added if `numbers` does not know it yet. */
guint intern_index(GHashTable *numbers, GPtrArray *items, const void *item);

#endif
