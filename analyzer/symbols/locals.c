#include "symbols/locals.h"

#include <dwarf.h>

#include "base/intern.h"

/* On x86-64, a frame pointer lies below the return address and its own saved value. */
enum {
    STACK_POINTER = 7,
    FRAME_POINTER = 6,
    FRAME_POINTER_DEPTH = 16,
    WORD_BYTES = 8,
    DEEPEST_NESTING = 64
};

struct search {
    uint64_t address;
    struct frame_slot slot;
    uint8_t base; /* the operation that gives the function's frame base */
};

/* Gets the distance from the place that a step names up to the slot. False if that is no place in
 * the frame. */
static bool distance_from(const struct search *search, const Dwarf_Op *step, uint64_t *distance) {
    uint8_t base = step->atom == DW_OP_fbreg                   ? search->base
                   : step->atom == DW_OP_breg0 + STACK_POINTER ? DW_OP_reg0 + STACK_POINTER
                                                               : 0;
    if (base == DW_OP_call_frame_cfa)
        *distance = 0 - search->slot.below_end - step->number;
    else if (base == DW_OP_reg0 + FRAME_POINTER)
        *distance = FRAME_POINTER_DEPTH - search->slot.below_end - step->number;
    else if (base == DW_OP_reg0 + STACK_POINTER)
        *distance = search->slot.above_start - step->number;
    else
        return false;
    return true;
}

static bool is_in_slot(const struct search *search, Dwarf_Die *variable) {
    Dwarf_Attribute attribute;
    Dwarf_Op *steps;
    size_t count;
    if (!dwarf_attr(variable, DW_AT_location, &attribute) ||
        dwarf_getlocation_addr(&attribute, search->address, &steps, &count, 1) != 1)
        return false;
    Dwarf_Die type;
    Dwarf_Word size = WORD_BYTES;
    if (dwarf_formref_die(dwarf_attr_integrate(variable, DW_AT_type, &attribute), &type) &&
        dwarf_aggregate_size(&type, &size) != 0)
        size = WORD_BYTES;
    /* An optimizer may keep a variable in pieces. */
    for (size_t i = 0; i < count; i++) {
        bool is_piece = i + 1 < count && steps[i + 1].atom == DW_OP_piece;
        uint64_t distance;
        if ((is_piece || count == 1) && distance_from(search, &steps[i], &distance) &&
            distance < (is_piece ? steps[i + 1].number : size))
            return true;
    }
    return false;
}

/* A function's own variables come before those of the calls that were inlined in it. */
static const char *search_scope(const struct search *search, Dwarf_Die *scope, int depth) {
    Dwarf_Die die;
    const char *inner = NULL;
    if (depth == DEEPEST_NESTING || dwarf_child(scope, &die) != 0)
        return NULL;
    do {
        int tag = dwarf_tag(&die);
        if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) && dwarf_diename(&die) &&
            is_in_slot(search, &die))
            return intern(dwarf_diename(&die));
        if (!inner && (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
            dwarf_haspc(&die, search->address) > 0)
            inner = search_scope(search, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
    return inner;
}

const char *locals_name_at(struct debug_info *info, uint64_t address, struct frame_slot slot) {
    Dwarf_Die function;
    Dwarf_Attribute attribute;
    Dwarf_Op *steps;
    size_t count;
    if (!debug_info_scopes(info, address, &function, 1) ||
        !dwarf_attr(&function, DW_AT_frame_base, &attribute) ||
        dwarf_getlocation_addr(&attribute, address, &steps, &count, 1) != 1 || count != 1)
        return NULL;
    return search_scope(&(struct search){address, slot, steps[0].atom}, &function, 0);
}
