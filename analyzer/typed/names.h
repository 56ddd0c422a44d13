/* Spells Julia's names, symbols and numbers as Julia prints them. Results are interned. */
#ifndef ANALYZER_TYPED_NAMES_H
#define ANALYZER_TYPED_NAMES_H

#include <stdbool.h>
#include <stdint.h>

/* True for a name that Julia prints between two operands, such as "+" or "isa". */
bool julia_is_infix(const char *name);

/* True for a name that Julia prints before one operand, such as "!". */
bool julia_is_prefix(const char *name);

/* `f`, `+` or `var"#f#1"`. */
const char *julia_spell_name(const char *name);

/* `:f`, `:(==)` or `Symbol("a b")`. */
const char *julia_spell_symbol(const char *name);

/* `Base.f`, `Base.:+` or `Main.:(var"#f#1")`. */
const char *julia_spell_global(const char *module, const char *name);

/* `type` is "Bool", "Char", or the name of an integer or a float. */
const char *julia_spell_number(const char *type, uint64_t bits);

#endif
