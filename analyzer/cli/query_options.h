/* The options that make up a query. Each is one row of the table in query_options.c. */
#ifndef ANALYZER_CLI_QUERY_OPTIONS_H
#define ANALYZER_CLI_QUERY_OPTIONS_H

#include "cli/command.h"

/* Returns room for the options' values as they are typed. The caller unrefs the array. */
GArray *query_options_new(void);
/* Has the context store the options in `given`. With `only_places`, it gets just the options that
 * say where files are. */
void query_options_add(GOptionContext *context, GArray *given, bool only_places);
/* Checks the values in `given`, and stores them in the invocation. */
bool query_options_parse(const GArray *given, struct invocation *invocation, GError **error);
/* Frees what query_options_parse and query_take_region stored. */
void query_options_release(struct invocation *invocation);

#endif
