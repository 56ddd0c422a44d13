#include "arch/instructions.h"

/* Writes the distance to `target` from `end`, which is where the instruction will end. False if
 * that does not fit into four bytes. */
static bool put_distance(uint8_t *field, uintptr_t end, uintptr_t target) {
    int32_t distance = (int32_t)(target - end);
    memcpy(field, &distance, sizeof distance);
    return end + (uintptr_t)distance == target;
}

void arch_near_jump(uint8_t *bytes, uintptr_t from, uintptr_t to) {
    bytes[0] = NEAR_JUMP_OPCODE;
    put_distance(bytes + 1, from + NEAR_JUMP_SIZE, to);
}

uintptr_t arch_near_jump_target(const uint8_t *bytes, uintptr_t from) {
    int32_t distance;
    memcpy(&distance, bytes + 1, sizeof distance);
    return from + NEAR_JUMP_SIZE + (uintptr_t)distance;
}

void arch_far_jump(uint8_t *bytes, uintptr_t to) {
    static const uint8_t through_next_word[] = {0xff, 0x25, 0, 0, 0, 0};
    memcpy(mempcpy(bytes, through_next_word, sizeof through_next_word), &to, sizeof to);
}

static size_t copy(const struct instruction *instruction, uint8_t *bytes, uintptr_t place) {
    memcpy(bytes, (const void *)instruction->address, instruction->size);
    bool reaches =
        !instruction->variable || put_distance(bytes + instruction->modrm_offset + 1,
                                               place + instruction->size, instruction->variable);
    return reaches ? instruction->size : 0;
}

/* Both forms of a conditional branch have the condition in the low half of the byte before their
 * distance. The short form's opcode is 0x7X, and the near form's is 0x0f 0x8X. */
static size_t move_branch(const struct instruction *branch, uint8_t *bytes, uintptr_t place) {
    enum { SIZE = 6 };
    const uint8_t *end = (const uint8_t *)(branch->address + branch->size);
    bool is_near = branch->size >= SIZE && end[-SIZE] == 0x0f;
    bytes[0] = 0x0f;
    bytes[1] = 0x80 | (end[is_near ? 1 - SIZE : -2] & 0x0f);
    return put_distance(bytes + 2, place + SIZE, branch->target) ? SIZE : 0;
}

/* Writes a jump to wherever the call or jump leads. */
static size_t move_as_jump(const struct instruction *instruction, uint8_t *bytes, uintptr_t place) {
    enum { OPERATION_BITS = 7 << 3, INDIRECT_JUMP = 4 << 3 };
    if (instruction->target) {
        arch_far_jump(bytes, instruction->target);
        return FAR_JUMP_SIZE;
    }
    size_t size = copy(instruction, bytes, place);
    uint8_t *modrm = bytes + instruction->modrm_offset;
    *modrm = (uint8_t)((*modrm & ~OPERATION_BITS) | INDIRECT_JUMP);
    return instruction->modrm_offset ? size : 0;
}

/* Writes a push of the original return address, a jump, and the word that the push reads. */
static size_t move_call(const struct instruction *call, uint8_t *bytes, uintptr_t place) {
    enum { PUSH = MOVED_CALL_PUSH_SIZE };
    size_t jump_size = move_as_jump(call, bytes + PUSH, place + PUSH);
    uintptr_t return_address = call->address + call->size;
    bytes[0] = 0xff;
    bytes[1] = 0x35;
    put_distance(bytes + 2, place + PUSH, place + PUSH + jump_size);
    memcpy(bytes + PUSH + jump_size, &return_address, WORD);
    return jump_size ? PUSH + jump_size + WORD : 0;
}

size_t arch_move_instruction(const struct instruction *instruction, uint8_t *bytes,
                             uintptr_t place) {
    if (!instruction->is_movable)
        return 0;
    switch (instruction->flow) {
    case FLOW_BRANCH:
        return move_branch(instruction, bytes, place);
    case FLOW_CALL:
        return move_call(instruction, bytes, place);
    case FLOW_JUMP:
        return move_as_jump(instruction, bytes, place);
    default:
        return copy(instruction, bytes, place);
    }
}
