/* Spells a type out by reading Julia's objects in place, as "Core.Array{Core.Float64, 1}". Calling
 * Julia for that is not safe inside an allocation. Every word is probed before it is read. */
#include <stdarg.h>
#include <stdio.h>

#include "base/table.h"
#include "sources/julia/objects.h"
#include "store/catalog.h"
#include "store/file.h"

enum { DEEPEST = 12, LONGEST_NAME = 2048 };

static struct table types = {.hash_of = table_hash_of_key}; /* by address: hash and id */

static struct {
    char text[LONGEST_NAME];
    size_t length;
} name;

/* Only DataType is its own type, so this holds for no stray pointer. */
static bool is_datatype(uintptr_t object) {
    uintptr_t type = object_type(object);
    return type && object_type(type) == type;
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
    uintptr_t parent = object_field(module, MODULE_PARENT);
    const char *text = symbol_text(object_field(module, MODULE_SYMBOL));
    bool is_root = !parent || parent == module || strcmp(text, "Base") == 0;
    if (!is_root && depth < DEEPEST)
        add_module(parent, depth + 1);
    add("%s.", text);
}

static void add_value(uintptr_t value, int depth);

static void add_datatype(uintptr_t type, int depth, bool with_parameters) {
    const char *text = type_bare_name(type);
    add_module(object_field(object_field(type, TYPE_NAME), TYPENAME_MODULE), 0);
    add(strchr(text, '#') ? "var\"%s\"" : "%s", text);
    uintptr_t parameters = object_field(type, TYPE_PARAMETERS),
              count = object_field(parameters, SVEC_LENGTH);
    if (!with_parameters || (count == 0 && strcmp(text, "Tuple") != 0))
        return;
    add("{");
    for (uintptr_t i = 0; i < count && !is_full(); i++) {
        add(i ? ", " : "%s", "");
        add_value(object_field(parameters, SVEC_ITEMS + (intptr_t)i), depth + 1);
    }
    add("}");
}

static void add_union_members(uintptr_t value, int depth) {
    for (; !is_full() && strcmp(type_bare_name(object_type(value)), "Union") == 0;
         value = object_field(value, UNION_REST)) {
        add_value(object_field(value, UNION_FIRST), depth + 1);
        add(", ");
    }
    add_value(value, depth + 1);
}

/* A type with all its parameters left open goes by its bare name. */
static void add_unionall(uintptr_t value, int depth) {
    uintptr_t body = value, variables = 0;
    for (; variables < LONGEST_NAME && strcmp(type_bare_name(object_type(body)), "UnionAll") == 0;
         variables++)
        body = object_field(body, UNIONALL_BODY);
    if (is_datatype(body) &&
        object_field(object_field(body, TYPE_PARAMETERS), SVEC_LENGTH) == variables) {
        add_datatype(body, depth, false);
        return;
    }
    add_value(object_field(value, UNIONALL_BODY), depth + 1);
    add(" where ");
    add_value(object_field(value, UNIONALL_VARIABLE), depth + 1);
}

/* Spells out a tuple of symbols or integers, such as a NamedTuple's names or an array's dimensions.
 * Other tuples are abbreviated. */
static void add_tuple(uintptr_t value) {
    uintptr_t members = object_field(object_type(value), TYPE_PARAMETERS),
              count = object_field(members, SVEC_LENGTH);
    add("(");
    for (intptr_t i = 0; i < (intptr_t)count && !is_full(); i++) {
        const char *kind = type_bare_name(object_field(members, SVEC_ITEMS + i));
        add(i ? ", " : "%s", "");
        if (strcmp(kind, "Symbol") == 0) {
            add(":%s", symbol_text(object_field(value, i)));
        } else if (strcmp(kind, "Int64") == 0) {
            add("%ld", (long)object_field(value, i));
        } else {
            add("…");
            break;
        }
    }
    add(count == 1 ? ",)" : ")");
}

static void add_value(uintptr_t value, int depth) {
    const char *kind = depth < DEEPEST ? type_bare_name(object_type(value)) : "";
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
        add_value(object_field(value, 0), depth + 1);
        add("}");
    } else if (strcmp(kind, "Tuple") == 0) {
        add_tuple(value);
    } else if (strcmp(kind, "TypeVar") == 0) {
        add("%s", symbol_text(object_field(value, TYPEVAR_SYMBOL)));
    } else if (strcmp(kind, "Symbol") == 0) {
        add(":%s", symbol_text(value));
    } else if (strcmp(kind, "Int64") == 0) {
        add("%ld", (long)object_field(value, 0));
    } else if (strcmp(kind, "Bool") == 0) {
        add(object_field(value, 0) & 1 ? "true" : "false");
    } else {
        add(strcmp(kind, "TypeofBottom") == 0 ? "Union{}"
            : strcmp(kind, "Nothing") == 0    ? "nothing"
                                              : "…");
    }
}

void julia_spell_type(uintptr_t type, char *text, size_t size) {
    *text = '\0';
    if (!julia_can_read_types() || !catalog_lock())
        return;
    name.length = 0;
    add_value(type, 0);
    (void)snprintf(text, size, "%s", name.text);
    catalog_unlock();
}

const char *julia_function_name(uintptr_t instance) {
    if (!julia_can_read_code())
        return "";
    uintptr_t definition = object_field(instance, INSTANCE_DEFINITION);
    return object_type(definition) == *julia.method_type
               ? symbol_text(object_field(definition, METHOD_NAME))
               : "top-level scope";
}

/* The id in a table's entry, if that is still of this type: a type may be collected, and another
 * take its address. */
static uint32_t id_if_same(uint64_t entry, uintptr_t type) {
    return entry && entry >> 32 == (uint32_t)((const uintptr_t *)type)[TYPE_HASH] ? (uint32_t)entry
                                                                                  : 0;
}

/* 0 for a type with no fields, such as String. A layout begins with the size and the number of
 * fields, of 32 bits each. */
static uint32_t bytes_of_fields(uintptr_t type) {
    uintptr_t head = object_field(object_field(type, TYPE_LAYOUT), 0);
    return head >> 32 ? (uint32_t)head : 0;
}

SLOW static uint32_t announce(uintptr_t type, uint32_t heap) {
    if (!julia_can_read_types() || !is_datatype(type) ||
        !sys_readable(type + (uintptr_t)TYPE_HASH * WORD) || !catalog_lock())
        return 0;
    uint32_t id = id_if_same(table_find(&types, type, hash_word(type)), type);
    if (!id) {
        id = file_next_id(ID_TYPE);
        name.length = 0;
        add_datatype(type, 0, true);
        CATALOG_WRITE(RECORD_TYPE, NUMBER(id), BYTES(name.text, name.length), NUMBER(heap),
                      NUMBER(0), NUMBER(bytes_of_fields(type)));
        table_put(&types, type, object_field(type, TYPE_HASH) << 32 | id);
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

bool julia_types_reset(void) { return table_reset(&types); }
