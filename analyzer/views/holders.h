/* The view of `holders`: for each leading line, the chains that keep its live blocks. */
#ifndef ANALYZER_VIEWS_HOLDERS_H
#define ANALYZER_VIEWS_HOLDERS_H

#include "holders/held_rows.h"

void view_holders(const struct holders *holders, const struct profile *profile,
                  const struct query *query);

/* One line of a row's description, for the terminal and for the page. */
struct holder_line {
    const char *label; /* such as "held by"; a literal */
    char *place;       /* where the holding blocks were made, or the root's name; may be "" */
    char *text;
    bool is_root;
};

/* Returns an array of struct holder_line, which owns their texts. It describes the row's
 * `most_holders` greatest holders. */
GArray *holders_lines(const struct profile *profile, const struct held_row *row,
                      size_t most_holders);

/* The row's bytes and blocks, and what they retain. The caller frees it. */
char *holders_heading(const struct held_row *row);

/* What the reader must know of any chain. */
extern const char holders_caution[];

#endif
