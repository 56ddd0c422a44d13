/* Helpers that scan IR text, which ends in a NUL. No helper goes beyond the end of a line. */
#ifndef ANALYZER_IR_SCAN_H
#define ANALYZER_IR_SCAN_H

#include <string.h>

#include "ir/ir.h"

#define STARTS(text, literal) (strncmp(text, literal, sizeof(literal) - 1) == 0)

static inline const char *scan_spaces(const char *at) {
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

static inline const char *scan_line_end(const char *at) { return strchrnul(at, '\n'); }

static inline struct slice scan_line(const char *at) {
    return (struct slice){at, (size_t)(scan_line_end(at) - at)};
}

/* The rest of the slice, from `at` on. */
static inline struct slice slice_from(struct slice slice, const char *at) {
    return (struct slice){at, slice.length - (size_t)(at - slice.at)};
}

/* True for Julia's "; @ file:line". The comments of inlined functions do not match, as they have
 * box-drawing characters before the @. */
static inline bool scan_is_place_comment(const char *at) {
    return *at == ';' && *scan_spaces(at + 1) == '@';
}

/* What follows `literal` in the slice; or NULL. */
static inline const char *scan_after(struct slice slice, const char *literal) {
    size_t length = strlen(literal);
    const char *found = slice.at ? memmem(slice.at, slice.length, literal, length) : NULL;
    return found ? found + length : NULL;
}

/* The end of the name, plain or quoted, that starts at `at`. */
static inline const char *scan_name(const char *at) {
    if (*at == '"') {
        at += 1 + strcspn(at + 1, "\"\n");
        return at + (*at == '"');
    }
    while (g_ascii_isalnum(*at) || *at == '_' || *at == '.' || *at == '$' || *at == '-')
        at++;
    return at;
}

/* Returns a call's argument, or a function's parameter, by its number from 1. The slice is empty if
 * there are fewer. */
struct slice scan_argument(struct slice call, unsigned number);

/* Returns the name that starts at `at`, interned, without its quotes and escapes. */
const char *scan_interned_name(const char *at);

/* Reads a decimal number, which saturates. Returns 0 if `at` is NULL or not at a digit. */
uint64_t scan_number(const char *at);

/* The number of the node at `at`, as in "12" after a '!'; or NO_METADATA. */
int32_t scan_metadata(const char *at);

#endif
