#include "mapping/routine.h"

#include "base/patterns.h"

static bool is_cold(const char *symbol) { return patterns_match("*.cold|*.cold.*", symbol); }

static bool is_cold_part_of(const char *cold, const char *symbol) {
    return is_cold(cold) && symbol && g_str_has_prefix(cold, symbol) &&
           g_str_has_prefix(cold + strlen(symbol), ".cold");
}

static bool has_part_at(const struct routine *routine, uint64_t address) {
    for (guint i = 0; i < routine->parts->len; i++) {
        const struct span *part = &g_array_index(routine->parts, struct span, i);
        if (address >= part->start && address < part->end)
            return true;
    }
    return false;
}

static void add_part(struct routine *routine, struct span part) {
    size_t size;
    const uint8_t *bytes = binary_bytes_at(routine->code->binary, part.start, &size);
    g_array_append_val(routine->parts, part);
    disassemble(bytes, MIN(size, part.end - part.start), part.start, routine->instructions);
}

/* A cold part is known by its symbol. In a stripped file it is known by its unwind table, which
 * begins with a frame that is already set up. */
static void add_parts_jumped_to(struct routine *routine, const char *symbol) {
    const struct binary *binary = routine->code->binary;
    for (guint i = 0; i < routine->instructions->len; i++) {
        struct instruction jump = g_array_index(routine->instructions, struct instruction, i);
        if ((jump.flow != FLOW_JUMP && jump.flow != FLOW_BRANCH) ||
            jump.operand != OPERAND_CONSTANT || has_part_at(routine, jump.value))
            continue;
        struct span part = module_code_function_at(routine->code, jump.value);
        if (part.value ? is_cold_part_of(part.value, symbol)
                       : part.end && binary_has_frame_at(binary, jump.value) &&
                             binary_has_frame_at(binary, part.start) &&
                             !patterns_match(".plt*", binary_section_at(binary, part.start)))
            add_part(routine, part);
    }
}

/* Adds the cold parts that only a table leads to. Static functions may share a symbol, and then it
 * does not tell whose part that is. */
static void add_parts_by_name(struct routine *routine, const char *symbol) {
    const GArray *functions = routine->code->functions;
    const struct span *all = (const void *)functions->data;
    for (guint i = 0; i < functions->len; i++)
        if (all[i].value == symbol && !has_part_at(routine, all[i].start))
            return;
    for (guint i = 0; i < functions->len; i++)
        if (is_cold_part_of(all[i].value, symbol) && !has_part_at(routine, all[i].start))
            add_part(routine, all[i]);
}

static void read_parts(struct routine *routine, struct span main_part) {
    g_array_set_size(routine->parts, 0);
    g_array_set_size(routine->instructions, 0);
    add_part(routine, main_part);
    add_parts_jumped_to(routine, main_part.value);
    if (main_part.value)
        add_parts_by_name(routine, main_part.value);
}

bool routine_init(struct routine *routine, struct module_code *code, uint64_t address) {
    struct span part = module_code_function_at(code, address);
    size_t size;
    if (!part.end || !binary_bytes_at(code->binary, part.start, &size))
        return false;
    *routine =
        (struct routine){code, spans_new(), g_array_new(false, false, sizeof(struct instruction))};
    const struct span *all = (const void *)code->functions->data;
    for (guint i = 0; is_cold(part.value) && i < code->functions->len; i++)
        if (!has_part_at(routine, address) && is_cold_part_of(part.value, all[i].value))
            read_parts(routine, all[i]);
    if (!has_part_at(routine, address))
        read_parts(routine, part);
    routine->references = callees_find(code, routine->instructions);
    return true;
}

void routine_deinit(struct routine *routine) {
    g_array_unref(routine->parts);
    g_array_unref(routine->instructions);
    g_free(routine->references);
}

int routine_find(const struct routine *routine, uint64_t address) {
    const struct instruction *all = (const void *)routine->instructions->data;
    guint count = has_part_at(routine, address) ? routine->instructions->len : 0;
    for (guint i = 0; i < count; i++)
        if (address - all[i].address < all[i].size)
            return (int)i;
    return -1;
}
