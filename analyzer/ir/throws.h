/* Finds the instructions that run only on the way to a throw. */
#ifndef ANALYZER_IR_THROWS_H
#define ANALYZER_IR_THROWS_H

#include <glib.h>

/* Sets `leads_to_throw` in a function's instructions. */
void throws_mark(GArray *instructions);

#endif
