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

/* Returns where the loop around a frame's line begins; "" if there is none, and NULL if the source
 * cannot be read. */
static const void *loop_place(const struct evidence *evidence, const struct question *question) {
    const struct frame *frame = question->about[0];
    if (!code_line(evidence, frame))
        return NULL;
    uint32_t line = code_loop(evidence, frame);
    return line ? code_place(frame, line) : "";
}

/* Returns the place of the innermost loop that the source shows, from the maker outward, or NULL.
 */
static const char *nearest_loop(const struct evidence *evidence, const struct frame *maker,
                                bool *is_makers) {
    size_t end = evidence->depth;
    while (end && evidence->stack[end - 1] != maker)
        end--;
    for (size_t i = end; i-- > 0;) {
        const struct frame *frame = evidence->stack[i];
        if (frame->traits & FRAME_LIBRARY)
            continue;
        const char *place = memo_ask(evidence, loop_place, (struct question){.about = {frame}});
        *is_makers = i + 1 == end;
        if (!place || *place)
            return place;
    }
    return NULL;
}

enum { SIZES_VARY = 1, LOOP_IS_MAKERS = 2 };

static const void *word_cause(const struct evidence *evidence, const struct question *question) {
    const char *subject = question->about[0], *how = question->about[1],
               *place = question->about[2];
    uint64_t greatest = question->numbers[0], flags = question->numbers[1];
    /* A caller's loop may run only once for each block, as one that retries does. */
    const char *loop =
        !place ? "the loop that repeats this"
        : flags & LOOP_IS_MAKERS
            ? intern_printf("the loop at %s", place)
            : intern_printf("the loop that repeats this (the nearest is at %s), pass it down",
                            place);
    return cause_new(
        "a block made and freed in a loop", subject,
        intern_printf("%s gets a new block of %s%s each time, and none of them is kept",
                      code_or(subject, "this call"), flags & SIZES_VARY ? "up to " : "",
                      format_bytes(greatest).text),
        intern_printf("make %s once, before %s, and %s", code_or(subject, "the block"), loop, how));
}

const struct cause *reuse_cause(const struct evidence *evidence, const struct frame *maker,
                                const char *subject, const char *how) {
    if (!is_one_at_a_time(evidence, maker))
        return NULL;
    const struct sizes *sizes = evidence->sizes;
    bool is_makers = false;
    const char *place = nearest_loop(evidence, maker, &is_makers);
    unsigned flags =
        (sizes->least < sizes->greatest ? SIZES_VARY : 0) | (is_makers ? LOOP_IS_MAKERS : 0);
    return memo_ask(evidence, word_cause,
                    (struct question){.about = {intern(subject), intern(how), place},
                                      .numbers = {sizes->greatest, flags}});
}
