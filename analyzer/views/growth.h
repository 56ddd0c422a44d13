/* Shows the lines whose live bytes rise through the run, as a part of a report. */
#ifndef ANALYZER_VIEWS_GROWTH_H
#define ANALYZER_VIEWS_GROWTH_H

#include "views/json.h"

/* Prints the greatest few. Returns how many lines that took. */
size_t growth_print(const struct profile *profile);

/* Adds "growth" to the open object. */
void growth_put(struct json *json, const struct profile *profile);

#endif
