#include "arch/machine.h"

#include <string.h>
#include <ucontext.h>

struct call_instruction machine_read_call(uint32_t machine, const uint8_t *code, size_t size) {
    enum { DIRECT_CALL = 0xe8, DIRECT_CALL_SIZE = 5 };
    if (machine != EM_X86_64 || size < DIRECT_CALL_SIZE)
        return (struct call_instruction){0};
    const uint8_t *call = code + size - DIRECT_CALL_SIZE;
    int32_t distance;
    memcpy(&distance, call + 1, sizeof distance);
    return (struct call_instruction){true, call[0] == DIRECT_CALL, distance};
}

uintptr_t machine_interrupted_at(const void *context) {
    return (uintptr_t)((const ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}
