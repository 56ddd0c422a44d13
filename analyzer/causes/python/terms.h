/* Splits one line of Python into its operations. NumPy's stacks name an operation but not its
 * operands, and Numba's often give only the line, so the rest must come from the text. */
#ifndef ANALYZER_CAUSES_PYTHON_TERMS_H
#define ANALYZER_CAUSES_PYTHON_TERMS_H

#include <stdbool.h>
#include <stddef.h>

enum term_kind { TERM_ATOM, TERM_OPERATOR, TERM_CALL, TERM_SUBSCRIPT };

/* The texts are interned. */
struct term {
    enum term_kind kind;
    const char *text;
    const char *name;   /* an operator's sign, or the last name of what is called */
    const char *inside; /* the text between the brackets of a call or a subscript */
    /* An operator's operands, of which a unary one has only the right. In a call or a subscript,
     * `left` is the object before the dot or the bracket, and `right` the first argument. */
    const struct term *left, *right;
    const struct term *outer; /* NULL for the statement's whole value */
};

enum { MOST_TERMS = 96 };

struct statement {
    const char *text;   /* without its indentation; NULL if the line is not known */
    const char *target; /* what `=` or an operator such as `+=` assigns to, or NULL */
    bool is_update;     /* it assigns with an operator such as `+=` */
    bool is_whole;      /* it is an assignment or a `return`, with all of its brackets closed */
    struct term store;  /* stands for the target, as the outer term of its index */
    size_t count;
    struct term terms[MOST_TERMS]; /* each before its parts, so the first is the whole value */
};

/* `line` has no comment, and may be NULL. The terms point to one another, so the statement must not
 * be moved. */
void statement_read(struct statement *statement, const char *line);

/* Returns the term of that kind whose name matches the patterns, which are NULL for a subscript.
 * It returns NULL if there is none, or if several differ. */
const struct term *statement_only(const struct statement *statement, enum term_kind kind,
                                  const char *patterns);

/* Returns the array that a call works on: `x` in both `x.copy()` and `np.copy(x)`; or NULL. */
const struct term *term_operand(const struct term *call);

/* True for a call of a function of NumPy's, as opposed to a method. */
bool term_is_numpy_call(const struct term *term);

/* True if the term compares, or combines what does. */
bool term_is_condition(const struct term *term);

#endif
