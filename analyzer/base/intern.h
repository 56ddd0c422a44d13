/* Interns texts. An interned text lasts until the process ends, and equal texts are the same
 * pointer, so they can be compared with ==. */
#ifndef ANALYZER_BASE_INTERN_H
#define ANALYZER_BASE_INTERN_H

#include <glib.h>

/* NULL stays NULL. */
const char *intern(const char *text);

G_GNUC_PRINTF(1, 2) const char *intern_printf(const char *format, ...);
G_GNUC_PRINTF(1, 0) const char *intern_vprintf(const char *format, va_list arguments);

/* Returns the item's index in `items`, and appends the item if it is new. `numbers` is the table
 * that remembers the indices. */
guint intern_index(GHashTable *numbers, GPtrArray *items, const void *item);

#endif
