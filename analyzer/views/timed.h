/* The part of a report that accounts for each of Julia's timing macros. */
#ifndef ANALYZER_VIEWS_TIMED_H
#define ANALYZER_VIEWS_TIMED_H

#include "views/json.h"

/* True if the text report begins with the macros: some ran, and the query asks for nothing else. */
bool timed_leads(const struct profile *profile, const struct query *query);

/* Prints what each macro counted, and those allocations by line and type. Returns the macro in
 * which the program itself allocated most; NULL if it allocated in none. */
const struct timed_macro *timed_print(const struct profile *profile, const struct query *query);

/* Writes the array "timed" into the open object. */
void timed_put(struct json *json, const struct profile *profile, const struct query *query);

#endif
