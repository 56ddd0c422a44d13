/* Builds the terms of one RECORD_TYPED; see alloctrace/typed_format.h. Equal terms are stored once.
 * There is one builder, which the catalog's lock guards. */
#ifndef PRELOAD_JULIA_TERMS_H
#define PRELOAD_JULIA_TERMS_H

#include <alloctrace/typed_format.h>

#include "store/catalog.h"

/* A term's number in its record; 0 for none. */
typedef uint32_t term_id;

/* Forgets all terms. False if there is no memory, and then no other function may be called. */
bool terms_begin(void);

/* The terms as a field of a record. Its `bytes` are NULL if memory ran out on the way. */
struct field terms_field(void);

/* A term is made by taking a mark, pushing its parts, and closing it. Other terms may be made in
 * between. `text` may be NULL. */
size_t terms_mark(void);
void terms_push(term_id part);
term_id terms_close(size_t mark, enum term_kind kind, uint64_t number, const char *text);

term_id terms_add(enum term_kind kind, uint64_t number, const char *text, const term_id *parts,
                  size_t count);

#define TERM(kind, number, text, ...)                                                              \
    terms_add(kind, number, text, (term_id[]){__VA_ARGS__},                                        \
              sizeof((term_id[]){__VA_ARGS__}) / sizeof(term_id))

#define LEAF_TERM(kind, number, text) terms_add(kind, number, text, NULL, 0)

/* The term that stands for one of Julia's objects, so that the object is walked only once. */
term_id terms_recall(uintptr_t object);
term_id terms_remember(uintptr_t object, term_id term);

#endif
