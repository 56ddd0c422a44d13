#include "symbols/elements.h"

#include <dwarf.h>

#include "base/patterns.h"

/* Moves `die` to the DIE that one of its attributes refers to. */
static bool follow(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), die) != NULL;
}

/* Moves `die` from a function to the type that its result points to. */
static bool enter_pointee(Dwarf_Die *die) {
    return follow(die, DW_AT_type) && dwarf_peel_type(die, die) == 0 &&
           dwarf_tag(die) == DW_TAG_pointer_type && follow(die, DW_AT_type);
}

/* Moves `die` from a generic function to its first type argument. */
static bool enter_type_argument(Dwarf_Die *die) {
    Dwarf_Die origin = *die;
    if (follow(&origin, DW_AT_abstract_origin))
        *die = origin;
    for (int result = dwarf_child(die, die); result == 0; result = dwarf_siblingof(die, die))
        if (dwarf_tag(die) == DW_TAG_template_type_parameter)
            return follow(die, DW_AT_type);
    return false;
}

/* A C++ allocator returns a pointer to elements, and Rust's containers are generic in them. */
static bool enter_element(Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_name, &attribute));
    if (patterns_match("allocate", name))
        return enter_pointee(die);
    return patterns_match("grow_one<*|reserve<*|reserve_rehash<*|reserve_for_push<*|push<*|"
                          "append_elements<*|extend_desugared<*",
                          name) &&
           enter_type_argument(die);
}

uint32_t element_size_of(Dwarf_Die function) {
    Dwarf_Word size;
    bool is_known = enter_element(&function) && dwarf_aggregate_size(&function, &size) == 0;
    return is_known && size <= UINT32_MAX ? (uint32_t)size : 0;
}
