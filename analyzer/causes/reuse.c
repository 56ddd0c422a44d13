#include "causes/reuse.h"

#include "base/intern.h"
#include "base/numbers.h"
#include "causes/code.h"

enum { FEWEST_ROUNDS = 4 };

/* In Python the next array is made before the variable lets go of the last, so two are live. */
static unsigned overlap_of(const struct frame *maker) {
    return maker && maker->traits & (FRAME_SCRIPT | FRAME_COMPILED) ? 2 : 1;
}

static bool is_one_at_a_time(const struct evidence *evidence, const struct frame *maker) {
    const struct counts *counts = evidence->counts;
    const struct sizes *sizes = evidence->sizes;
    if (counts->is_estimate || counts->frees_unknown || counts->is_collected ||
        counts->allocations < FEWEST_ROUNDS || sizes->grown || sizes->shrunk || sizes->replaced ||
        !sizes->greatest)
        return false;
    /* Threads that run the same loop have a block each, but free it before they make another. */
    if (counts->temporary >= 0.99 * counts->allocations)
        return true;
    /* With mixed sizes, many small blocks could be live within the bytes of the greatest. */
    return counts->frees + overlap_of(maker) >= counts->allocations &&
           sizes->least == sizes->greatest &&
           sizes->most_live <= overlap_of(maker) * sizes->greatest;
}

/* Names the innermost loop that the source shows, from the maker outward. */
static const char *loop_text(const struct evidence *evidence, const struct frame *maker) {
    size_t end = evidence->depth;
    while (end && evidence->stack[end - 1] != maker)
        end--;
    for (size_t i = end; i-- > 0;) {
        const struct frame *frame = evidence->stack[i];
        if (frame->traits & FRAME_LIBRARY)
            continue;
        if (!code_line(evidence, frame))
            break;
        uint32_t line = code_loop(evidence, frame);
        if (line && i + 1 == end)
            return intern_printf("the loop at %s", code_place(frame, line));
        /* A caller's loop may run only once for each block, as one that retries does. */
        if (line)
            return intern_printf("the loop that repeats this (the nearest is at %s), pass it down",
                                 code_place(frame, line));
    }
    return "the loop that repeats this";
}

const struct cause *reuse_cause(const struct evidence *evidence, const struct frame *maker,
                                const char *subject, const char *how) {
    if (!is_one_at_a_time(evidence, maker))
        return NULL;
    const struct sizes *sizes = evidence->sizes;
    return cause_new(
        "a block made and freed in a loop", subject,
        intern_printf("%s gets a new block of %s%s each time, and none of them is kept",
                      code_or(subject, "this call"), sizes->least < sizes->greatest ? "up to " : "",
                      format_bytes(sizes->greatest).text),
        intern_printf("make %s once, before %s, and %s", code_or(subject, "the block"),
                      loop_text(evidence, maker), how));
}
