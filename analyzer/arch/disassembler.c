#include "arch/disassembler.h"

#include <alloctrace/capstone_x86.h>

enum { CHANGED_BY_CALLS = 0x0fc7 }; /* rax, rcx, rdx, rsi, rdi, and r8 to r11 */

int register_number(unsigned name) {
#define NUMBERED(n)                                                                                \
    { X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B }
    static const x86_reg names[REGISTERS][5] = {
        {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
        {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
        {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
        {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
        {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
        {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
        {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
        {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
        NUMBERED(8),
        NUMBERED(9),
        NUMBERED(10),
        NUMBERED(11),
        NUMBERED(12),
        NUMBERED(13),
        NUMBERED(14),
        NUMBERED(15)};
    for (int number = 0; name != X86_REG_INVALID && number < REGISTERS; number++)
        for (size_t i = 0; i < G_N_ELEMENTS(names[0]); i++)
            if (names[number][i] == name)
                return number;
    return NO_REGISTER;
}

static enum flow flow_of(csh handle, const cs_insn *decoded) {
    if (decoded->id == X86_INS_CALL)
        return FLOW_CALL;
    if (decoded->id == X86_INS_JMP)
        return FLOW_JUMP;
    if (cs_insn_group(handle, decoded, CS_GRP_JUMP))
        return FLOW_BRANCH;
    bool stops = cs_insn_group(handle, decoded, CS_GRP_RET) || decoded->id == X86_INS_UD2 ||
                 decoded->id == X86_INS_HLT || decoded->id == X86_INS_INT3;
    return stops ? FLOW_STOP : FLOW_NEXT;
}

static void read_operand(struct instruction *instruction, const cs_x86_op *operand) {
    const x86_op_mem *memory = &operand->mem;
    bool is_plain = operand->type == X86_OP_MEM && !memory->index && !memory->segment;
    if (operand->type == X86_OP_IMM) {
        instruction->operand = OPERAND_CONSTANT;
        instruction->value = (uint64_t)operand->imm;
    } else if (operand->type == X86_OP_REG && register_number(operand->reg) != NO_REGISTER) {
        instruction->operand = OPERAND_REGISTER;
        instruction->value = (uint64_t)register_number(operand->reg);
    } else if (is_plain && (memory->base == X86_REG_RIP || !memory->base)) {
        instruction->operand = OPERAND_MEMORY;
        instruction->value =
            (uint64_t)memory->disp + (memory->base ? instruction->address + instruction->size : 0);
    } else if (is_plain && !memory->disp && register_number(memory->base) != NO_REGISTER) {
        instruction->operand = OPERAND_AT_REGISTER;
        instruction->value = (uint64_t)register_number(memory->base);
    }
}

static void read_operands(struct instruction *instruction, const cs_insn *decoded) {
    const cs_x86 *detail = &decoded->detail->x86;
    const cs_x86_op *first = &detail->operands[0], *second = &detail->operands[1];
    bool to_register = detail->op_count == 2 && first->type == X86_OP_REG;
    bool is_copy =
        decoded->id == X86_INS_MOV || decoded->id == X86_INS_MOVABS || decoded->id == X86_INS_LEA;
    if (instruction->flow != FLOW_NEXT && detail->op_count == 1) {
        read_operand(instruction, first);
    } else if (to_register && is_copy && first->size == sizeof(uint64_t)) {
        read_operand(instruction, second);
        instruction->loads = register_number(first->reg);
    } else {
        for (int i = 0; i < detail->op_count; i++)
            if (detail->operands[i].type == X86_OP_MEM &&
                detail->operands[i].mem.base == X86_REG_RIP)
                read_operand(instruction, &detail->operands[i]);
    }
    if (decoded->id == X86_INS_LEA && instruction->operand != OPERAND_NONE)
        instruction->operand =
            instruction->operand == OPERAND_MEMORY ? OPERAND_CONSTANT : OPERAND_REGISTER;
    if (decoded->id == X86_INS_SUB && to_register && first->reg == X86_REG_RSP &&
        second->type == X86_OP_IMM && second->imm > 0)
        instruction->stack_bytes = (uint32_t)second->imm;
}

static struct instruction describe(csh handle, const cs_insn *decoded) {
    g_autofree char *text =
        g_strconcat(decoded->mnemonic, *decoded->op_str ? " " : "", decoded->op_str, NULL);
    struct instruction instruction = {.address = decoded->address,
                                      .text = g_intern_string(text),
                                      .flow = flow_of(handle, decoded),
                                      .size = decoded->size,
                                      .loads = NO_REGISTER,
                                      .is_padding = decoded->id == X86_INS_NOP ||
                                                    decoded->id == X86_INS_INT3};
    read_operands(&instruction, decoded);
    cs_regs read, written;
    uint8_t read_count = 0, written_count = 0;
    cs_regs_access(handle, decoded, read, &read_count, written, &written_count);
    for (int i = 0; i < written_count; i++)
        if (register_number(written[i]) != NO_REGISTER)
            instruction.changes |= (uint16_t)(1U << register_number(written[i]));
    if (instruction.flow == FLOW_CALL)
        instruction.changes |= CHANGED_BY_CALLS;
    return instruction;
}

/* Capstone lacks the newer vector instructions, but their encoding gives their size: a prefix, an
 * opcode, a ModRM byte with what it calls for, and at times a constant. Returns 0 for other code.
 */
static size_t vector_instruction_size(const uint8_t *bytes, size_t size) {
    enum { VEX2 = 0xc5, VEX3 = 0xc4, EVEX = 0x62, LONGEST = 12 };
    uint8_t code[LONGEST] = {0};
    memcpy(code, bytes, MIN(size, sizeof code));
    size_t prefix = code[0] == VEX2 ? 2 : code[0] == VEX3 ? 3 : code[0] == EVEX ? 4 : 0;
    unsigned map = code[0] == VEX2 ? 1 : code[1] & 7, opcode = code[prefix],
             mode = code[prefix + 1] >> 6, base = code[prefix + 1] & 7;
    bool has_index = mode != 3 && base == 4;
    base = has_index ? code[prefix + 2] & 7 : base;
    size_t displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    bool has_constant =
        map == 3 ||
        (map == 1 && ((opcode >= 0x70 && opcode <= 0x73) || (opcode >= 0xc2 && opcode <= 0xc6)));
    size_t whole = prefix + 2 + has_index + displacement + has_constant;
    return prefix && whole <= size ? whole : 0;
}

static struct instruction describe_unknown(const uint8_t *bytes, size_t size, uint64_t address) {
    size_t known_size = vector_instruction_size(bytes, size);
    g_autoptr(GString) text = g_string_new(".byte");
    for (size_t i = 0; i < MAX(known_size, 1); i++)
        g_string_append_printf(text, "%s0x%02x", i ? ", " : " ", bytes[i]);
    return (struct instruction){.address = address,
                                .text = g_intern_string(text->str),
                                .size = (uint32_t)MAX(known_size, 1),
                                .loads = NO_REGISTER,
                                .changes = UINT16_MAX,
                                .is_unknown = true,
                                .is_lost = !known_size};
}

size_t disassembler_handle(void) {
    static csh handle;
    if (!handle && (cs_open(CS_ARCH_X86, CS_MODE_64, &handle) != CS_ERR_OK ||
                    cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON) != CS_ERR_OK))
        g_error("Capstone was built without x86-64");
    return handle;
}

void disassemble(const uint8_t *bytes, size_t size, uint64_t address, GArray *instructions) {
    csh handle = disassembler_handle();
    cs_insn *decoded = cs_malloc(handle);
    for (size_t done = 0; done < size;) {
        const uint8_t *at = bytes + done;
        size_t left = size - done, vector_size = vector_instruction_size(at, left);
        uint64_t place = address + done;
        /* Capstone 4 gives a few AVX-512 instructions a wrong size. Only vzeroupper and vzeroall,
         * which have no ModRM byte, are rightly shorter than their encoding suggests. */
        bool is_known = cs_disasm_iter(handle, &at, &left, &place, decoded) &&
                        (!vector_size || decoded->size == vector_size ||
                         decoded->id == X86_INS_VZEROUPPER || decoded->id == X86_INS_VZEROALL);
        struct instruction instruction =
            is_known ? describe(handle, decoded)
                     : describe_unknown(bytes + done, size - done, address + done);
        g_array_append_val(instructions, instruction);
        done += instruction.size;
    }
    cs_free(decoded, 1);
}
