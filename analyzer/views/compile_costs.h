/* The parts of `compile-time` that say what to change: callers, signatures and frozen constants.
 * It is private to that view. */
#ifndef ANALYZER_VIEWS_COMPILE_COSTS_H
#define ANALYZER_VIEWS_COMPILE_COSTS_H

#include "analyses/compilation.h"
#include "views/json.h"

struct cost_printer {
    const struct profile *profile;
    const struct query *query;
    const struct compilation *compilation;
};

/* The cells that begin each row: time and share, or allocations and bytes, or both. */
void costs_print_titles(const struct cost_printer *printer, const char *rest);
void costs_print(const struct cost_printer *printer, const struct counts *counts);
/* The time, or without CPU samples the number of allocations. */
struct formatted costs_format(const struct cost_printer *printer, const struct counts *counts);

void costs_print_callers(const struct cost_printer *printer);
void costs_print_signatures(const struct cost_printer *printer, const GPtrArray *functions);
void costs_print_constants(const struct cost_printer *printer);

/* These add members to the open object. */
void costs_put(struct json *json, const char *name, const struct counts *counts);
void costs_put_with_callees(struct json *json, const char *name, const struct counts *own,
                            const struct counts *with_callees);
void costs_put_signatures(struct json *json, const struct function_cost *function);
void costs_put_callers(struct json *json, const struct compilation *compilation);
void costs_put_constants(struct json *json, const struct compilation *compilation);

#endif
