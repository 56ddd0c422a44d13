#include "arch/decoder.h"

#include <alloctrace/capstone_x86.h>
#include <stdio.h>

/* Capstone's heap. It keeps a handle and an index for good, and frees any other block before it
 * asks for the next. */
static _Alignas(16) uint8_t arena[64 << 10];
static size_t arena_used;

static void *arena_allocate(size_t size) {
    if (size > sizeof arena - arena_used)
        return NULL;
    void *block = arena + arena_used;
    arena_used += (size + 15) & ~(size_t)15;
    return block;
}

static void *arena_allocate_zeroed(size_t count, size_t size) {
    void *block = arena_allocate(count * size);
    return block ? memset(block, 0, count * size) : NULL;
}

/* Only cs_disasm resizes blocks, and we do not call it. */
static void *arena_resize(void *block, size_t size) { return NULL; }

static void arena_free(void *block) {
    if (block)
        arena_used = (size_t)((uint8_t *)block - arena);
}

static csh handle;
static cs_insn *decoded;

static bool open_capstone(void) {
    cs_opt_mem heap = {arena_allocate, arena_allocate_zeroed, arena_resize, arena_free, vsnprintf};
    /* For Intel's syntax Capstone 4 calls qsort, which uses the program's heap. In AT&T's, an
     * instruction's destination is its last operand. */
    if (cs_option(0, CS_OPT_MEM, (size_t)&heap) || cs_open(CS_ARCH_X86, CS_MODE_64, &handle) ||
        cs_option(handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT) ||
        cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON))
        return false;
    decoded = cs_malloc(handle);
    return decoded;
}

static bool is_in(unsigned group) { return cs_insn_group(handle, decoded, group); }

static enum flow decoded_flow(void) {
    unsigned id = decoded->id;
    if (is_in(X86_GRP_RET) || id == X86_INS_INT3 || id == X86_INS_UD2 || id == X86_INS_HLT)
        return FLOW_STOP;
    if (id == X86_INS_JMP || id == X86_INS_LJMP)
        return FLOW_JUMP;
    if (is_in(X86_GRP_CALL))
        return FLOW_CALL;
    return is_in(X86_GRP_JUMP) || is_in(X86_GRP_BRANCH_RELATIVE) ? FLOW_BRANCH : FLOW_NEXT;
}

/* These have no form that reaches far, or they change the code segment. */
static bool decoded_is_tied_to_its_place(void) {
    unsigned id = decoded->id;
    return id == X86_INS_LOOP || id == X86_INS_LOOPE || id == X86_INS_LOOPNE ||
           id == X86_INS_JECXZ || id == X86_INS_JRCXZ || id == X86_INS_XBEGIN ||
           id == X86_INS_LCALL || id == X86_INS_LJMP;
}

static void add_operand(struct instruction *instruction, const cs_x86_op *operand) {
    x86_reg base = operand->type == X86_OP_MEM   ? operand->mem.base
                   : operand->type == X86_OP_REG ? operand->reg
                                                 : X86_REG_INVALID;
    if (operand->type == X86_OP_IMM && instruction->flow != FLOW_NEXT &&
        instruction->flow != FLOW_STOP)
        instruction->target = (uintptr_t)operand->imm;
    /* A moved call pushes its return address before it reads its operand. */
    if (base == X86_REG_EIP || (base == X86_REG_RSP && instruction->flow == FLOW_CALL))
        instruction->is_movable = false;
    if (base == X86_REG_RIP) {
        int32_t distance = (int32_t)operand->mem.disp;
        size_t field = instruction->modrm_offset + 1U;
        instruction->variable = instruction->address + instruction->size + (uintptr_t)distance;
        instruction->is_movable &= field + sizeof distance <= instruction->size &&
                                   memcmp(decoded->bytes + field, &distance, sizeof distance) == 0;
    }
}

bool decoder_read(uintptr_t address, uintptr_t end, struct instruction *instruction) {
    const uint8_t *code = (const uint8_t *)address;
    size_t size = end - address;
    uint64_t pc = address;
    if (address >= end || (!decoded && !open_capstone()) ||
        !cs_disasm_iter(handle, &code, &size, &pc, decoded))
        return false;
    const cs_x86 *details = &decoded->detail->x86;
    *instruction = (struct instruction){
        .address = address,
        .size = decoded->size,
        .flow = decoded_flow(),
        .modrm_offset = details->encoding.modrm_offset,
        .is_padding = decoded->id == X86_INS_NOP || decoded->id == X86_INS_INT3,
        .is_movable = !decoded_is_tied_to_its_place(),
    };
    for (size_t i = 0; i < details->op_count; i++)
        add_operand(instruction, &details->operands[i]);
    return true;
}

bool decoder_next(uintptr_t *cursor, uintptr_t end, struct instruction *instruction) {
    for (; *cursor < end; ++*cursor) {
        if (decoder_read(*cursor, end, instruction)) {
            *cursor += instruction->size;
            return true;
        }
    }
    return false;
}

/* What the instructions so far have left in registers. */
struct known_registers {
    x86_reg zero, pointer;
    uintptr_t pointer_value;
};

static bool is_zero(const cs_x86_op *operand, const struct known_registers *known) {
    return operand->type == X86_OP_IMM ? operand->imm == 0
                                       : operand->type == X86_OP_REG && operand->reg == known->zero;
}

/* The global int that `place` names; 0 if it is anything else. */
static uintptr_t int_at(const cs_x86_op *place, const struct instruction *instruction,
                        const struct known_registers *known) {
    if (place->type != X86_OP_MEM || place->size != sizeof(int) || place->mem.index)
        return 0;
    return known->pointer && place->mem.base == known->pointer
               ? known->pointer_value + (uintptr_t)place->mem.disp
               : instruction->variable;
}

/* True for the instructions that set up or drop a frame, and for fences. */
static bool decoded_has_no_effect(void) {
    const cs_x86_op *operands = decoded->detail->x86.operands;
    unsigned id = decoded->id;
    if (id == X86_INS_OR) /* gcc's fence is a locked "or" of 0 into the stack */
        return operands[0].type == X86_OP_IMM && operands[0].imm == 0;
    if (id == X86_INS_MOV || id == X86_INS_PUSH || id == X86_INS_POP) {
        const cs_x86_op *last = &operands[id == X86_INS_MOV];
        return last->type == X86_OP_REG && last->reg == X86_REG_RBP;
    }
    return id == X86_INS_NOP || id == X86_INS_ENDBR64 || id == X86_INS_MFENCE;
}

int *decoder_find_cleared_int(uintptr_t function, size_t size) {
    struct known_registers known = {0};
    struct instruction each;
    uintptr_t found = 0;
    for (uintptr_t at = function; decoder_read(at, function + size, &each); at += each.size) {
        if (decoded->id == X86_INS_RET)
            return (int *)found;
        if (decoded_has_no_effect())
            continue;
        const cs_x86_op *from = &decoded->detail->x86.operands[0], *to = from + 1;
        if (decoded->id == X86_INS_XCHG && from->type == X86_OP_MEM)
            to = from++;
        bool stores_zero =
            (decoded->id == X86_INS_MOV || decoded->id == X86_INS_XCHG) && is_zero(from, &known);
        bool cancels_itself = decoded->id == X86_INS_XOR && from->type == X86_OP_REG &&
                              to->type == X86_OP_REG && from->reg == to->reg;
        if (cancels_itself || (stores_zero && to->type == X86_OP_REG)) {
            known.zero = to->reg;
        } else if (decoded->id == X86_INS_LEA && each.variable) {
            known.pointer = to->reg;
            known.pointer_value = each.variable;
        } else if (stores_zero && !found && int_at(to, &each, &known)) {
            found = int_at(to, &each, &known);
        } else {
            return NULL;
        }
    }
    return NULL;
}
