#include "symbols/passing.h"

#include <dwarf.h>

#include "base/patterns.h"
#include "symbols/spans.h"

/* A wrapper has at most this many bytes of code. */
enum { LONGEST_WRAPPER = 640, DEEPEST_INLINING = 64 };

struct examination {
    const struct passing_file *file;
    Dwarf_Die *scope; /* the inlined function in question */
};

static const char *name_in_slot(const struct passing_file *file, uint64_t slot) {
    const struct relocation *relocation = binary_relocation_in(file->binary, slot, 1);
    return !relocation          ? NULL
           : relocation->symbol ? relocation->symbol
                                : spans_find(file->symbols, relocation->address);
}

static const char *name_at(void *context, uint64_t address, bool is_slot) {
    const struct passing_file *file = ((struct examination *)context)->file;
    if (is_slot)
        return name_in_slot(file, address);
    size_t size;
    const uint8_t *bytes = binary_bytes_at(file->binary, address, &size);
    uint64_t slot = bytes ? block_flow_stub_slot(bytes, size, address) : 0;
    return slot ? name_in_slot(file, slot) : spans_find(file->symbols, address);
}

static bool is_in_scope(void *context, uint64_t address) {
    const struct examination *examination = context;
    return dwarf_haspc(examination->scope, address - examination->file->debug_bias) > 0;
}

static uint8_t size_arguments_of(const char *callee) {
    static const struct {
        uint8_t arguments;
        const char *patterns;
    } allocators[] = {
        {1, "malloc|valloc|pvalloc|mallocx|_Znw*|_Zna*|*__rust_alloc|*__rust_alloc_zeroed"},
        {1 | 2, "calloc|xcalloc"},
        {2, "realloc|xrealloc|rallocx|aligned_alloc|memalign|mmap|mmap64"},
        {2 | 4, "reallocarray"},
        {4, "posix_memalign|mremap"},
        {8, "*__rust_realloc"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(allocators); i++)
        if (patterns_match(allocators[i].patterns, callee))
            return allocators[i].arguments;
    return 0;
}

/* Returns the tag of the DIE's type without typedefs and qualifiers, or 0 if it has no type. */
static int type_tag_of(Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    bool has_type = dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), &type) &&
                    dwarf_peel_type(&type, &type) == 0;
    return has_type ? dwarf_tag(&type) : 0;
}

static bool is_constant_at(Dwarf_Die *parameter, uint64_t address) {
    Dwarf_Attribute attribute;
    Dwarf_Op *location;
    size_t length;
    if (dwarf_hasattr(parameter, DW_AT_const_value))
        return true;
    if (!dwarf_attr(parameter, DW_AT_location, &attribute) ||
        dwarf_getlocation_addr(&attribute, address, &location, &length, 1) != 1 || !length)
        return false;
    return (location->atom >= DW_OP_lit0 && location->atom <= DW_OP_lit31) ||
           (location->atom >= DW_OP_const1u && location->atom <= DW_OP_consts);
}

struct parameters {
    bool has_any, has_number, has_constant_number;
};

static void add_parameters(struct parameters *found, Dwarf_Die *function, uint64_t address) {
    Dwarf_Die die;
    for (int end = dwarf_child(function, &die); !end; end = dwarf_siblingof(&die, &die)) {
        if (dwarf_tag(&die) != DW_TAG_formal_parameter)
            continue;
        bool is_number = type_tag_of(&die) == DW_TAG_base_type;
        found->has_any = true;
        found->has_number |= is_number;
        found->has_constant_number |= is_number && is_constant_at(&die, address);
    }
}

/* A compiler may list a parameter that it optimized away only in the function's declaration. */
static struct parameters parameters_of(Dwarf_Die *function, uint64_t address) {
    struct parameters found = {0};
    Dwarf_Attribute attribute;
    Dwarf_Die declaration;
    add_parameters(&found, function, address);
    if (dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &declaration))
        add_parameters(&found, &declaration, address);
    return found;
}

static bool follow(struct examination *examination, uint64_t start, uint64_t end, uint64_t call,
                   struct block_flow *flow) {
    size_t size;
    const uint8_t *bytes = binary_bytes_at(examination->file->binary, start, &size);
    struct flow_question question = {.bytes = bytes,
                                     .size = MIN(size, end - start),
                                     .address = start,
                                     .call = call,
                                     .is_inside = examination->scope ? is_in_scope : NULL,
                                     .name_at = name_at,
                                     .context = examination};
    return bytes && block_flow_find(&question, flow);
}

/* Follows the part of an inlined function's code that lies near the call. Returns false if the
 * function is too long for a wrapper. */
static bool follow_inlined(struct examination *examination, uint64_t call,
                           struct block_flow *flow) {
    uint64_t first = call, last = call + 1, total = 0, bias = examination->file->debug_bias;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(examination->scope, at, &base, &start, &end)) > 0;) {
        total += end - start;
        if (start + bias + LONGEST_WRAPPER > call && end + bias < call + LONGEST_WRAPPER) {
            first = MIN(first, start + bias);
            last = MAX(last, end + bias);
        }
    }
    return total <= LONGEST_WRAPPER && follow(examination, first, last, call, flow);
}

static void describe_call(struct passing *passing, const struct block_flow *flow) {
    passing->callee_sizes = size_arguments_of(flow->callee);
    /* A call through a pointer that begins with a count of 1 is taken for one of calloc. */
    if (!flow->callee && flow->is_first_one)
        passing->callee_sizes = size_arguments_of("calloc");
    passing->constants |= flow->constants;
}

/* An inlined function has no registers of its own for its arguments and its result, so the debug
 * data stands in: it must take a number and return a pointer. If the size is a constant, such a
 * number must be one too, or else the function chose the size. */
static void examine_inlined(const struct passing_file *file, Dwarf_Die *scopes, size_t count,
                            uint64_t call, struct passing *passing) {
    for (size_t depth = 0; depth < count; depth++) {
        struct examination examination = {file, &scopes[count - 1 - depth]};
        struct parameters parameters = parameters_of(examination.scope, call - file->debug_bias);
        struct block_flow flow;
        if (type_tag_of(examination.scope) != DW_TAG_pointer_type || !parameters.has_number ||
            !follow_inlined(&examination, call, &flow) || flow.is_used)
            return;
        describe_call(passing, &flow);
        unsigned refused = flow.chosen | (parameters.has_constant_number ? 0 : flow.constants);
        for (int i = 0; i < REGISTER_ARGUMENTS; i++)
            passing->inlined[i] += passing->inlined[i] == depth && !(refused & 1U << i);
    }
}

static void examine_function(const struct passing_file *file, uint64_t call,
                             struct passing *passing) {
    const struct span *symbol = spans_find_span(file->symbols, call);
    struct span range = symbol ? *symbol : (struct span){0};
    struct block_flow flow;
    if ((!symbol && !binary_unwind_range(file->binary, call, &range.start, &range.end)) ||
        range.end - range.start > LONGEST_WRAPPER ||
        !follow(&(struct examination){file}, range.start, range.end, call, &flow) ||
        !flow.is_returned || flow.is_used)
        return;
    describe_call(passing, &flow);
    for (int i = 0; i < REGISTER_ARGUMENTS; i++)
        passing->sources[i] = flow.chosen & 1U << i ? 0 : flow.sources[i];
}

struct passing passing_find(const struct passing_file *file, uint64_t offset) {
    struct passing passing = {0};
    Dwarf_Die scopes[DEEPEST_INLINING];
    uint64_t address = offset - file->debug_bias;
    size_t count = file->debug_info
                       ? debug_info_scopes(file->debug_info, address, scopes, DEEPEST_INLINING)
                       : 0;
    if (count > 1 && count < DEEPEST_INLINING)
        examine_inlined(file, scopes + 1, count - 1, offset, &passing);
    /* A function with no result may leave the block in the result's register by chance. Debug data
     * that lists no parameters has no types either, and so cannot tell. */
    if (!count || type_tag_of(scopes) || !parameters_of(scopes, address).has_any)
        examine_function(file, offset, &passing);
    return passing;
}
