/* Python's stacks are nodes of their own. As on the machine's stack, a walk goes outward until it
 * meets a frame of the thread's last stack, and checks the rest of that in place. */
#include "sources/python/python.h"

struct script_frame {
    uintptr_t address, instruction;
};

struct known_script {
    struct script_frame frame;
    struct stack stack;
};

enum { MEETING_PLACES = 256, RECENT_NODES = 1024 };

/* The thread's last Python stack. If it is all zeros, nothing is remembered. */
struct memory {
    size_t depth;
    uint32_t epoch, newest_node;
    uint16_t index_at[MEETING_PLACES]; /* by a frame's address: where it may be in `known` */
    struct recent_node {
        uint32_t machine, scripts, both;
    } recent[RECENT_NODES];
    struct known_script known[1 + TRACE_MAX_DEPTH]; /* [0] is the root, then inward */
    struct script_frame walked[TRACE_MAX_DEPTH];    /* innermost first */
} __attribute__((may_alias));
_Static_assert(sizeof(struct memory) <= sizeof((struct annotator_memory *)0)->interpreter,
               "it must fit into its room");

/* The pointer at that offset in the object; 0 if it cannot be read. */
INLINE uintptr_t follow(struct readable_pages *pages, uintptr_t object, intptr_t offset) {
    uintptr_t address = object + (uintptr_t)offset;
    return object && readable(pages, address) ? word_at(address) : 0;
}

INLINE bool frame_is_readable(struct readable_pages *pages, uintptr_t frame) {
    return frame && readable(pages, frame) &&
           readable_beside(pages, frame + FRAME_LAST_WORD, frame);
}

/* Whether C called the interpreter's loop to run this frame, or those inside it. */
INLINE bool is_entry(uintptr_t frame) {
    const uint8_t *bytes = (const uint8_t *)frame;
    return python.layout.frame_is_entry ? bytes[python.layout.frame_is_entry]
                                        : bytes[python.layout.frame_owner] >= FIRST_ENTRY_OWNER;
}

/* The instruction, which is even, with is_entry in its lowest bit. */
INLINE uintptr_t instruction_of(uintptr_t frame, size_t entry_flag) {
    uintptr_t instruction = word_at(frame + FRAME_INSTRUCTION);
    return entry_flag ? instruction | ((const uint8_t *)frame)[entry_flag] : instruction;
}

/* Returns the innermost frame that has changed, or whose caller has; the root if none has. */
INLINE const struct known_script *check(const struct known_script *known,
                                        const struct known_script *root, size_t entry_flag) {
    const size_t previous = python.layout.frame_previous;
    while (known != root &&
           instruction_of(known->frame.address, entry_flag) == known->frame.instruction &&
           word_at(known->frame.address + previous) == known[-1].frame.address)
        known--;
    return known;
}

INLINE uint16_t *meeting_place(struct memory *memory, uintptr_t frame) {
    return &memory->index_at[frame / WORD % MEETING_PLACES];
}

static uint32_t site_of(uintptr_t frame) {
    enum { REFERENCE_TAGS = 3 };
    return python_site(word_at(frame + python.layout.frame_code) & ~(uintptr_t)REFERENCE_TAGS,
                       word_at(frame + FRAME_INSTRUCTION));
}

static struct stack add_frame(struct stack stack, struct script_frame frame, bool *failed) {
    bool enters = is_entry(frame.address);
    uint32_t sites[] = {enters ? stacks_site(SITE_ENTRY, 0, 0) : SITE_UNSHOWN, SITE_UNSHOWN};
    if (!enters || python.layout.frame_is_entry)
        sites[1] = site_of(frame.address);
    for (size_t i = 0; i < COUNT_OF(sites); i++) {
        if (sites[i] == SITE_UNSHOWN)
            continue;
        stack = stacks_find(stack, sites[i]);
        *failed |= !stack.node;
    }
    return stack;
}

/* Makes the remembered stack consist of its `kept` outermost frames, and inside them the `count`
 * frames that were just walked. */
__attribute__((noinline)) static struct stack remember(struct memory *memory, size_t kept,
                                                       size_t count) {
    bool failed = false;
    for (memory->depth = kept; count-- > 0 && !failed;) {
        struct script_frame frame = memory->walked[count];
        struct stack stack = add_frame(memory->known[memory->depth].stack, frame, &failed);
        memory->known[++memory->depth] = (struct known_script){frame, stack};
        *meeting_place(memory, frame.address) = (uint16_t)memory->depth;
    }
    if (!failed)
        return memory->known[memory->depth].stack;
    memory->depth = 0;
    return stacks_cut(CUT_BUSY);
}

INLINE struct stack walk(struct memory *memory, struct readable_pages *pages, uintptr_t frame,
                         size_t entry_flag) {
    size_t count = 0, limit = memory->depth + 1; /* no frame from `limit` on can be met */
    for (; count < TRACE_MAX_DEPTH && frame_is_readable(pages, frame);
         frame = word_at(frame + python.layout.frame_previous)) {
        size_t index = *meeting_place(memory, frame);
        if (index < limit && memory->known[index].frame.address == frame &&
            index + count <= TRACE_MAX_DEPTH) {
            limit =
                (size_t)(check(&memory->known[index], memory->known, entry_flag) - memory->known);
            if (limit == 0)
                return count ? remember(memory, index, count) : memory->known[index].stack;
        }
        memory->walked[count++] = (struct script_frame){frame, instruction_of(frame, entry_flag)};
    }
    memory->known[0].stack =
        count == TRACE_MAX_DEPTH && frame ? stacks_cut(CUT_TOO_DEEP) : (struct stack){0};
    return remember(memory, 0, count);
}

/* Marks the machine frames that are the interpreter's loop, for which a stripped build may have no
 * name. An entry frame lies on the machine stack, inside the frame of the loop that it belongs to.
 * In 3.11, a C frame does so in its place. */
SLOW static void find_loops(struct walker *walker, uint32_t newest_node, uintptr_t frame,
                            uintptr_t c_frame) {
    const struct known_frame *known = &walker->known[walker->depth], *outermost = &walker->known[1];
    bool is_real = false;
    for (size_t count = 0; count < TRACE_MAX_DEPTH && frame_is_readable(&walker->pages, frame);
         count++, frame = word_at(frame + python.layout.frame_previous)) {
        /* A true entry frame has a real Python frame inside it. */
        is_real = is_entry(frame) && !python.layout.frame_is_entry ? is_real
                                                                   : site_of(frame) != SITE_UNSHOWN;
        if (!is_entry(frame))
            continue;
        uintptr_t address = python.layout.frame_is_entry ? c_frame : frame;
        c_frame =
            python.layout.frame_is_entry ? follow(&walker->pages, c_frame, C_FRAME_PREVIOUS) : 0;
        while (known > outermost && known[-1].frame.sp <= address)
            known--;
        if (known == outermost || known->stack.node <= newest_node)
            return;
        if (is_real && known->frame.sp <= address &&
            image_contains(&python.image, known->frame.pc & ~PC_INTERRUPTED))
            stacks_site(SITE_LOOP, 0, rules_find(known->frame.pc).site);
    }
}

SLOW static void start_afresh(struct memory *memory) {
    memory->depth = 0;
    memory->epoch = python_places_ready() ? LOAD(python_places_epoch) : 0;
}

uint32_t python_annotate(struct walker *walker, struct annotator_memory *room, uint32_t node) {
    struct memory *memory = (struct memory *)room->interpreter;
    uintptr_t first =
        follow(&walker->pages, (uintptr_t)python.thread_state(), python.layout.current_frame);
    uintptr_t frame = python.layout.frame_in_c_frame < 0
                          ? first
                          : follow(&walker->pages, first, python.layout.frame_in_c_frame);
    if (!frame)
        return node;
    /* A CPU sample may interrupt while a frame is half linked, so it trusts nothing that was
     * remembered. */
    if (unlikely(memory->epoch != LOAD(python_places_epoch) || walker->interrupted)) {
        start_afresh(memory);
        if (!memory->epoch)
            return node;
    }
    if (unlikely(node > memory->newest_node) && walker->depth &&
        walker->known[walker->depth].stack.node == node) {
        find_loops(walker, memory->newest_node, frame, first);
        memory->newest_node = node;
    }
    size_t entry_flag = python.layout.frame_is_entry;
    uint32_t scripts = (entry_flag ? walk(memory, &walker->pages, frame, entry_flag)
                                   : walk(memory, &walker->pages, frame, 0))
                           .node;
    struct recent_node *recent = &memory->recent[(node ^ scripts * 7) % RECENT_NODES];
    if (unlikely(recent->machine != node || recent->scripts != scripts))
        *recent = (struct recent_node){
            node, scripts,
            stacks_annotate(node, scripts ? stacks_site(SITE_SCRIPTS, 0, scripts) : 0)};
    return recent->both;
}
