/* Follows a value of unknown type backward through Julia's typed code, to where its type was lost.
 * That place is the origin. The walk enters the functions that returned the value, and the callers
 * on the stack that passed it. */
#ifndef ANALYZER_CAUSES_JULIA_ORIGIN_H
#define ANALYZER_CAUSES_JULIA_ORIGIN_H

#include "causes/julia/activations.h"

enum origin_kind {
    ORIGIN_NONE,
    ORIGIN_GLOBAL,
    ORIGIN_FIELD,      /* `owner` is the struct */
    ORIGIN_CONTAINER,  /* `owner` is the container */
    ORIGIN_CAPTURE,    /* a variable in a Core.Box */
    ORIGIN_ARGUMENT,   /* of `function`, which was not specialized on it */
    ORIGIN_RETURN,     /* `name` is the function, and `function` its typed code or NULL */
    ORIGIN_VARIABLE,   /* it takes values of several types */
    ORIGIN_SPLAT,      /* `owner` is what is splatted */
    ORIGIN_KEYWORDS,   /* they are splatted from `owner` */
    ORIGIN_VALUE,      /* `name` is a function that makes a type from a value */
    ORIGIN_TUPLE_INDEX /* `owner` has fields of several types, and one is chosen at run time */
};

struct origin {
    enum origin_kind kind;
    const char *name; /* NULL where the typed code has none, as for a local variable */
    const struct typed_type *owner, *type; /* `type` is all that is known of the value */
    const struct typed_function *function;
    /* A line of the user's or a package's where the origin is used or made. The file is NULL if
     * the origin lies wholly in Julia's own libraries. */
    const char *file;
    uint32_t line;
    const char *returner;  /* the function whose result is boxed, if that is what the origin does */
    uint32_t field_number; /* from 1, for a field whose name is not known */
    bool is_likely;        /* another statement at the same place has another origin */
    bool is_stored;        /* the value goes into the origin, and does not come out of it */
};

/* Returns the origin of the inexact values that a statement of the activation takes. */
struct origin origin_of_inputs(const struct evidence *evidence, struct activation activation,
                               const struct typed_statement *statement);

/* Returns the origin that makes a statement box its operand number `index`: the field, container,
 * global, variable or argument of unknown type that the statement puts the value in. */
struct origin origin_of_store(const struct evidence *evidence, struct activation activation,
                              const struct typed_statement *statement, size_t index);

/* Returns the function's argument `rest...`, if that is not specialized. `function` may be NULL. */
struct origin origin_of_rest(const struct typed_function *function);

/* Returns the captured variable that a statement's new Core.Box is for. */
struct origin origin_of_box(const struct typed_statement *box);

/* True for a Union of bits types, whose values Julia keeps without a box. */
bool type_is_split(const struct typed_type *type);

/* True for one of Julia's own containers whose elements it must box. */
bool type_holds_inexact(const struct typed_type *type);

/* Returns the name of a variable, a global or a chain of fields; or NULL. */
const char *operand_name(const struct typed_function *function,
                         const struct typed_operand *operand);

#endif
