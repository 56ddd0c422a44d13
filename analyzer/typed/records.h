/* Holds the traces' records of typed code, and decodes each when it is first needed. */
#ifndef ANALYZER_TYPED_RECORDS_H
#define ANALYZER_TYPED_RECORDS_H

#include "typed/typed.h"

struct typed_code *typed_code_new(void);
void typed_code_free(struct typed_code *code);

/* Adds one trace's RECORD_TYPEDs. Each is a GBytes of the record's fields. */
void typed_code_add(struct typed_code *code, const GPtrArray *records);

/* The number of records, and of those that were found to be damaged so far. */
size_t typed_code_count(const struct typed_code *code);
size_t typed_code_damaged(const struct typed_code *code);

/* Returns each specialization whose name is what the user typed as `wanted`, once. The caller frees
 * the array. */
GPtrArray *typed_functions_named(struct typed_code *code, const char *wanted);

/* True if both are the same specialization, though perhaps compiled twice or in two processes. */
bool typed_functions_are_alike(const struct typed_function *a, const struct typed_function *b);

#endif
