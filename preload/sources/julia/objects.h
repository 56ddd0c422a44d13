/* Reads Julia's objects in place. These reads cannot fault, whatever they are given. layout.c
 * checks the positions below against the running Julia before anything relies on them. */
#ifndef PRELOAD_JULIA_OBJECTS_H
#define PRELOAD_JULIA_OBJECTS_H

#include "base/sys.h"
#include "sources/julia/julia.h"

/* The positions of fields, in words. */
enum {
    TYPE_NAME = 0,
    TYPE_PARAMETERS = 2,
    TYPE_LAYOUT = 5,
    TYPE_HASH = 6,
    TYPENAME_SYMBOL = 0,
    TYPENAME_MODULE = 1,
    MODULE_SYMBOL = 0,
    MODULE_PARENT = 1,
    SYMBOL_TEXT = 3,
    UNIONALL_VARIABLE = 0,
    UNIONALL_BODY = 1,
    UNION_FIRST = 0,
    UNION_REST = 1,
    TYPEVAR_SYMBOL = 0,
    SVEC_LENGTH = 0,
    SVEC_ITEMS = 1,
    ARRAY_DATA = 0,
    EXPR_HEAD = 0,
    EXPR_ARGUMENTS = 1,
    LINE_NODE_LINE = 0,
    LINE_NODE_FILE = 1,
    QUOTE_NODE_VALUE = 0,
    METHOD_NAME = 0,
    METHOD_FILE = 2,
    METHOD_LINE = 3,
    INSTANCE_DEFINITION = 0,
};

/* A tag below this is an offset into julia.small_types. Any other is the address of a type. */
enum { SMALL_TAG_LIMIT = 64 << 4 };

/* The offset in bytes of a type's field, by Julia's own account; -1 if it has no such field. */
intptr_t julia_field_offset(uintptr_t type, const char *name);

/* Between these two calls, the thread asks the kernel only once whether a page can be read. It must
 * not call Julia meanwhile, so that no collection can unmap a page. */
void objects_hold_pages(void);
void objects_release_pages(void);

bool object_is_readable(uintptr_t address);

/* 0 if the word cannot be read. */
static inline uintptr_t object_field(uintptr_t object, intptr_t index) {
    uintptr_t address = object + (uintptr_t)index * WORD;
    return object && address % WORD == 0 && object_is_readable(address)
               ? *(const uintptr_t *)address
               : 0;
}

INLINE uintptr_t type_of_tag(uintptr_t tag) {
    return tag < SMALL_TAG_LIMIT ? (uintptr_t)julia.small_types[tag / WORD] : tag;
}

static inline uintptr_t object_type(uintptr_t object) {
    return type_of_tag(object_field(object, -1) & ~(uintptr_t)15);
}

/* "" if the object is no symbol. */
static inline const char *symbol_text(uintptr_t symbol) {
    bool is_symbol = object_type(symbol) == *julia.symbol_type && object_field(symbol, SYMBOL_TEXT);
    return is_symbol ? (const char *)(symbol + (uintptr_t)SYMBOL_TEXT * WORD) : "";
}

/* A type's name without its module and its parameters. */
static inline const char *type_bare_name(uintptr_t type) {
    return symbol_text(object_field(object_field(type, TYPE_NAME), TYPENAME_SYMBOL));
}

#endif
