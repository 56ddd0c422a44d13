/* Reports errors, as GErrors of one domain. A message names the thing, the cause and the remedy. */
#ifndef ANALYZER_BASE_FAIL_H
#define ANALYZER_BASE_FAIL_H

#include <glib.h>
#include <stdbool.h>

#define ALLOCTRACE_ERROR g_quark_from_static_string("alloctrace")

/* Sets the error, and evaluates to false. */
#define FAIL(error, ...) (g_set_error(error, ALLOCTRACE_ERROR, 0, __VA_ARGS__), false)

#endif
