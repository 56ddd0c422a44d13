/* Prints rows as a table of their figures, where they are, and what they allocate. */
#ifndef ANALYZER_VIEWS_TABLE_H
#define ANALYZER_VIEWS_TABLE_H

#include "profile/rows.h"
#include "views/columns.h"

/* The fields after `columns` start as 0, and table_fit sets them. */
struct table {
    const struct profile *profile;
    unsigned keys;
    struct columns columns;
    size_t where_width, what_width;
    /* Each row's row_what, keyed by the row's `members`. It is kept from measuring to printing,
     * since making it visits all of the row's buckets. */
    GHashTable *whats;
};

/* Sets the widths so that these rows fit the terminal. Only these rows may then be printed. */
void table_fit(struct table *table, const struct row *rows, size_t count);
void table_deinit(struct table *table);

void table_print_titles(const struct table *table);
void table_print_row(const struct table *table, const struct row *row);

/* Prints one line with the sum of the rows that are not shown. */
void table_print_rest(const struct table *table, const struct row *rows, size_t count);

#endif
