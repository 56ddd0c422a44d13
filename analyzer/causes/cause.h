/* A cause says why allocations happened, and what to change. Causes are interned, as are their
 * texts, so equal causes are the same pointer. */
#ifndef ANALYZER_CAUSES_CAUSE_H
#define ANALYZER_CAUSES_CAUSE_H

#include <stdbool.h>
#include <stdint.h>

struct cause {
    const char *name;    /* the kind of cause, as a short phrase: "a slice's copy" */
    const char *subject; /* the variable, field, global or argument to change; or NULL */
    const char *reason;  /* a sentence about this case, with no final stop; or NULL */
    const char *remedy;  /* with code in backticks; NULL if there is nothing to change */
    bool is_likely;      /* the evidence points to it, but does not prove it */
    /* Tells apart cases that have the same name and subject, but need a row each; or NULL. */
    const char *variant;
};

/* Returns the interned copy. Its texts need not be interned, nor outlive the call. */
const struct cause *cause_intern(struct cause cause);

#define cause_new(...) cause_intern((struct cause){__VA_ARGS__})

/* Returns the interned words for one edit: "replace `OLD` with `NEW` (file:line)". Editors and
 * tests parse that form. `old` must stand on that line. */
const char *cause_edit(const char *old, const char *new, const char *file, uint32_t line);

#endif
