#include "ir/layout.h"

#include "arch/machine.h"
#include "ir/scan.h"

enum { DEEPEST = 64, MOST_STEPS = 1 << 16 };

struct reader {
    const struct ir_module *module;
    const char *at;
    int depth, steps;
};

/* An alignment of 0 means that the type is not known. */
struct layout {
    uint64_t size, alignment;
};

static struct layout read_type(struct reader *reader);

static bool accept(struct reader *reader, const char *text) {
    reader->at = scan_spaces(reader->at);
    bool found = strncmp(reader->at, text, strlen(text)) == 0;
    reader->at += found ? strlen(text) : 0;
    return found;
}

static uint64_t round_up(uint64_t size, uint64_t alignment) {
    return alignment ? (size + alignment - 1) / alignment * alignment : size;
}

static uint64_t power_of_two_from(uint64_t size) {
    return size <= 1 || size > (uint64_t)1 << 62 ? 1 : (uint64_t)1 << g_bit_storage(size - 1);
}

static struct layout read_members(struct reader *reader, bool packed) {
    struct layout whole = {0, 1};
    bool known = true;
    for (bool more = !accept(reader, "}"); more;) {
        struct layout member = read_type(reader);
        known &= member.alignment != 0;
        whole.size = round_up(whole.size, packed ? 1 : member.alignment) + member.size;
        whole.alignment = packed ? 1 : MAX(whole.alignment, member.alignment);
        more = accept(reader, ",") && reader->steps < MOST_STEPS;
        known &= more || accept(reader, "}");
    }
    known &= !packed || accept(reader, ">");
    return (struct layout){round_up(whole.size, whole.alignment), known ? whole.alignment : 0};
}

static struct layout read_sequence(struct reader *reader, bool is_vector) {
    uint64_t count = scan_number(reader->at);
    reader->at = scan_name(reader->at);
    bool is_bits = is_vector && STARTS(reader->at, " x i1>");
    struct layout layout = accept(reader, "x") ? read_type(reader) : (struct layout){0};
    if (!accept(reader, is_vector ? ">" : "]") ||
        __builtin_mul_overflow(layout.size, count, &layout.size))
        return (struct layout){0};
    if (is_vector && layout.alignment)
        layout.size = layout.alignment = power_of_two_from(is_bits ? (count + 7) / 8 : layout.size);
    return layout;
}

static struct layout read_named(struct reader *reader) {
    const char *after = scan_name(reader->at);
    const char *definition =
        g_hash_table_lookup(reader->module->types, scan_interned_name(reader->at));
    struct layout layout = {0};
    /* A pointer's size does not depend on the type it points to, which may be the type being
     * read. */
    if (definition && *after != '*' && !STARTS(after, " addrspace") && !STARTS(after, " (")) {
        reader->at = definition;
        layout = read_type(reader);
    }
    reader->at = after;
    return layout;
}

static struct layout read_scalar(struct reader *reader) {
    static const struct {
        const char *name;
        uint64_t size;
    } scalars[] = {{"ptr", POINTER_SIZE}, {"double", 8}, {"float", 4},    {"half", 2},
                   {"bfloat", 2},         {"fp128", 16}, {"x86_fp80", 16}};
    const char *name = reader->at;
    for (size_t i = 0; i < G_N_ELEMENTS(scalars); i++)
        if (accept(reader, scalars[i].name))
            return (struct layout){scalars[i].size, scalars[i].size};
    reader->at = scan_name(name);
    uint64_t bits = *name == 'i' ? (uint32_t)scan_number(name + 1) : 0;
    uint64_t alignment = MIN(power_of_two_from((bits + 7) / 8), WIDEST_INTEGER_ALIGNMENT);
    return (struct layout){round_up((bits + 7) / 8, alignment), bits ? alignment : 0};
}

static void skip_parentheses(struct reader *reader) {
    for (int depth = 1; depth && *reader->at && *reader->at != '\n'; reader->at++)
        depth += (*reader->at == '(') - (*reader->at == ')');
}

static struct layout read_type(struct reader *reader) {
    if (reader->depth == DEEPEST || ++reader->steps > MOST_STEPS)
        return (struct layout){0};
    reader->depth++;
    struct layout layout = accept(reader, "<{")  ? read_members(reader, true)
                           : accept(reader, "{") ? read_members(reader, false)
                           : accept(reader, "[") ? read_sequence(reader, false)
                           : accept(reader, "<") ? read_sequence(reader, true)
                           : accept(reader, "%") ? read_named(reader)
                                                 : read_scalar(reader);
    for (;;) {
        if (accept(reader, "*"))
            layout = (struct layout){POINTER_SIZE, POINTER_SIZE};
        else if (accept(reader, "addrspace(") || accept(reader, "("))
            skip_parentheses(reader);
        else
            break;
    }
    reader->depth--;
    return layout;
}

struct alloca_size layout_alloca(const struct ir_module *module,
                                 const struct ir_instruction *alloca) {
    const char *at = alloca->text.at;
    struct reader reader = {module, *at == '%' ? scan_name(at + 1) : at};
    accept(&reader, "=");
    accept(&reader, "alloca");
    accept(&reader, "inalloca");
    accept(&reader, "swifterror");
    struct layout layout = read_type(&reader);
    uint64_t count = 1, alignment = scan_number(scan_after(alloca->text, ", align "));
    if (accept(&reader, ", i")) {
        const char *operand = scan_spaces(scan_name(reader.at));
        if (!g_ascii_isdigit(*operand))
            return (struct alloca_size){SIZE_DYNAMIC, 0, alignment};
        count = scan_number(operand);
    }
    bool known = layout.alignment && !__builtin_mul_overflow(layout.size, count, &layout.size);
    return (struct alloca_size){known ? SIZE_KNOWN : SIZE_UNKNOWN, known ? layout.size : 0,
                                alignment};
}
