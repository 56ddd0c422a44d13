#include "unwind/walk.h"

#include "store/file.h"
#include "unwind/modules.h"
#include "unwind/reference.h"

/* Appends a check for each word that the step from `inner` to `outer` read. Checks run backward, so
 * the word that was read first is appended last. */
INLINE struct check *add_checks(struct check *check, const struct walked_frame *inner,
                                const struct known_frame *outer, bool *needs_fp) {
    uint32_t rule = inner->landmark.rule;
    const struct frame *from = &inner->frame, *to = &outer->frame;
    if (likely(rule_kind(rule) <= RULE_FP)) {
        bool saves_fp = rule_fp_slot(rule) != 0;
        *check = (struct check){(void *)(to->sp - rule_fp_slot(rule)), to->fp};
        check += saves_fp & outer->needs_fp;
        *check++ = (struct check){(void *)(to->sp - RETURN_SLOT), to->pc};
        *needs_fp = (rule_kind(rule) == RULE_FP) | (outer->needs_fp & !saves_fp);
    } else if (rule_kind(rule) == RULE_REALIGNED) {
        *check++ = (struct check){(void *)from->fp, to->fp};
        *check++ = (struct check){(void *)(to->sp - RETURN_SLOT), to->pc};
        *check++ = (struct check){(void *)(from->fp - rule_size(rule)), to->sp};
        *needs_fp = true;
    } else {
        *check++ = (struct check){(void *)(from->sp + SIGNAL_FP_SLOT), to->fp};
        *check++ = (struct check){(void *)(from->sp + SIGNAL_SP_SLOT), to->sp};
        *check++ = (struct check){(void *)(from->sp + SIGNAL_PC_SLOT), to->pc & ~PC_INTERRUPTED};
        *needs_fp = false;
    }
    return check;
}

/* Replaces the walker's last stack by its `reused` outermost frames, followed by the `count` frames
 * that were just walked. Returns the node of the result. */
INLINE uint32_t remember(struct walker *walker, size_t reused, size_t count) {
    struct known_frame *outer = &walker->known[reused];
    struct check *check = walker->checks + outer->check_count;
    struct stack stack = outer->stack;
    /* A node's hash does not depend on ids, so all the cache misses of a stack can overlap. */
    uint32_t hash = stack.hash;
    for (size_t i = count; i-- > 0;)
        hash = stacks_prefetch(hash, walker->walked[i].landmark.site);
    for (size_t i = count; i-- > 0; outer++) {
        const struct walked_frame *inner = &walker->walked[i];
        stack = stacks_find(stack, inner->landmark.site);
        if (unlikely(!stack.node)) {
            walker->depth = 0;
            return stacks_cut(CUT_BUSY).node;
        }
        bool needs_fp = false;
        if (likely(outer != walker->known))
            check = add_checks(check, inner, outer, &needs_fp);
        outer[1] =
            (struct known_frame){inner->frame, stack, (uint32_t)(check - walker->checks), needs_fp};
    }
    walker->depth = reused + count;
    return stack.node;
}

/* Returns the node of these frames on top of `stack`, without remembering them. It is for stacks
 * that checks cannot confirm. */
static uint32_t intern(const struct walked_frame *frames, size_t count, struct stack stack) {
    while (count-- > 0) {
        stack = stacks_find(stack, frames[count].landmark.site);
        if (!stack.node)
            return stacks_cut(CUT_BUSY).node;
    }
    return stack.node;
}

/* Returns the stack's node as libunwind finds it, or 0 if libunwind is not available. */
static uint32_t walk_by_reference(struct walker *walker, struct frame caller) {
    struct stack root;
    size_t count = reference_walk(walker, caller, &root);
    return count ? intern(walker->walked, count, root) : 0;
}

/* Ends a walk that stopped after `count` frames without meeting the last stack. `ended` is set if
 * it stopped at a return address of 0. */
SLOW static uint32_t finish(struct walker *walker, size_t count, bool ended) {
    enum rule_kind kind = rule_kind(walker->walked[count - 1].landmark.rule);
    if (ended || kind == RULE_OUTERMOST || kind == RULE_NONE) {
        walker->known[0].stack = kind == RULE_NONE ? stacks_cut(CUT_NO_RULE) : (struct stack){0};
        return remember(walker, 0, count);
    }
    if (count == TRACE_MAX_DEPTH)
        return intern(walker->walked, count, stacks_cut(CUT_TOO_DEEP));
    uint32_t node = kind == RULE_HARD ? walk_by_reference(walker, walker->walked[0].frame) : 0;
    return node ? node
                : intern(walker->walked, count,
                         stacks_cut(kind == RULE_HARD ? CUT_NO_RULE : CUT_BAD_RULE));
}

INLINE struct landmark landmark_at(struct walker *walker, uintptr_t pc) {
    struct near_landmark *near = &walker->near[pc % NEAR_LANDMARKS];
    if (unlikely(near->pc != pc)) {
        near->landmark = rules_find(pc);
        near->pc = near->landmark.site ? pc : 0;
    }
    return near->landmark;
}

INLINE uint32_t walk(struct walker *walker, struct frame frame) {
    const struct known_frame *known = &walker->known[walker->depth];
    walker->known[0].frame.sp = UINTPTR_MAX;
    for (size_t count = 0;;) {
        while (known->frame.sp < frame.sp)
            known--;
        size_t reused = (size_t)(known - walker->known);
        if (frames_match(&known->frame, known->needs_fp, frame) &&
            likely(reused && reused + count <= TRACE_MAX_DEPTH)) {
            size_t failing = checks_left(walker->checks, known->check_count);
            if (!failing)
                return remember(walker, reused, count);
            while (known->check_count >= failing)
                known--;
        }
        struct landmark landmark = landmark_at(walker, frame.pc);
        walker->walked[count++] = (struct walked_frame){frame, landmark};
        if (unlikely(!step(&walker->pages, &frame, landmark.rule)))
            return finish(walker, count, false);
        if (unlikely(!frame.pc || count == TRACE_MAX_DEPTH))
            return finish(walker, count, !frame.pc);
    }
}

static void drop_habits(struct walker *walker) {
    if (walker->habit_checks_used)
        memset(walker->habits, 0, sizeof walker->habits);
    walker->habit_checks_used = 0;
}

void walker_forget(struct walker *walker) {
    if (walker->last_node)
        memset(walker->near, 0, sizeof walker->near);
    walker->depth = 0;
    drop_habits(walker);
}

static void form_habit(struct walker *walker, struct habit *habit,
                       const struct known_frame *known) {
    uint32_t count = known->check_count;
    if (count > HABIT_CHECKS / 16)
        return;
    /* A new habit reuses the checks' room of the one that it replaces, if its own checks fit
     * there. */
    uint32_t first = habit->first_check;
    if (!habit->node || count > habit->check_count) {
        if (walker->habit_checks_used + count + 1 > HABIT_CHECKS)
            drop_habits(walker);
        first = walker->habit_checks_used;
        walker->habit_checks_used += count + 1;
    }
    memcpy(walker->habit_checks + first, walker->checks, count * sizeof *walker->checks);
    *habit = (struct habit){known->frame, known->stack.node, 0, first, count, known->needs_fp};
}

uint32_t walker_walk(struct walker *walker, uintptr_t pc, uintptr_t sp, uintptr_t fp,
                     struct habit *habit) {
    uint32_t node = walk(walker, (struct frame){pc, sp, fp});
    const struct known_frame *innermost = &walker->known[walker->depth];
    if (node == habit->candidate && walker->depth && node == innermost->stack.node)
        form_habit(walker, habit, innermost);
    else
        habit->candidate = node;
    return node;
}

void walker_verify(struct walker *walker, struct frame caller, uint32_t node) {
    struct stack root;
    size_t count = reference_walk(walker, caller, &root);
    /* libunwind stops where there is no unwind table, and so cannot judge a stack that the walker
     * has followed further. */
    if (count && rules_is_without_table(walker->walked[count - 1].frame.pc))
        return;
    uint32_t expected = count ? intern(walker->walked, count, root) : 0;
    if (expected) {
        ADD(file_header->stacks_verified, 1);
        ADD(file_header->stacks_different, expected != node);
    }
}

enum enclosure walk_to_hook(struct frame caller) {
    enum { FARTHEST = 256 };
    struct readable_pages pages = {0};
    bool signalled = false;
    for (int depth = 0; depth < FARTHEST; depth++) {
        if (image_contains(&tracer_image, caller.pc & ~PC_INTERRUPTED))
            return signalled ? ENCLOSED_BEYOND_SIGNAL : ENCLOSED;
        uint32_t rule = rules_peek(caller.pc);
        if (rule_kind(rule) == RULE_OUTERMOST)
            return NOT_ENCLOSED;
        signalled |= rule_kind(rule) == RULE_SIGNAL;
        if (!step(&pages, &caller, rule))
            break;
    }
    return signalled ? ENCLOSED_BEYOND_SIGNAL : ENCLOSED;
}
