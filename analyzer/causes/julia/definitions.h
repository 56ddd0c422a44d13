/* Finds definitions in Julia source by their text, so that a remedy can say which line to edit. */
#ifndef ANALYZER_CAUSES_JULIA_DEFINITIONS_H
#define ANALYZER_CAUSES_JULIA_DEFINITIONS_H

#include "causes/evidence.h"

enum { MATCH_GROUPS = 4 };

/* Texts are interned. A group that did not take part is "". */
struct source_match {
    const char *file; /* NULL if nothing matched */
    uint32_t line;
    const char *groups[MATCH_GROUPS]; /* the whole match, and then each group */
    size_t count;                     /* how many lines match, in all the files */
};

/* Returns a line of a file as it ran, or NULL. */
const char *definition_line(const struct evidence *evidence, const char *file, uint32_t line);

/* Matches one line. In `pattern`, a regular expression, NAME stands for the whole word `name`. */
struct source_match definition_on_line(const struct evidence *evidence, const char *file,
                                       uint32_t line, const char *pattern, const char *name);

/* Returns the first match in `file`, or else in the user's files on the stack. */
struct source_match definition_find(const struct evidence *evidence, const char *file,
                                    const char *pattern, const char *name);

/* Returns the last match from line `last` back to line `first`. */
struct source_match definition_above(const struct evidence *evidence, const char *file,
                                     uint32_t first, uint32_t last, const char *pattern,
                                     const char *name);

/* Words the edit that replaces the whole match. */
const char *definition_edit(struct source_match match, const char *replacement);

/* Returns a type's name without its module and its parameters. */
const char *type_head(const char *type);

#endif
