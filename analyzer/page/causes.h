/* Writes the causes as the page's script takes them. */
#ifndef ANALYZER_PAGE_CAUSES_H
#define ANALYZER_PAGE_CAUSES_H

#include "views/json.h"

/* Adds two members to the open object. "causes" has an entry for each cause on each line, and
 * "reasons" has each bucket's index into that, or null for CPU samples. */
void page_put_causes(struct json *json, const struct profile *profile);

#endif
