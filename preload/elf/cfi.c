#include "elf/cfi.h"

#include <dwarf.h>

enum { MAX_REMEMBERED = 8 };

enum place_kind { UNCHANGED, UNDEFINED, NEAR_CFA, AT_FP, ELSEWHERE };

/* Where the caller's value of a register is saved. The CFA, or canonical frame address, is the
 * value that the stack pointer had before the call. */
struct place {
    enum place_kind kind;
    int32_t offset;
};

/* What the table says for one instruction: how to compute the CFA, and where registers are. */
struct row {
    enum rule_kind cfa_kind;
    int64_t cfa_offset;
    struct place pc, sp, fp;
};

/* The state of a running CFI program. It stops once `location` has passed `target`. */
struct machine {
    const struct fde *fde;
    uintptr_t location, target;
    struct row row, initial, remembered[MAX_REMEMBERED];
    size_t remembered_count;
};

/* Multiplies without undefined overflow, since a damaged table may hold any numbers. */
static int64_t times(int64_t a, int64_t b) { return (int64_t)((uint64_t)a * (uint64_t)b); }

static struct place *place_in(struct row *row, const struct fde *fde, uint64_t column) {
    return column == fde->return_column ? &row->pc
           : column == DWARF_SP         ? &row->sp
           : column == DWARF_FP         ? &row->fp
                                        : NULL;
}

static void set_place(struct machine *machine, uint64_t column, enum place_kind kind,
                      int64_t factored_offset) {
    struct place *place = place_in(&machine->row, machine->fde, column);
    if (place)
        *place = (struct place){kind, (int32_t)times(factored_offset, machine->fde->data_factor)};
}

static void restore_place(struct machine *machine, uint64_t column) {
    struct place *place = place_in(&machine->row, machine->fde, column);
    if (place)
        *place = *place_in(&machine->initial, machine->fde, column);
}

static void set_cfa_register(struct row *row, uint64_t column) {
    row->cfa_kind = column == DWARF_SP ? RULE_SP : column == DWARF_FP ? RULE_FP : RULE_HARD;
}

/* Recognizes the two common expressions for a CFA: that of a PLT, and that of a function which
 * realigns its stack. Any other makes the rule RULE_HARD. */
static void set_cfa_expression(struct machine *machine, struct reader expression) {
    struct row *row = &machine->row;
    row->cfa_offset = arch_plt_frame_size(expression.at, (size_t)(expression.end - expression.at),
                                          machine->target);
    row->cfa_kind = row->cfa_offset ? RULE_SP : RULE_HARD;
    if (reader_fixed(&expression, 1) != DW_OP_breg0 + DWARF_FP)
        return;
    row->cfa_offset = times(-1, reader_signed(&expression));
    if (reader_fixed(&expression, 1) == DW_OP_deref && expression.at == expression.end)
        row->cfa_kind = RULE_REALIGNED;
}

static enum place_kind place_of_expression(struct reader expression) {
    bool at_fp = reader_fixed(&expression, 1) == DW_OP_breg0 + DWARF_FP &&
                 reader_signed(&expression) == 0 && expression.at == expression.end;
    return at_fp ? AT_FP : ELSEWHERE;
}

/* Executes an instruction that says where one register is saved. DWARF calls a register a column.
 * Returns false if the instruction is unknown. */
static bool execute_for_column(struct machine *machine, uint8_t operation, struct reader *code) {
    uint64_t column = reader_unsigned(code);
    switch (operation) {
    case DW_CFA_offset_extended:
        set_place(machine, column, NEAR_CFA, (int64_t)reader_unsigned(code));
        return true;
    case DW_CFA_offset_extended_sf:
        set_place(machine, column, NEAR_CFA, reader_signed(code));
        return true;
    case DW_CFA_GNU_negative_offset_extended:
        set_place(machine, column, NEAR_CFA, (int64_t)-reader_unsigned(code));
        return true;
    case DW_CFA_restore_extended:
        restore_place(machine, column);
        return true;
    case DW_CFA_undefined:
        set_place(machine, column, UNDEFINED, 0);
        return true;
    case DW_CFA_same_value:
        set_place(machine, column, UNCHANGED, 0);
        return true;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        reader_unsigned(code);
        set_place(machine, column, ELSEWHERE, 0);
        return true;
    case DW_CFA_expression:
        set_place(machine, column, place_of_expression(reader_block(code)), 0);
        return true;
    case DW_CFA_val_expression:
        reader_block(code);
        set_place(machine, column, ELSEWHERE, 0);
        return true;
    default:
        return false;
    }
}

static bool execute_extended(struct machine *machine, uint8_t operation, struct reader *code) {
    const struct fde *fde = machine->fde;
    struct row *row = &machine->row;
    switch (operation) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_GNU_args_size:
        reader_unsigned(code);
        return true;
    case DW_CFA_set_loc:
        machine->location = reader_pointer(code, fde->pointer_encoding);
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->location +=
            fde->code_factor * reader_fixed(code, 1U << (operation - DW_CFA_advance_loc1));
        return true;
    case DW_CFA_remember_state:
        if (machine->remembered_count == MAX_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = *row;
        return true;
    case DW_CFA_restore_state:
        if (machine->remembered_count == 0)
            return false;
        *row = machine->remembered[--machine->remembered_count];
        return true;
    case DW_CFA_def_cfa:
        set_cfa_register(row, reader_unsigned(code));
        __attribute__((fallthrough));
    case DW_CFA_def_cfa_offset:
        row->cfa_offset = (int64_t)reader_unsigned(code);
        return true;
    case DW_CFA_def_cfa_sf:
        set_cfa_register(row, reader_unsigned(code));
        __attribute__((fallthrough));
    case DW_CFA_def_cfa_offset_sf:
        row->cfa_offset = times(reader_signed(code), fde->data_factor);
        return true;
    case DW_CFA_def_cfa_register:
        set_cfa_register(row, reader_unsigned(code));
        return true;
    case DW_CFA_def_cfa_expression:
        set_cfa_expression(machine, reader_block(code));
        return true;
    default:
        return execute_for_column(machine, operation, code);
    }
}

static bool run(struct machine *machine, struct reader code) {
    while (code.at < code.end && !code.failed && machine->location <= machine->target) {
        uint8_t operation = (uint8_t)reader_fixed(&code, 1), operand = operation & 0x3f;
        if (operation - operand == DW_CFA_advance_loc)
            machine->location += operand * machine->fde->code_factor;
        else if (operation - operand == DW_CFA_offset)
            set_place(machine, operand, NEAR_CFA, (int64_t)reader_unsigned(&code));
        else if (operation - operand == DW_CFA_restore)
            restore_place(machine, operand);
        else if (!execute_extended(machine, operation, &code))
            return false;
    }
    return !code.failed;
}

static uint32_t rule_of(const struct row *row) {
    if (row->pc.kind == UNDEFINED)
        return RULE_OUTERMOST;
    if (row->cfa_kind == RULE_HARD || row->pc.kind != NEAR_CFA || row->pc.offset != -RETURN_SLOT ||
        row->sp.kind != UNCHANGED)
        return RULE_HARD;
    if (row->cfa_kind == RULE_REALIGNED)
        return row->fp.kind == AT_FP ? rule_make(RULE_REALIGNED, row->cfa_offset, 0) : RULE_HARD;
    if (row->fp.kind == UNCHANGED)
        return rule_make(row->cfa_kind, row->cfa_offset, 0);
    if (row->fp.kind == NEAR_CFA && row->fp.offset < 0)
        return rule_make(row->cfa_kind, row->cfa_offset, -(int64_t)row->fp.offset);
    return RULE_HARD;
}

uint32_t cfi_rule_at(const struct fde *fde, uintptr_t address) {
    if (fde->signal_frame)
        return RULE_SIGNAL;
    struct machine machine = {
        .fde = fde, .location = fde->start, .target = address, .row.cfa_kind = RULE_HARD};
    if (!run(&machine, fde->common_instructions))
        return RULE_NONE;
    machine.initial = machine.row;
    return run(&machine, fde->instructions) ? rule_of(&machine.row) : RULE_NONE;
}
