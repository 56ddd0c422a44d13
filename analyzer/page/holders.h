/* Writes the holders of live blocks for the page. */
#ifndef ANALYZER_PAGE_HOLDERS_H
#define ANALYZER_PAGE_HOLDERS_H

#include "holders/holders.h"
#include "views/json.h"

/* Writes "holders", unless no process has a snapshot. It has the greatest lines' descriptions, and
 * for each bucket the index of its line among those. */
void page_put_holders(struct json *json, const struct holders *holders,
                      const struct profile *profile);

#endif
