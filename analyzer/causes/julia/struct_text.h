/* Reads the definition of a Julia struct from its source, and words edits to it. */
#ifndef ANALYZER_CAUSES_JULIA_STRUCT_TEXT_H
#define ANALYZER_CAUSES_JULIA_STRUCT_TEXT_H

#include "causes/julia/definitions.h"

enum { MOST_FIELDS = 64 };

struct field_text {
    const char *name, *type; /* the type is "" if none is declared */
    const char *text;        /* both, as they stand on the line */
    uint32_t line;
};

struct struct_text {
    struct source_match head; /* "struct NAME", and its parameters as group 1 */
    struct field_text fields[MOST_FIELDS];
    size_t field_count;
    bool has_constructor; /* which an edit of the parameters would break */
};

/* Looks in `file` and in the files on the stack. With no definition there, head.file is NULL. */
struct struct_text struct_text_read(const struct evidence *evidence, const char *file,
                                    const char *name);

/* Words the edits that give a parameter to the field, and to the others whose type is plainly
 * abstract or the same. Returns NULL if the struct's text does not allow that. */
const char *struct_text_parametrize(const struct struct_text *text, const struct field_text *field);

#endif
