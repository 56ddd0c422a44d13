/* Spells a type out by reading Julia's objects in place, as "Core.Array{Core.Float64, 1}". Calling
 * Julia for that is not safe inside an allocation. Every word is probed before it is read. */
#include <stdarg.h>
#include <stdio.h>

#include "base/table.h"
#include "sources/julia/julia.h"
#include "store/catalog.h"
#include "store/file.h"

/* The offsets of fields in Julia's objects, in words. They are the same from 1.10 to 1.12. */
enum {
    TYPE_NAME = 0,
    TYPE_PARAMETERS = 2,
    TYPE_HASH = 6,
    TYPENAME_SYMBOL = 0,
    TYPENAME_MODULE = 1,
    MODULE_SYMBOL = 0,
    MODULE_PARENT = 1,
    SYMBOL_TEXT = 3,
    UNIONALL_VARIABLE = 0,
    UNIONALL_BODY = 1,
};

enum { SMALL_TAG_LIMIT = 64 << 4, DEEPEST = 12, LONGEST_NAME = 2048 };

static struct table types = {.hash_of = table_hash_of_key}; /* by address: hash and id */
static uint32_t string_id;

static struct {
    char text[LONGEST_NAME];
    size_t length;
} name;

static uintptr_t field(uintptr_t object, intptr_t index) {
    uintptr_t address = object + (uintptr_t)index * WORD;
    return object && address % WORD == 0 && sys_readable(address) ? *(const uintptr_t *)address : 0;
}

static uintptr_t type_of_tag(uintptr_t tag) {
    return tag < SMALL_TAG_LIMIT ? (uintptr_t)julia.small_types[tag / WORD] : tag;
}

static uintptr_t type_of(uintptr_t object) {
    return type_of_tag(field(object, -1) & ~(uintptr_t)15);
}

static const char *symbol_text(uintptr_t symbol) {
    return field(symbol, SYMBOL_TEXT) ? (const char *)(symbol + (uintptr_t)SYMBOL_TEXT * WORD) : "";
}

static const char *bare_name(uintptr_t type) {
    return symbol_text(field(field(type, TYPE_NAME), TYPENAME_SYMBOL));
}

/* Only DataType is its own type, so this holds for no stray pointer. */
static bool is_datatype(uintptr_t object) {
    uintptr_t type = type_of(object);
    return type && type_of(type) == type;
}

__attribute__((format(printf, 1, 2))) static void add(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(name.text + name.length, LONGEST_NAME - name.length, format, arguments);
    va_end(arguments);
    name.length += strlen(name.text + name.length);
}

static bool is_full(void) { return name.length == LONGEST_NAME - 1; }

static void add_module(uintptr_t module, int depth) {
    uintptr_t parent = field(module, MODULE_PARENT);
    const char *text = symbol_text(field(module, MODULE_SYMBOL));
    bool is_root = !parent || parent == module || strcmp(text, "Base") == 0;
    if (!is_root && depth < DEEPEST)
        add_module(parent, depth + 1);
    add("%s.", text);
}

static void add_value(uintptr_t value, int depth);

static void add_datatype(uintptr_t type, int depth, bool with_parameters) {
    const char *text = bare_name(type);
    add_module(field(field(type, TYPE_NAME), TYPENAME_MODULE), 0);
    add(strchr(text, '#') ? "var\"%s\"" : "%s", text);
    uintptr_t parameters = field(type, TYPE_PARAMETERS), count = field(parameters, 0);
    if (!with_parameters || (count == 0 && strcmp(text, "Tuple") != 0))
        return;
    add("{");
    for (uintptr_t i = 0; i < count && !is_full(); i++) {
        add(i ? ", " : "%s", "");
        add_value(field(parameters, 1 + (intptr_t)i), depth + 1);
    }
    add("}");
}

static void add_union_members(uintptr_t value, int depth) {
    for (; !is_full() && strcmp(bare_name(type_of(value)), "Union") == 0; value = field(value, 1)) {
        add_value(field(value, 0), depth + 1);
        add(", ");
    }
    add_value(value, depth + 1);
}

/* A type with all its parameters left open goes by its bare name. */
static void add_unionall(uintptr_t value, int depth) {
    uintptr_t body = value, variables = 0;
    for (; variables < LONGEST_NAME && strcmp(bare_name(type_of(body)), "UnionAll") == 0;
         variables++)
        body = field(body, UNIONALL_BODY);
    if (is_datatype(body) && field(field(body, TYPE_PARAMETERS), 0) == variables) {
        add_datatype(body, depth, false);
        return;
    }
    add_value(field(value, UNIONALL_BODY), depth + 1);
    add(" where ");
    add_value(field(value, UNIONALL_VARIABLE), depth + 1);
}

/* Spells out a tuple of symbols or integers, such as a NamedTuple's names or an array's dimensions.
 * Other tuples are abbreviated. */
static void add_tuple(uintptr_t value) {
    uintptr_t members = field(type_of(value), TYPE_PARAMETERS), count = field(members, 0);
    add("(");
    for (intptr_t i = 0; i < (intptr_t)count && !is_full(); i++) {
        const char *kind = bare_name(field(members, 1 + i));
        add(i ? ", " : "%s", "");
        if (strcmp(kind, "Symbol") == 0) {
            add(":%s", symbol_text(field(value, i)));
        } else if (strcmp(kind, "Int64") == 0) {
            add("%ld", (long)field(value, i));
        } else {
            add("…");
            break;
        }
    }
    add(count == 1 ? ",)" : ")");
}

static void add_value(uintptr_t value, int depth) {
    const char *kind = depth < DEEPEST ? bare_name(type_of(value)) : "";
    if (strcmp(kind, "DataType") == 0) {
        add_datatype(value, depth, true);
    } else if (strcmp(kind, "Union") == 0) {
        add("Union{");
        add_union_members(value, depth);
        add("}");
    } else if (strcmp(kind, "UnionAll") == 0) {
        add_unionall(value, depth);
    } else if (strcmp(kind, "TypeofVararg") == 0) {
        add("Vararg{");
        add_value(field(value, 0), depth + 1);
        add("}");
    } else if (strcmp(kind, "Tuple") == 0) {
        add_tuple(value);
    } else if (strcmp(kind, "TypeVar") == 0) {
        add("%s", symbol_text(field(value, 0)));
    } else if (strcmp(kind, "Symbol") == 0) {
        add(":%s", symbol_text(value));
    } else if (strcmp(kind, "Int64") == 0) {
        add("%ld", (long)field(value, 0));
    } else if (strcmp(kind, "Bool") == 0) {
        add(field(value, 0) & 1 ? "true" : "false");
    } else {
        add(strcmp(kind, "TypeofBottom") == 0 ? "Union{}"
            : strcmp(kind, "Nothing") == 0    ? "nothing"
                                              : "…");
    }
}

const char *julia_function_name(uintptr_t instance) {
    enum { INSTANCE_DEFINITION = 0, METHOD_NAME = 0 };
    /* Julia itself is about to read these, so they need no probing. */
    const uintptr_t *definition =
        (const uintptr_t *)((const uintptr_t *)instance)[INSTANCE_DEFINITION];
    bool is_method = definition && julia_tag_of(definition) == *julia.method_type;
    return is_method ? (const char *)(definition[METHOD_NAME] + (uintptr_t)SYMBOL_TEXT * WORD)
                     : "top-level scope";
}

/* The id in a table's entry, if that is still of this type: a type may be collected, and another
 * take its address. */
static uint32_t id_if_same(uint64_t entry, uintptr_t type) {
    return entry && entry >> 32 == (uint32_t)((const uintptr_t *)type)[TYPE_HASH] ? (uint32_t)entry
                                                                                  : 0;
}

SLOW static uint32_t announce(uintptr_t type, uint32_t heap) {
    if (!is_datatype(type) || !sys_readable(type + (uintptr_t)TYPE_HASH * WORD) || !catalog_lock())
        return 0;
    uint32_t id = id_if_same(table_find(&types, type, hash_word(type)), type);
    if (!id) {
        id = file_next_id(ID_TYPE);
        name.length = 0;
        add_datatype(type, 0, true);
        CATALOG_WRITE(RECORD_TYPE, NUMBER(id), BYTES(name.text, name.length), NUMBER(heap));
        string_id = strcmp(name.text, "Core.String") == 0 ? id : string_id;
        table_put(&types, type, field(type, TYPE_HASH) << 32 | id);
    }
    catalog_unlock();
    return id;
}

uint32_t julia_type_id(uintptr_t tag, uint32_t heap) {
    uintptr_t type = type_of_tag(tag);
    if (!type)
        return 0;
    uint32_t id = id_if_same(table_find(&types, type, hash_word(type)), type);
    return likely(id) ? id : announce(type, heap);
}

bool julia_is_string(uint32_t id) { return id && id == string_id; }

bool julia_types_reset(void) {
    string_id = 0;
    return table_reset(&types);
}
