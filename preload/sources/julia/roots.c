/* Names the variables of Julia's modules in a snapshot: those of Main, of each loaded package, and
 * of the modules inside them.
 *
 * An object that came from the system image or from a package's image is no block. If a variable
 * leads to one, as to the Dict of a precompiled package, that object gets the variable's name too.
 */
#include "sources/julia/objects.h"
#include "sources/peek.h"

/* Positions of fields, in words. A binding has its value first in Julia 1.10. From 1.12 on it has
 * its GlobalRef first, and a constant's value is in the newest of its partitions. */
enum {
    MODULE_BINDINGS = 2,
    BINDING_PARTITION = 2,
    PARTITION_VALUE = 0,
    PARTITION_KIND = 4,
    GLOBAL_REF_NAME = 1,
    GLOBAL_REF_BINDING = 2,
};

enum { HEADER_IN_IMAGE = 4, HEADER_FLAGS = 15 };

enum { MOST_MODULES = 4096, MOST_BINDINGS = 1 << 20, LONGEST_NAME = 256 };

/* How much is searched for image objects behind one variable. */
enum { DEEPEST = 6, MOST_WORDS = 4096 };

static const uintptr_t *main_module, *base_module, *module_type, *global_ref_type;

static struct walk {
    const struct root_namer *namer;
    uintptr_t modules[MOST_MODULES];
    size_t module_count, words_left;
    char module[LONGEST_NAME], variable[LONGEST_NAME];
} walk;

void julia_find_roots(void) {
    main_module = dynamic_find_first("jl_main_module").address;
    base_module = dynamic_find_first("jl_base_module").address;
    module_type = dynamic_find_first("jl_module_type").address;
    global_ref_type = dynamic_find_first("jl_globalref_type").address;
}

static uintptr_t field_of(uintptr_t object, intptr_t index) {
    return peek_word(object + (uintptr_t)index * WORD);
}

static uintptr_t type_of(uintptr_t object) {
    return type_of_tag(field_of(object, -1) & ~(uintptr_t)HEADER_FLAGS);
}

static const char *name_of(uintptr_t symbol, char room[LONGEST_NAME]) {
    return peek_text(type_of(symbol) == *julia.symbol_type ? symbol + (uintptr_t)SYMBOL_TEXT * WORD
                                                           : 0,
                     room, LONGEST_NAME);
}

static void name_range(uintptr_t start, size_t size) {
    walk.namer->name((const void *)start, size, walk.module, walk.variable, "");
}

/* ---- Objects in images ---- */

static void name_if_in_image(uintptr_t object, int depth);

static void name_fields(uintptr_t start, size_t size, int depth) {
    name_range(start, size);
    for (uintptr_t at = start; at < start + size && walk.words_left; at += WORD) {
        walk.words_left--;
        name_if_in_image(peek_word(at), depth + 1);
    }
}

/* Elements that lie just behind their array's head are in the image too. */
static void name_elements(uintptr_t array, uintptr_t data, size_t size, int depth) {
    enum { LONGEST_HEAD = 256 };
    if (data - array < LONGEST_HEAD && size)
        name_fields(data, size, depth);
}

/* An Array of Julia 1.10: its data, its length, and then flags and the size of an element. */
static void name_old_array(uintptr_t array, int depth) {
    enum { HAS_POINTERS = 3 << 12, ELEMENT_SIZE_BIT = 16 };
    uintptr_t flags = field_of(array, 2);
    name_range(array, WORD);
    if (flags & HAS_POINTERS)
        name_elements(array, field_of(array, ARRAY_DATA),
                      field_of(array, 1) * (uint16_t)(flags >> ELEMENT_SIZE_BIT), depth);
}

static void name_if_in_image(uintptr_t object, int depth) {
    if (depth == DEEPEST || !(field_of(object, -1) & HEADER_IN_IMAGE))
        return;
    uintptr_t type = type_of(object), type_name = field_of(type, TYPE_NAME);
    /* A layout begins with three numbers of 32 bits: a size, and counts of fields and pointers. */
    uintptr_t layout = field_of(type, TYPE_LAYOUT);
    uint32_t size = (uint32_t)field_of(layout, 0), pointers = (uint32_t)field_of(layout, 1);
    char name[LONGEST_NAME];
    if (!*name_of(field_of(type_name, TYPENAME_SYMBOL), name))
        return;
    if (strcmp(name, "Array") == 0 && julia.vector_length == 1)
        return name_old_array(object, depth);
    if (strcmp(name, "GenericMemory") == 0)
        return name_elements(object, field_of(object, 1), pointers ? field_of(object, 0) * size : 0,
                             depth);
    /* Core's other objects are types, methods and the like, which are Julia's own affair. */
    bool is_container = strcmp(name, "Array") == 0 || strcmp(name, "Tuple") == 0 ||
                        strcmp(name, "NamedTuple") == 0 || strcmp(name, "Box") == 0 ||
                        strcmp(name, "Pair") == 0;
    name_of(field_of(field_of(type_name, TYPENAME_MODULE), MODULE_SYMBOL), name);
    if (pointers && (is_container || strcmp(name, "Core") != 0))
        name_fields(object, size, depth);
}

/* ---- Modules ---- */

static void add_module(uintptr_t module) {
    for (size_t i = 0; i < walk.module_count; i++)
        if (walk.modules[i] == module)
            return;
    if (walk.module_count < MOST_MODULES && type_of(module) == *module_type)
        walk.modules[walk.module_count++] = module;
}

/* Takes Base.loaded_modules_order, a vector of all packages. */
static void add_packages(uintptr_t vector) {
    uintptr_t count = field_of(vector, julia.vector_length);
    for (intptr_t i = 0; i < (intptr_t)count && count < MOST_MODULES; i++)
        add_module(field_of(field_of(vector, ARRAY_DATA), i));
}

/* The address of the word that holds a binding's value, in Julia 1.12 and later. */
static uintptr_t place_of_value(uintptr_t binding) {
    enum { KIND_MASK = 15, KIND_CONSTANT = 0, KIND_IMPORTED_CONSTANT = 1 };
    uintptr_t partition = field_of(binding, BINDING_PARTITION);
    bool is_constant =
        partition && (field_of(partition, PARTITION_KIND) & KIND_MASK) <= KIND_IMPORTED_CONSTANT;
    return is_constant ? partition + (uintptr_t)PARTITION_VALUE * WORD : binding + WORD;
}

static void name_binding(uintptr_t module, uintptr_t binding) {
    bool has_value_first = field_of(field_of(binding, 0), GLOBAL_REF_BINDING) != binding;
    uintptr_t reference = field_of(binding, has_value_first);
    uintptr_t place = has_value_first ? binding : place_of_value(binding), value = peek_word(place);
    if (!value || type_of(reference) != *global_ref_type ||
        !*name_of(field_of(reference, GLOBAL_REF_NAME), walk.variable))
        return;
    if (type_of(value) == *module_type)
        return add_module(value);
    if (module == *base_module && strcmp(walk.variable, "loaded_modules_order") == 0)
        add_packages(value);
    walk.words_left = MOST_WORDS;
    if (field_of(value, -1) & HEADER_IN_IMAGE)
        name_if_in_image(value, 0);
    else
        name_range(place, WORD);
}

/* Writes a name such as "Base.Threads" into walk.module, and returns its length. */
static size_t spell_module(uintptr_t module, int depth) {
    uintptr_t parent = field_of(module, MODULE_PARENT);
    bool is_inner = parent != module && depth < DEEPEST && module != *base_module &&
                    type_of(parent) == *module_type;
    size_t length = is_inner ? spell_module(parent, depth + 1) : 0;
    char name[LONGEST_NAME];
    if (length && length < LONGEST_NAME - 1)
        walk.module[length++] = '.';
    for (const char *at = name_of(field_of(module, MODULE_SYMBOL), name);
         *at && length < LONGEST_NAME - 1; at++)
        walk.module[length++] = *at;
    walk.module[length] = '\0';
    return length;
}

void julia_name_roots(const struct root_namer *namer) {
    if (!main_module || !base_module || !module_type || !global_ref_type || !*main_module)
        return;
    peek_begin(namer);
    walk.namer = namer;
    walk.module_count = 0;
    add_module(*main_module);
    add_module(*base_module);
    for (size_t i = 0; i < walk.module_count; i++) {
        uintptr_t module = walk.modules[i], bindings = field_of(module, MODULE_BINDINGS);
        uintptr_t count = field_of(bindings, SVEC_LENGTH);
        spell_module(module, 0);
        for (intptr_t j = 0; j < (intptr_t)count && count < MOST_BINDINGS; j++)
            name_binding(module, field_of(bindings, SVEC_ITEMS + j));
    }
}
