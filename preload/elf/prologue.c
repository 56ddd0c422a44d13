#include "elf/prologue.h"

#include "elf/eh_frame.h"
#include "elf/image.h"

/* For a function with no unwind table: it ends at the first return or jump that no earlier branch
 * leads past. A jump that leads far away is taken to be a tail call. */
static uintptr_t guess_end(uintptr_t function, uintptr_t segment_end) {
    enum { LONGEST_FUNCTION = 16 << 10 };
    uintptr_t limit =
        segment_end - function < LONGEST_FUNCTION ? segment_end : function + LONGEST_FUNCTION;
    uintptr_t cursor = function, farthest = function;
    for (struct instruction each; decoder_next(&cursor, limit, &each);) {
        if (each.flow != FLOW_CALL && each.target > farthest && each.target < limit)
            farthest = each.target;
        if (!instruction_falls_through(&each) && cursor > farthest)
            break;
    }
    return cursor;
}

static bool find_bounds(struct prologue *prologue) {
    struct image image;
    struct fde_index index;
    struct fde fde;
    if (!image_find(prologue->function, &image))
        return false;
    prologue->segment_end = image_code_end(&image, prologue->function);
    if (!prologue->segment_end)
        return false;
    bool has_table = fde_index_init(&index, image.unwind_index) &&
                     fde_index_find(&index, prologue->function, &fde);
    prologue->function_end =
        has_table ? fde.start + fde.size : guess_end(prologue->function, prologue->segment_end);
    return true;
}

/* True if the bytes from `start` to `end` only align the next function. */
static bool is_padding(const struct prologue *prologue, uintptr_t start, uintptr_t end) {
    enum { FUNCTION_ALIGNMENT = 16 };
    if (end > ((start + FUNCTION_ALIGNMENT - 1) & -(uintptr_t)FUNCTION_ALIGNMENT))
        return false;
    for (struct instruction each; start < end; start += each.size)
        if (!decoder_read(start, prologue->segment_end, &each) || !each.is_padding)
            return false;
    return true;
}

/* A call of the function's own start is recursion, which is to reach the hook like any call. */
static bool branches_into(const struct prologue *prologue, uintptr_t end) {
    uintptr_t cursor = prologue->site;
    for (struct instruction each; decoder_next(&cursor, prologue->function_end, &each);)
        if (each.target >= prologue->site && each.target < end &&
            !(each.flow == FLOW_CALL && each.target == prologue->function))
            return true;
    return false;
}

bool prologue_read(struct prologue *prologue, uintptr_t function, size_t size) {
    *prologue = (struct prologue){.function = function};
    if (size > LONGEST_PATCH || !find_bounds(prologue))
        return false;
    prologue->site = function + arch_entry_mark_size((const void *)function);
    uintptr_t at = prologue->site, patch_end = prologue->site + size;
    while (at < patch_end) {
        struct instruction *next = &prologue->instructions[prologue->count++];
        if (!decoder_read(at, prologue->function_end, next))
            return false;
        at += next->size;
        if (next->flow == FLOW_CALL && at < patch_end)
            return false;
        if (!instruction_falls_through(next))
            break;
    }
    return (at >= patch_end || is_padding(prologue, at, patch_end)) &&
           !branches_into(prologue, at > patch_end ? at : patch_end);
}
