#include "mapping/callees.h"

#include "base/intern.h"
#include "base/patterns.h"
#include "trace/cursor.h"

static bool is_known(struct reference reference) { return reference.symbol || reference.address; }

/* Returns the address of the slot that a PLT stub jumps through, or 0. */
static uint64_t slot_of_stub(const struct module_code *code, uint64_t address) {
    enum { LONGEST_STUB = 16 };
    size_t size;
    const uint8_t *bytes = binary_bytes_at(code->binary, address, &size);
    g_autoptr(GArray) stub = g_array_new(false, false, sizeof(struct instruction));
    disassemble(bytes, MIN(size, LONGEST_STUB), address, stub);
    for (guint i = 0; i < stub->len; i++) {
        const struct instruction *jump = &g_array_index(stub, struct instruction, i);
        if (jump->flow != FLOW_NEXT)
            return jump->operand == OPERAND_MEMORY ? jump->value : 0;
    }
    return 0;
}

static struct reference name_address(const struct module_code *code, uint64_t address) {
    struct span function = module_code_function_at(code, address);
    const char *symbol = function.start == address ? function.value : NULL;
    symbol = symbol ? symbol : binary_variable_at(code->binary, address);
    if (symbol || binary_section_at(code->binary, address))
        return (struct reference){symbol, address};
    return (struct reference){module_code_outside_symbol(code, address)};
}

static struct reference name_relocation(const struct module_code *code,
                                        const struct relocation *relocation) {
    return relocation->symbol ? (struct reference){intern(relocation->symbol)}
                              : name_address(code, relocation->address);
}

/* Names the word at an address. Only the GOT's words are certain not to change. */
static struct reference name_contents(const struct module_code *code, uint64_t address) {
    if (!patterns_match(".got|.got.plt", binary_section_at(code->binary, address)))
        return (struct reference){binary_variable_at(code->binary, address), 0, ROUTE_POINTER};
    const struct relocation *relocation = binary_relocation_in(code->binary, address, 1);
    size_t size;
    const uint8_t *bytes = binary_bytes_at(code->binary, address, &size);
    struct cursor word = cursor_over(bytes ? bytes : (const uint8_t *)"", size);
    struct reference contents =
        relocation ? name_relocation(code, relocation) : name_address(code, cursor_fixed(&word, 8));
    contents.route = ROUTE_GOT;
    return contents;
}

static struct reference name_constant(const struct module_code *code, uint64_t value) {
    uint64_t slot = patterns_match(".plt*|.iplt", binary_section_at(code->binary, value))
                        ? slot_of_stub(code, value)
                        : 0;
    struct reference named = slot ? name_contents(code, slot) : name_address(code, value);
    named.route = slot ? ROUTE_PLT : ROUTE_DIRECT;
    return named;
}

/* What an instruction refers to by itself, without regard to registers. */
static struct reference name_operand(const struct module_code *code,
                                     const struct instruction *instruction) {
    const struct relocation *relocation =
        binary_relocation_in(code->binary, instruction->address, instruction->size);
    if (relocation) {
        struct reference named = name_relocation(code, relocation);
        named.route = relocation->is_slot                      ? ROUTE_GOT
                      : instruction->operand == OPERAND_MEMORY ? ROUTE_POINTER
                                                               : ROUTE_DIRECT;
        return named;
    }
    if (instruction->operand == OPERAND_MEMORY)
        return name_contents(code, instruction->value);
    /* A small number may equal an offset in a module that could be loaded anywhere. */
    bool is_address = instruction->flow != FLOW_NEXT || strstr(instruction->text, "[") ||
                      instruction->value > UINT32_MAX;
    return instruction->operand == OPERAND_CONSTANT && is_address
               ? name_constant(code, instruction->value)
               : (struct reference){0};
}

/* What is in the registers before one instruction, on every way to it. A value is 1 plus the index
 * of an instruction that named it, or 0 if it is not known. */
struct state {
    uint32_t values[REGISTERS];
    bool is_reached;
};

struct flow_graph {
    const struct instruction *instructions;
    const struct reference *references;
    guint count;
    struct state *states;
    GHashTable *numbers; /* by address: 1 plus the instruction's index */
    GArray *pending;     /* the indices whose state has changed */
};

static bool are_same(const struct flow_graph *graph, uint32_t first, uint32_t second) {
    if (!first || !second)
        return first == second;
    const struct reference *a = &graph->references[first - 1], *b = &graph->references[second - 1];
    return a->symbol == b->symbol && a->address == b->address && a->route == b->route;
}

static void flow_into(struct flow_graph *graph, guint index, const struct state *from) {
    struct state *state = &graph->states[index];
    bool changes = !state->is_reached;
    if (changes)
        *state = *from;
    for (int i = 0; i < REGISTERS; i++) {
        if (state->values[i] && !are_same(graph, state->values[i], from->values[i])) {
            state->values[i] = 0;
            changes = true;
        }
    }
    if (changes)
        g_array_append_val(graph->pending, index);
}

static void step(struct flow_graph *graph, guint index) {
    const struct instruction *instruction = &graph->instructions[index];
    struct state state = graph->states[index];
    uint32_t loaded = is_known(graph->references[index])         ? index + 1
                      : instruction->operand == OPERAND_REGISTER ? state.values[instruction->value]
                                                                 : 0;
    for (int i = 0; i < REGISTERS; i++)
        if (i == instruction->loads || instruction->changes & 1U << i)
            state.values[i] = i == instruction->loads ? loaded : 0;
    bool jumps = instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH;
    guint target = jumps && instruction->operand == OPERAND_CONSTANT
                       ? GPOINTER_TO_UINT(g_hash_table_lookup(graph->numbers,
                                                              GSIZE_TO_POINTER(instruction->value)))
                       : 0;
    if (target)
        flow_into(graph, target - 1, &state);
    if (instruction->flow != FLOW_JUMP && instruction->flow != FLOW_STOP &&
        index + 1 < graph->count &&
        instruction[1].address == instruction->address + instruction->size)
        flow_into(graph, index + 1, &state);
}

/* Code that no direct jump reaches, such as a handler or a case of a switch, begins with nothing
 * known. */
static void follow_registers(struct flow_graph *graph) {
    for (guint i = 0; i < graph->count; i++)
        g_hash_table_insert(graph->numbers, GSIZE_TO_POINTER(graph->instructions[i].address),
                            GUINT_TO_POINTER(i + 1));
    for (guint i = 0; i < graph->count; i++) {
        if (!graph->states[i].is_reached && !graph->instructions[i].is_padding)
            flow_into(graph, i, &(struct state){.is_reached = true});
        while (graph->pending->len) {
            guint index = g_array_index(graph->pending, guint, graph->pending->len - 1);
            g_array_set_size(graph->pending, graph->pending->len - 1);
            step(graph, index);
        }
    }
}

static struct reference name_through_register(const struct flow_graph *graph, guint index) {
    const struct instruction *instruction = &graph->instructions[index];
    bool reads_memory = instruction->operand == OPERAND_AT_REGISTER;
    uint32_t value = reads_memory || instruction->operand == OPERAND_REGISTER
                         ? graph->states[index].values[instruction->value]
                         : 0;
    struct reference named = value ? graph->references[value - 1] : (struct reference){0};
    if (!value || (reads_memory && named.route == ROUTE_POINTER))
        return (struct reference){.route = ROUTE_POINTER};
    if (reads_memory)
        return (struct reference){named.symbol, 0, ROUTE_POINTER};
    named.route = named.route == ROUTE_DIRECT ? ROUTE_REGISTER : named.route;
    return named;
}

struct reference *callees_find(const struct module_code *code, const GArray *instructions) {
    const struct instruction *all = (const void *)instructions->data;
    struct reference *references = g_new(struct reference, instructions->len);
    for (guint i = 0; i < instructions->len; i++)
        references[i] = name_operand(code, &all[i]);
    g_autofree struct state *states = g_new0(struct state, instructions->len);
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(guint));
    struct flow_graph graph = {all, references, instructions->len, states, numbers, pending};
    follow_registers(&graph);
    for (guint i = 0; i < instructions->len; i++)
        if ((all[i].flow == FLOW_CALL || all[i].flow == FLOW_JUMP) &&
            all[i].operand != OPERAND_CONSTANT && all[i].operand != OPERAND_MEMORY)
            references[i] = name_through_register(&graph, i);
    return references;
}
