#include "record/stints.h"

#include "base/settings.h"
#include "record/events.h"
#include "store/tracer.h"
#include "unwind/modules.h"

/* The hook's own frame and that of the compiler's entry point lie inside the hook's caller. */
enum { ENTRY_FRAMES = 2 };

static _Thread_local struct {
    uintptr_t pc, sp;       /* of the hook's caller */
    uintptr_t suspended_sp; /* frames below this run the program's code; or 0 */
    task_reader *read_task;
    const void *task;
} stint __attribute__((tls_model("initial-exec")));

static bool is_wanted;

void stints_start(void) {
    is_wanted = setting_is_on(SETTING_SAMPLE_COMPILER) && !(events_extras & EXTRA_NO_COMPILER);
}

bool stints_are_wanted(void) { return is_wanted; }

INLINE bool may_be_inside(struct frame frame) {
    return frame.sp < stint.sp && (!stint.read_task || stint.read_task() == stint.task);
}

bool stint_begin(struct frame caller, task_reader *task) {
    static uint32_t last_serial;
    if (!is_wanted || (self.stint && may_be_inside(caller)))
        return false;
    self.stint = 0;
    SIGNAL_FENCE();
    stint = (__typeof__(stint)){caller.pc, caller.sp, 0, task, task ? task() : NULL};
    SIGNAL_FENCE();
    self.stint = ADD(last_serial, 1);
    return true;
}

void stint_end(void) { self.stint = 0; }

uintptr_t stint_suspend(struct frame caller) {
    uintptr_t outer = stint.suspended_sp > caller.sp ? stint.suspended_sp : 0;
    stint.suspended_sp = outer ? outer : caller.sp;
    return outer;
}

void stint_resume(uintptr_t outer) { stint.suspended_sp = outer; }

/* Blocks lend stacks only to others of about their size, so that bytes are estimated as well as
 * counts are. Each class is four times as wide as the last. Returns STINT_CLASSES / 2 or more for
 * a block that is large enough to be worth its own walk. */
INLINE unsigned width_of(size_t size) {
    return (unsigned)(63 - __builtin_clzll(size | 16) - 4) / 2;
}

/* How many blocks will borrow the stack that was just walked. The number is random, so that no loop
 * falls into step with it. It grows with the stint, so that a short one is not all put down to its
 * first allocation. */
static uint32_t draw_loans(struct stint_memory *memory, const struct stint_class *class,
                           unsigned width) {
    static const uint16_t most[STINT_CLASSES / 2] = {1024, 1024, 512, 256, 64, 16};
    enum { FIRST = 8 };
    uint32_t limit = FIRST + 2 * class->seen;
    memory->random = memory->random * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(memory->random >> 33) % (limit < most[width] ? limit : most[width]);
}

/* The hook's caller in the stack that the walker remembers, or NULL. */
static const struct known_frame *find_caller(const struct walker *walker) {
    const struct known_frame *known = &walker->known[1], *innermost = &walker->known[walker->depth];
    while (known < innermost && known->frame.sp > stint.sp)
        known++;
    return known->frame.sp == stint.sp && known->frame.pc == stint.pc && known < innermost &&
                   image_contains(&tracer_image, known[1].frame.pc)
               ? known
               : NULL;
}

INLINE bool remembers_stint(const struct stint_memory *memory) {
    return memory->serial == self.stint && memory->generation == tracer.generation;
}

static void remember_stint(struct stint_memory *memory, const struct walker *walker,
                           const struct known_frame *caller) {
    memory->serial = self.stint;
    memory->generation = tracer.generation;
    memory->check_count = caller[1].check_count;
    memcpy(memory->checks, walker->checks, memory->check_count * sizeof *memory->checks);
    memset(memory->classes, 0, sizeof memory->classes);
}

/* Walks the stack, and offers it to later blocks of the class if it does pass through the hook. */
static uint32_t take_sample(struct lane *lane, unsigned index, unsigned width,
                            struct frame caller) {
    struct walker *walker = &lane->walker;
    struct stint_memory *memory = &lane->stint;
    uint32_t node = event_stack_with_extras(lane, caller.pc, caller.sp, caller.fp);
    /* A stack that was a habit, or that could not be walked to its end, leaves no frames to see. */
    if (!walker->depth || walker->known[walker->depth].stack.node != walker->last_node ||
        walker->known[walker->depth].frame.sp != caller.sp)
        return node;
    const struct known_frame *outside = find_caller(walker);
    if (!outside || outside[1].check_count > STINT_CHECKS) {
        stint_end();
        return node;
    }
    if (!remembers_stint(memory))
        remember_stint(memory, walker, outside);
    ptrdiff_t inner_frames = &walker->known[walker->depth] - outside - ENTRY_FRAMES;
    if (inner_frames < 0)
        return node;
    node = stacks_annotate(node, stacks_site(SITE_BORROWED, 0, (uint32_t)inner_frames));
    if (index < STINT_CLASSES) {
        struct stint_class *class = &memory->classes[index];
        class->node = node;
        class->loans_left = draw_loans(memory, class, width);
        class->seen += class->loans_left + 1;
    }
    return node;
}

/* False once an exception or a switch of tasks has taken the thread out of the hook. */
INLINE bool is_still_inside(const struct stint_memory *memory, struct frame caller) {
    return may_be_inside(caller) &&
           (!remembers_stint(memory) || !checks_left(memory->checks, memory->check_count));
}

uint32_t stint_stack(struct lane *lane, uint32_t heap, size_t size, uintptr_t pc, uintptr_t sp,
                     uintptr_t fp) {
    struct frame caller = {pc, sp, fp};
    struct stint_memory *memory = &lane->stint;
    bool is_in_handler = lane != self.lanes[0];
    if (!is_in_handler && unlikely(!is_still_inside(memory, caller)))
        stint_end();
    if (unlikely(is_in_handler || !self.stint || caller.sp < stint.suspended_sp))
        return event_stack_with_extras(lane, caller.pc, caller.sp, caller.fp);
    stint.suspended_sp = 0; /* an exception may have skipped stint_resume */
    unsigned width = width_of(size), index = 2 * width + (heap != HEAP_MALLOC);
    if (likely(index < STINT_CLASSES && memory->classes[index].loans_left &&
               remembers_stint(memory))) {
        memory->classes[index].loans_left--;
        return memory->classes[index].node;
    }
    return take_sample(lane, index, width, caller);
}
