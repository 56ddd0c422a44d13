/* Follows values through the x86-64 code around one call: where the call's arguments come from, and
 * what becomes of the block that it returns. That tells an allocation wrapper from other code. */
#ifndef ANALYZER_ARCH_BLOCK_FLOW_H
#define ANALYZER_ARCH_BLOCK_FLOW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The arguments that registers hold. A set of arguments has a bit for each, the first lowest. */
enum { REGISTER_ARGUMENTS = 6 };

struct flow_question {
    const uint8_t *bytes;
    size_t size;
    uint64_t address; /* of the bytes */
    uint64_t call;    /* the address of the call's last byte */
    /* NULL if the bytes are a whole function. For an inlined function, it says whether the
     * instruction at an address is that function's. */
    bool (*is_inside)(void *context, uint64_t address);
    /* The symbol of the function at an address, or of the one that a slot there points to; or
     * NULL. */
    const char *(*name_at)(void *context, uint64_t address, bool is_slot);
    void *context;
};

struct block_flow {
    const char *callee; /* NULL if it is not known */
    /* For each argument of the call: the function's own arguments that it is computed from. */
    uint8_t sources[REGISTER_ARGUMENTS];
    uint8_t constants; /* the call's arguments that are constants */
    uint8_t chosen;    /* those that depend on a structure's field or on another call's result */
    bool is_first_one; /* the first argument is the constant 1 */
    bool is_returned;
    /* True if the code fills the block or keeps it. Zeroing it does not count, and neither does
     * writing a header before the address that is returned. */
    bool is_used;
};

/* Returns false if the code cannot be decoded, or has no call at that place. */
bool block_flow_find(const struct flow_question *question, struct block_flow *flow);

/* Returns the slot that the PLT stub in these bytes jumps through, or 0 if they are no stub. */
uint64_t block_flow_stub_slot(const uint8_t *bytes, size_t size, uint64_t address);

#endif
