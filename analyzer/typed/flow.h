/* Works out the control flow of typed code. */
#ifndef ANALYZER_TYPED_FLOW_H
#define ANALYZER_TYPED_FLOW_H

#include "typed/typed.h"

/* Sets each statement's `leads_to_throw`, from the kinds, the types and the jumps. */
void flow_find_throws(struct typed_statement *statements, size_t count);

#endif
