/* Objects that were opened, and whose sites were looked up, while the program still ran. A
 * symbolizer takes them in place of opening its own, and finds the same frames in them. */
#ifndef ANALYZER_SYMBOLS_PREPARED_H
#define ANALYZER_SYMBOLS_PREPARED_H

#include "trace/catalog.h"

struct prepared;
struct object;

/* The folders must outlive it. */
struct prepared *prepared_new(char *const *debug_dirs);
void prepared_free(struct prepared *prepared);

/* Looks one site up. Files that have changed since prepared_new are left alone: the program may be
 * rewriting them, and a mapped file that shrinks would end this process. */
void prepared_add(struct prepared *prepared, const struct catalog *catalog, uint32_t site);

/* Returns the code's object, which the caller then owns. NULL if there is none, or if its file has
 * changed. */
struct object *prepared_take(struct prepared *prepared, const struct code *code);

#endif
