#include "arch/block_flow.h"

#include <capstone.h>

#include "arch/disassembler.h"

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11 };
enum { WORD = 8, MOST_SLOTS = 24, UNKNOWN_OFFSET = INT32_MAX, FAR_FRAME = 1 << 20 };

static const int argument_registers[REGISTER_ARGUMENTS] = {RDI, RSI, RDX, RCX, R8, R9};

/* What a value may be made of, on any way to an instruction. The lowest bits are the function's
 * arguments. A constant has no bit. */
enum origin {
    FROM_ARGUMENTS = (1 << REGISTER_ARGUMENTS) - 1,
    FROM_BLOCK = 1 << 6,
    FROM_STACK = 1 << 7,   /* an address in the stack frame */
    FROM_CHOICE = 1 << 8,  /* a structure's field, or another call's result */
    FROM_UNKNOWN = 1 << 9, /* such as a global variable */
};

struct value {
    unsigned origins;
    int32_t offset; /* from the block or the frame; or a constant's value */
};

struct state {
    bool is_reached, is_pending;
    struct value registers[REGISTERS];
    struct value slots[MOST_SLOTS]; /* the stack's words at the walk's slot_offsets */
};

struct walk {
    const struct flow_question *question;
    struct block_flow *flow;
    csh handle;
    cs_insn *code;
    size_t count;
    struct state *states; /* before each instruction */
    int32_t slot_offsets[MOST_SLOTS];
    size_t slot_count;
    /* The end of the last write to the block, and the returned address, as offsets in the block. */
    int64_t written_end, returned_offset;
};

static const struct value unknown = {FROM_UNKNOWN, UNKNOWN_OFFSET},
                          choice = {FROM_CHOICE, UNKNOWN_OFFSET};

static struct value moved(struct value value, int64_t distance) {
    bool is_known = value.offset != UNKNOWN_OFFSET && distance > INT32_MIN &&
                    distance < INT32_MAX && llabs(value.offset + distance) < UNKNOWN_OFFSET;
    return (struct value){value.origins,
                          is_known ? (int32_t)(value.offset + distance) : UNKNOWN_OFFSET};
}

static struct value mixed(struct value a, struct value b) {
    return (struct value){a.origins | b.origins, UNKNOWN_OFFSET};
}

/* A block keeps its offset where it meets something else, such as the NULL of a failure. */
static struct value either(struct value a, struct value b) {
    bool same = a.offset == b.offset;
    int32_t offset = !((a.origins ^ b.origins) & FROM_BLOCK) ? (same ? a.offset : UNKNOWN_OFFSET)
                     : a.origins & FROM_BLOCK                ? a.offset
                                                             : b.offset;
    return (struct value){a.origins | b.origins, offset};
}

static struct value in_register(const struct state *state, unsigned name) {
    int number = register_number(name);
    return number == NO_REGISTER ? unknown : state->registers[number];
}

static struct value address_of(const struct state *state, const x86_op_mem *memory) {
    struct value base = memory->base ? in_register(state, memory->base) : (struct value){0};
    return memory->index ? mixed(base, in_register(state, memory->index))
                         : moved(base, memory->disp);
}

/* Returns NULL unless the address is a known place in the stack frame. */
static struct value *slot_at(struct walk *walk, struct state *state, struct value address) {
    if (address.origins != FROM_STACK || address.offset == UNKNOWN_OFFSET)
        return NULL;
    size_t index = 0;
    while (index < walk->slot_count && walk->slot_offsets[index] != address.offset)
        index++;
    if (index == walk->slot_count && index < MOST_SLOTS)
        walk->slot_offsets[walk->slot_count++] = address.offset;
    return index < MOST_SLOTS ? &state->slots[index] : NULL;
}

static struct value load(struct walk *walk, struct state *state, struct value address) {
    const struct value *slot = slot_at(walk, state, address);
    return slot ? *slot : address.origins & (FROM_ARGUMENTS | FROM_CHOICE) ? choice : unknown;
}

static bool is_inside(const struct walk *walk, const cs_insn *instruction) {
    const struct flow_question *question = walk->question;
    return !question->is_inside || question->is_inside(question->context, instruction->address);
}

static void store(struct walk *walk, struct state *state, const cs_insn *instruction,
                  struct value address, struct value value, unsigned size) {
    struct value *slot = slot_at(walk, state, address);
    if (slot)
        *slot = value;
    else if (address.origins & FROM_BLOCK && is_inside(walk, instruction))
        walk->written_end = MAX(walk->written_end, (int64_t)address.offset + size);
    else if (value.origins & FROM_BLOCK && !(address.origins & FROM_STACK))
        walk->flow->is_used |= is_inside(walk, instruction);
}

static struct value read_operand(struct walk *walk, struct state *state, const cs_x86_op *operand) {
    return operand->type == X86_OP_IMM   ? moved((struct value){0}, operand->imm)
           : operand->type == X86_OP_REG ? in_register(state, operand->reg)
                                         : load(walk, state, address_of(state, &operand->mem));
}

static void write_operand(struct walk *walk, struct state *state, const cs_insn *instruction,
                          struct value value) {
    const cs_x86_op *operand = &instruction->detail->x86.operands[0];
    if (operand->type == X86_OP_MEM)
        store(walk, state, instruction, address_of(state, &operand->mem), value, operand->size);
    else if (operand->type == X86_OP_REG && register_number(operand->reg) != NO_REGISTER)
        state->registers[register_number(operand->reg)] = value;
    else if (value.origins & FROM_BLOCK) /* Vector registers are not followed. */
        walk->flow->is_used |= is_inside(walk, instruction);
}

/* Any other instruction makes all that it writes from all that it reads. */
static void compute(struct walk *walk, struct state *state, const cs_insn *instruction) {
    const cs_x86 *detail = &instruction->detail->x86;
    cs_regs read, written;
    uint8_t read_count = 0, written_count = 0;
    cs_regs_access(walk->handle, instruction, read, &read_count, written, &written_count);
    struct value result = {0, UNKNOWN_OFFSET};
    for (int i = 0; i < detail->op_count; i++)
        if (detail->operands[i].access != CS_AC_WRITE)
            result = mixed(result, read_operand(walk, state, &detail->operands[i]));
    for (int i = 0; i < instruction->detail->regs_read_count; i++)
        if (register_number(instruction->detail->regs_read[i]) != NO_REGISTER)
            result = mixed(result, in_register(state, instruction->detail->regs_read[i]));
    /* Capstone takes some vector stores for reads, so the first of several operands always counts
     * as written. */
    bool writes_first = detail->op_count > 1 || (detail->operands[0].access & CS_AC_WRITE);
    if (detail->op_count && writes_first)
        write_operand(walk, state, instruction, result);
    for (int i = 0; i < written_count; i++)
        if (register_number(written[i]) != NO_REGISTER)
            state->registers[register_number(written[i])] = result;
}

static uint64_t slot_read_by(const cs_insn *instruction) {
    const cs_x86_op *target = &instruction->detail->x86.operands[0];
    return target->type == X86_OP_MEM && target->mem.base == X86_REG_RIP
               ? instruction->address + instruction->size + (uint64_t)target->mem.disp
               : 0;
}

static const char *callee_of(const struct walk *walk, const cs_insn *instruction) {
    const struct flow_question *question = walk->question;
    const cs_x86_op *target = &instruction->detail->x86.operands[0];
    if (target->type == X86_OP_IMM)
        return question->name_at(question->context, (uint64_t)target->imm, false);
    uint64_t slot = slot_read_by(instruction);
    return slot ? question->name_at(question->context, slot, true) : NULL;
}

static bool is_the_call(const struct walk *walk, const cs_insn *instruction) {
    return instruction->address + instruction->size - 1 == walk->question->call;
}

static bool is_zero(struct value value) { return !value.origins && !value.offset; }

static bool has_part(const char *name, const char *part) { return name && strstr(name, part); }

/* Returns the result of a call that is given the block. */
static struct value pass_block(struct walk *walk, const struct state *state,
                               const cs_insn *instruction) {
    const char *callee = callee_of(walk, instruction);
    if (has_part(callee, "memset") && is_zero(state->registers[RSI]))
        return state->registers[RDI];
    bool only_looks = has_part(callee, "usable_size") || has_part(callee, "bzero") ||
                      has_part(callee, "madvise") || has_part(callee, "fprintf") ||
                      g_strcmp0(callee, "printf") == 0 || g_strcmp0(callee, "free") == 0;
    walk->flow->is_used |= !only_looks && is_inside(walk, instruction);
    return choice;
}

static void call(struct walk *walk, struct state *state, const cs_insn *instruction) {
    struct value result = choice, *registers = state->registers;
    if (is_the_call(walk, instruction)) {
        struct value *slot = has_part(walk->flow->callee, "posix_memalign")
                                 ? slot_at(walk, state, registers[RDI])
                                 : NULL;
        *(slot ? slot : &result) = (struct value){FROM_BLOCK};
    } else if ((registers[RDI].origins | registers[RSI].origins) & FROM_BLOCK) {
        result = pass_block(walk, state, instruction);
    }
    for (int i = 0; i < REGISTER_ARGUMENTS; i++)
        registers[argument_registers[i]] = unknown;
    registers[R10] = registers[R11] = unknown;
    registers[RAX] = result;
}

static void leave_function(struct walk *walk, const struct state *state) {
    struct value result = state->registers[RAX];
    if (!(result.origins & FROM_BLOCK))
        return;
    walk->flow->is_returned = true;
    walk->returned_offset = result.offset == UNKNOWN_OFFSET ? 0 : result.offset;
}

static struct value pop(struct walk *walk, struct state *state) {
    struct value value = load(walk, state, state->registers[RSP]);
    state->registers[RSP] = moved(state->registers[RSP], WORD);
    return value;
}

/* Applies an instruction that does not jump. */
static void execute(struct walk *walk, struct state *state, const cs_insn *instruction) {
    const cs_x86 *detail = &instruction->detail->x86;
    const cs_x86_op *first = &detail->operands[0], *second = &detail->operands[1];
    struct value *registers = state->registers;
    unsigned id = instruction->id;
    bool is_with_itself = detail->op_count == 2 && first->type == X86_OP_REG &&
                          second->type == X86_OP_REG && first->reg == second->reg;
    if (id == X86_INS_NOP || id == X86_INS_CMP || id == X86_INS_TEST)
        return;
    if (id == X86_INS_CALL) {
        call(walk, state, instruction);
    } else if (id == X86_INS_MOV || id == X86_INS_MOVABS) {
        write_operand(walk, state, instruction, read_operand(walk, state, second));
    } else if (id == X86_INS_LEA) {
        write_operand(walk, state, instruction, address_of(state, &second->mem));
    } else if (g_str_has_prefix(instruction->mnemonic, "cmov")) {
        write_operand(walk, state, instruction,
                      either(read_operand(walk, state, first), read_operand(walk, state, second)));
    } else if ((id == X86_INS_ADD || id == X86_INS_SUB) && second->type == X86_OP_IMM) {
        int64_t distance = id == X86_INS_ADD ? second->imm : -second->imm;
        write_operand(walk, state, instruction, moved(read_operand(walk, state, first), distance));
    } else if (is_with_itself && (id == X86_INS_XOR || id == X86_INS_SUB || id == X86_INS_SBB)) {
        write_operand(walk, state, instruction, (struct value){0});
    } else if (has_part(instruction->mnemonic, "rep stos") && is_zero(registers[RAX])) {
        registers[RDI] = registers[RCX] = unknown; /* This only writes zeros. */
    } else if (id == X86_INS_PUSH) {
        struct value value = read_operand(walk, state, first);
        registers[RSP] = moved(registers[RSP], -WORD);
        store(walk, state, instruction, registers[RSP], value, WORD);
    } else if (id == X86_INS_POP) {
        write_operand(walk, state, instruction, pop(walk, state));
    } else if (id == X86_INS_LEAVE) {
        registers[RSP] = registers[RBP];
        registers[RBP] = pop(walk, state);
    } else {
        compute(walk, state, instruction);
    }
}

static bool widen(struct value *values, const struct value *others, size_t count) {
    bool has_changed = false;
    for (size_t i = 0; i < count; i++) {
        struct value joined = either(values[i], others[i]);
        has_changed |= joined.origins != values[i].origins || joined.offset != values[i].offset;
        values[i] = joined;
    }
    return has_changed;
}

static void reach(struct walk *walk, size_t index, const struct state *from) {
    struct state *to = &walk->states[index];
    if (!to->is_reached) {
        *to = *from;
        to->is_reached = to->is_pending = true;
    } else if (to->registers[RSP].offset == from->registers[RSP].offset) {
        /* With another depth of stack, the way led through a call that never returns. */
        to->is_pending |= widen(to->registers, from->registers, REGISTERS);
        to->is_pending |= widen(to->slots, from->slots, MOST_SLOTS);
    }
}

/* Returns the index of the instruction that a jump goes to, or the count if it is not among them.
 */
static size_t target_of(const struct walk *walk, const cs_insn *jump) {
    const cs_x86_op *target = &jump->detail->x86.operands[0];
    for (size_t i = 0; target->type == X86_OP_IMM && i < walk->count; i++)
        if (walk->code[i].address == (uint64_t)target->imm)
            return i;
    return walk->count;
}

static bool never_returns(const struct walk *walk, const cs_insn *instruction) {
    static const char *const names[] = {"abort",         "exit",        "_exit", "__stack_chk_fail",
                                        "__assert_fail", "__cxa_throw", NULL};
    const char *callee = instruction->id == X86_INS_CALL ? callee_of(walk, instruction) : NULL;
    return instruction->id == X86_INS_UD2 || (callee && g_strv_contains(names, callee));
}

static void step(struct walk *walk, size_t index) {
    const cs_insn *instruction = &walk->code[index];
    walk->states[index].is_pending = false;
    struct state state = walk->states[index];
    if (never_returns(walk, instruction))
        return;
    if (cs_insn_group(walk->handle, instruction, CS_GRP_RET))
        return leave_function(walk, &state);
    if (!cs_insn_group(walk->handle, instruction, CS_GRP_JUMP)) {
        execute(walk, &state, instruction);
    } else if (target_of(walk, instruction) < walk->count) {
        reach(walk, target_of(walk, instruction), &state);
    } else if (!walk->question->is_inside && state.registers[RSP].offset == 0) { /* a tail call */
        struct state last = state;
        call(walk, &last, instruction);
        leave_function(walk, &last);
    }
    if (instruction->id != X86_INS_JMP && index + 1 < walk->count)
        reach(walk, index + 1, &state);
}

/* Walks from one instruction until no state changes. That ends, since values only ever widen. */
static void walk_from(struct walk *walk, size_t start) {
    struct state entry = {0};
    for (int i = 0; i < REGISTERS; i++)
        entry.registers[i] = unknown;
    for (int i = 0; i < MOST_SLOTS; i++)
        entry.slots[i] = unknown;
    for (int i = 0; i < REGISTER_ARGUMENTS; i++)
        entry.registers[argument_registers[i]] = (struct value){1U << i, UNKNOWN_OFFSET};
    entry.registers[RSP] = (struct value){FROM_STACK};
    if (walk->question->is_inside)
        entry.registers[RBP] = (struct value){FROM_STACK, FAR_FRAME};
    reach(walk, start, &entry);
    for (bool has_stepped = true; has_stepped;) {
        has_stepped = false;
        for (size_t i = 0; i < walk->count; i++) {
            has_stepped |= walk->states[i].is_pending;
            if (walk->states[i].is_pending)
                step(walk, i);
        }
    }
}

static void describe_arguments(const struct state *state, struct block_flow *flow) {
    flow->is_first_one = !state->registers[RDI].origins && state->registers[RDI].offset == 1;
    for (int i = 0; i < REGISTER_ARGUMENTS; i++) {
        unsigned origins = state->registers[argument_registers[i]].origins;
        flow->sources[i] = origins & FROM_ARGUMENTS;
        flow->constants |= (uint8_t)(!origins << i);
        flow->chosen |= (uint8_t)(!!(origins & FROM_CHOICE) << i);
    }
}

bool block_flow_find(const struct flow_question *question, struct block_flow *flow) {
    *flow = (struct block_flow){0};
    struct walk walk = {question, flow, disassembler_handle()};
    walk.count =
        cs_disasm(walk.handle, question->bytes, question->size, question->address, 0, &walk.code);
    size_t at = 0;
    while (at < walk.count && !is_the_call(&walk, &walk.code[at]))
        at++;
    const cs_insn *last = walk.count ? &walk.code[walk.count - 1] : NULL;
    bool is_found =
        at < walk.count && walk.code[at].id == X86_INS_CALL &&
        (question->is_inside || last->address + last->size == question->address + question->size);
    if (is_found) {
        flow->callee = callee_of(&walk, &walk.code[at]);
        walk.states = g_new0(struct state, walk.count);
        walk_from(&walk, 0);
        /* An inlined function may be entered anywhere. */
        if (!walk.states[at].is_reached && question->is_inside)
            walk_from(&walk, at);
        is_found = walk.states[at].is_reached;
        describe_arguments(&walk.states[at], flow);
        flow->is_used |= walk.written_end > walk.returned_offset;
        g_free(walk.states);
    }
    cs_free(walk.code, walk.count);
    return is_found;
}

uint64_t block_flow_stub_slot(const uint8_t *bytes, size_t size, uint64_t address) {
    enum { STUB_BYTES = 16 };
    cs_insn *code = NULL;
    size_t count =
        cs_disasm(disassembler_handle(), bytes, MIN(size, STUB_BYTES), address, 2, &code);
    size_t at = count && code[0].id == X86_INS_ENDBR64;
    uint64_t slot = at < count && code[at].id == X86_INS_JMP ? slot_read_by(&code[at]) : 0;
    cs_free(code, count);
    return slot;
}
