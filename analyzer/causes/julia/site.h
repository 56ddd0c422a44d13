/* A site is the user's line together with the operation of Julia's own libraries that allocated for
 * it. The families of Julia's causes use it to find the guilty expression and to word an edit. */
#ifndef ANALYZER_CAUSES_JULIA_SITE_H
#define ANALYZER_CAUSES_JULIA_SITE_H

#include "causes/evidence.h"
#include "causes/julia/syntax.h"

struct julia_site {
    const struct evidence *evidence;
    const struct frame *frame; /* the charged frame */
    /* The operation's frame and those inside it. There may be none. */
    const struct frame *const *frames;
    size_t count;
    const char *operation; /* the name of frames[0], or NULL */
    /* The line of `frame`. It is empty if it is not at hand, or did not call the operation. */
    const struct syntax *line;
};

/* Each family returns NULL unless the site's operation is one of its own. */
typedef const struct cause *julia_explainer(const struct julia_site *site);
julia_explainer julia_array_cause, julia_arithmetic_cause, julia_growth_cause, julia_string_cause;

/* True for indexing with a range or a colon. */
bool julia_is_slice(const struct syntax *node);

/* For a broadcast over one array, such as `x .> 0`, returns the function of one element,
 * `e -> e > 0`, and sets `*array`. Returns NULL for anything else. */
const char *julia_element_function(const struct syntax *formula, const char **array);

/* ---- The stack. Names are separated by spaces. ---- */

bool site_is(const struct julia_site *site, const char *operations);
bool site_passes(const struct julia_site *site, const char *functions);

/* True if the allocation is an array or an array's buffer. */
bool site_makes_array(const struct julia_site *site);

/* True if the operation made an array for itself: each frame inside it is one of its `helpers`, or
 * only obtains storage. What its other callees allocate, such as the function that `map` applies,
 * has another cause. */
bool site_makes_own_array(const struct julia_site *site, const char *helpers);

/* ---- The line ---- */

typedef bool syntax_test(const struct syntax *node);

/* These return the one whole node of the line that fits; or NULL if none or several do. Nodes that
 * are spelled alike count as one. */
const struct syntax *site_find(const struct julia_site *site, syntax_test *fits);
const struct syntax *site_find_call(const struct julia_site *site, const char *names);

/* Returns the node's text in backticks, or `otherwise` for NULL. */
const char *quote_or(const struct syntax *node, const char *otherwise);

/* Returns the assignment of the node's value, if that assignment is a statement of its own. */
const struct syntax *assignment_of(const struct syntax *value);

/* Returns the variable that the value is assigned to, or else the value's own text. */
const char *subject_of(const struct syntax *value);

/* Returns the call, such as `sum(node)`, that only folds the node's elements into one value. */
const struct syntax *reduction_of(const struct syntax *node);

/* True if the node's elements are only visited once: by a reduction, a `for` or `in`. */
bool is_only_iterated(const struct syntax *node);

/* Words the edit that replaces a node of line `number`. Returns NULL if it cannot be quoted. */
const char *site_edit_at(const struct julia_site *site, uint32_t number, const struct syntax *node,
                         const char *replacement);

/* As site_edit_at, for the site's own line. */
const char *site_edit(const struct julia_site *site, const struct syntax *node,
                      const char *replacement);

/* These two join the parts of a remedy. They return NULL if an edit is NULL. */
const char *edit_if(const char *edit, const char *condition);
const char *edit_and(const char *first, const char *second);

/* ---- The lines around it, whose structure is read from their indentation ---- */

const struct syntax *site_line(const struct julia_site *site, uint32_t number);

/* Returns the number of the nearest line of code above line `number`, or 0. */
uint32_t site_line_above(const struct julia_site *site, uint32_t number);

struct julia_loop {
    uint32_t first, last;      /* the lines of its head and its `end`; 0 if there is no loop */
    const struct syntax *head; /* the `for` or `while` */
};

/* Returns the innermost serial loop around line `number`, within the same function. */
struct julia_loop site_loop(const struct julia_site *site, uint32_t number);

/* Returns what a `for` loop visits, if the site's line is its head or its `end`. Julia charges the
 * step to the next element to the `end`. */
const struct syntax *site_iterable(const struct julia_site *site);

/* True if the loop may assign to a variable that the node mentions, or change its contents. */
bool loop_changes(const struct julia_site *site, struct julia_loop loop, const struct syntax *node);

/* Words the edit that puts a statement before the loop. */
const char *loop_edit_before(const struct julia_site *site, struct julia_loop loop,
                             const char *statement);

#endif
