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

/* Offsets that only 3.11 has. */
enum { FRAME_ENTRY_FLAG = 68, C_FRAME_PREVIOUS = 16 };

enum { MEETING_PLACES = 256 };

/* The thread's last Python stack. If it is all zeros, nothing is remembered. */
struct memory {
    size_t depth;
    uint32_t epoch, newest_node;
    uint32_t entry_site;               /* the SITE_ENTRY, or 0 until it is needed */
    uint16_t index_at[MEETING_PLACES]; /* by a frame's address: where it may be in `known` */
    struct known_script known[1 + TRACE_MAX_DEPTH]; /* [0] is the root, then inward */
    struct script_frame walked[TRACE_MAX_DEPTH];    /* innermost first */
} __attribute__((may_alias));
_Static_assert(sizeof(struct memory) + ROOM_FOR_OBJECTS <=
                   sizeof((struct annotator_memory *)0)->interpreter,
               "it must fit into its room");

/* The pointer at that offset in the object; 0 if it cannot be read. */
INLINE uintptr_t follow(struct readable_pages *pages, uintptr_t object, intptr_t offset) {
    uintptr_t address = object + (uintptr_t)offset;
    return object && readable(pages, address) ? word_at(address) : 0;
}

INLINE bool frame_is_readable(struct readable_pages *pages, uintptr_t frame) {
    return frame && readable(pages, frame) &&
           readable_beside(pages, frame + python.layout.frame_last_word, frame);
}

INLINE bool is_entry(uintptr_t frame, enum frame_style style) {
    enum { FIRST_ENTRY_OWNER = 3 };
    const uint8_t *bytes = (const uint8_t *)frame;
    if (style == FRAMES_WITH_ENTRIES)
        return bytes[python.layout.frame_owner] >= FIRST_ENTRY_OWNER;
    return style == FRAMES_AS_OBJECTS || bytes[FRAME_ENTRY_FLAG];
}

/* A value that changes whenever the frame's sites may. An instruction's address is even, which
 * leaves its lowest bit for the flag of an entry. */
INLINE uintptr_t instruction_of(uintptr_t frame, enum frame_style style) {
    uintptr_t field = frame + python.layout.frame_instruction;
    if (style == FRAMES_AS_OBJECTS)
        return python_indexed_instruction(word_at(frame + python.layout.frame_code),
                                          *(const int *)field >> python.layout.frame_index_shift);
    return word_at(field) |
           (style == FRAMES_WITH_FLAGS ? ((const uint8_t *)frame)[FRAME_ENTRY_FLAG] : 0);
}

/* Returns the innermost frame that has changed, or whose caller has; the root if none has. */
INLINE const struct known_script *check(const struct known_script *known,
                                        const struct known_script *root, enum frame_style style) {
    const size_t previous = python.layout.frame_previous;
    while (known != root &&
           instruction_of(known->frame.address, style) == known->frame.instruction &&
           word_at(known->frame.address + previous) == known[-1].frame.address)
        known--;
    return known;
}

INLINE uint16_t *meeting_place(struct memory *memory, uintptr_t frame) {
    return &memory->index_at[frame / WORD % MEETING_PLACES];
}

/* Given an instruction in a thread's copy of the bytecode, returns the same one in the code object
 * itself. The array of copies begins with its length. */
static uintptr_t in_original(struct readable_pages *pages, uintptr_t frame, uintptr_t code,
                             uintptr_t instruction) {
    intptr_t index = *(const int32_t *)(frame + python.layout.frame_copy);
    if (index == 0)
        return instruction;
    uintptr_t copies = follow(pages, code, python.layout.code_copies);
    uintptr_t copy = follow(pages, copies, (1 + index) * WORD);
    return copy ? instruction - copy + code + python.layout.code_bytecode : 0;
}

INLINE uint32_t site_of(struct readable_pages *pages, struct script_frame frame,
                        enum frame_style style) {
    enum { REFERENCE_TAGS = 3 };
    uintptr_t code = word_at(frame.address + python.layout.frame_code) & ~(uintptr_t)REFERENCE_TAGS;
    if (style == FRAMES_WITH_FLAGS)
        frame.instruction &= ~(uintptr_t)1;
    if (style == FRAMES_WITH_ENTRIES && unlikely(python.layout.frame_copy))
        frame.instruction = in_original(pages, frame.address, code, frame.instruction);
    return python_site(code, frame.instruction);
}

INLINE struct stack add_frame(struct memory *memory, struct readable_pages *pages,
                              struct stack stack, struct script_frame frame, enum frame_style style,
                              bool *failed) {
    bool enters = is_entry(frame.address, style);
    if (unlikely(!memory->entry_site) && enters)
        memory->entry_site = stacks_site(SITE_ENTRY, 0, 0);
    uint32_t sites[] = {enters ? memory->entry_site : SITE_UNSHOWN, SITE_UNSHOWN};
    if (!enters || style != FRAMES_WITH_ENTRIES)
        sites[1] = site_of(pages, frame, style);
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
INLINE struct stack remember_in(enum frame_style style, struct memory *memory,
                                struct readable_pages *pages, size_t kept, size_t count) {
    bool failed = false;
    for (memory->depth = kept; count-- > 0 && !failed;) {
        struct script_frame frame = memory->walked[count];
        struct stack stack =
            add_frame(memory, pages, memory->known[memory->depth].stack, frame, style, &failed);
        memory->known[++memory->depth] = (struct known_script){frame, stack};
        *meeting_place(memory, frame.address) = (uint16_t)memory->depth;
    }
    if (!failed)
        return memory->known[memory->depth].stack;
    memory->depth = 0;
    return stacks_cut(CUT_BUSY);
}

/* Each style has its own copy of remember_in, which stays out of the walk's loop. */
#define REMEMBER_AS(name, style)                                                                   \
    __attribute__((noinline)) static struct stack name(                                            \
        struct memory *memory, struct readable_pages *pages, size_t kept, size_t count) {          \
        return remember_in(style, memory, pages, kept, count);                                     \
    }
REMEMBER_AS(remember_with_entries, FRAMES_WITH_ENTRIES)
REMEMBER_AS(remember_with_flags, FRAMES_WITH_FLAGS)
REMEMBER_AS(remember_as_objects, FRAMES_AS_OBJECTS)

INLINE struct stack walk(struct memory *memory, struct readable_pages *pages, uintptr_t frame,
                         enum frame_style style) {
    __typeof__(remember_with_entries) *remember =
        style == FRAMES_WITH_ENTRIES ? remember_with_entries
        : style == FRAMES_WITH_FLAGS ? remember_with_flags
                                     : remember_as_objects;
    size_t count = 0, limit = memory->depth + 1; /* no frame from `limit` on can be met */
    for (; count < TRACE_MAX_DEPTH && frame_is_readable(pages, frame);
         frame = word_at(frame + python.layout.frame_previous)) {
        size_t index = *meeting_place(memory, frame);
        if (index < limit && memory->known[index].frame.address == frame &&
            index + count <= TRACE_MAX_DEPTH) {
            limit = (size_t)(check(&memory->known[index], memory->known, style) - memory->known);
            if (limit == 0)
                return count ? remember(memory, pages, index, count) : memory->known[index].stack;
        }
        memory->walked[count++] = (struct script_frame){frame, instruction_of(frame, style)};
    }
    memory->known[0].stack =
        count == TRACE_MAX_DEPTH && frame ? stacks_cut(CUT_TOO_DEEP) : (struct stack){0};
    return remember(memory, pages, 0, count);
}

/* Each style gets a copy of the walk, so that no frame pays for the choice. */
INLINE struct stack walk_any_style(struct memory *memory, struct readable_pages *pages,
                                   uintptr_t frame) {
    if (python.layout.style == FRAMES_WITH_ENTRIES)
        return walk(memory, pages, frame, FRAMES_WITH_ENTRIES);
    if (python.layout.style == FRAMES_WITH_FLAGS)
        return walk(memory, pages, frame, FRAMES_WITH_FLAGS);
    return walk(memory, pages, frame, FRAMES_AS_OBJECTS);
}

/* Does the job of find_loops where frames are objects, which do not lie on the machine stack. */
static void find_loops_by_code(struct walker *walker, uint32_t newest_node) {
    for (const struct known_frame *known = &walker->known[walker->depth];
         known > walker->known && known->stack.node > newest_node; known--) {
        uintptr_t pc = known->frame.pc & ~PC_INTERRUPTED;
        for (size_t i = 0; i < COUNT_OF(python.loop_parts); i++)
            if (pc - python.loop_parts[i].start < python.loop_parts[i].size)
                stacks_site(SITE_LOOP, 0, rules_find(known->frame.pc).site);
    }
}

/* Marks the machine frames that are the interpreter's loop, for which a stripped build may have no
 * name. An entry frame lies on the machine stack, inside the frame of the loop that it belongs to.
 * In 3.11, a C frame does so in its place. */
SLOW static void find_loops(struct walker *walker, uint32_t newest_node, uintptr_t frame,
                            uintptr_t c_frame) {
    const struct known_frame *known = &walker->known[walker->depth], *outermost = &walker->known[1];
    enum frame_style style = python.layout.style;
    if (style == FRAMES_AS_OBJECTS) {
        find_loops_by_code(walker, newest_node);
        return;
    }
    bool is_real = false, has_flags = style == FRAMES_WITH_FLAGS;
    for (size_t count = 0; count < TRACE_MAX_DEPTH && frame_is_readable(&walker->pages, frame);
         count++, frame = word_at(frame + python.layout.frame_previous)) {
        struct script_frame both = {frame, instruction_of(frame, style)};
        /* A true entry frame has a real Python frame inside it. */
        is_real = is_entry(frame, style) && !has_flags
                      ? is_real
                      : site_of(&walker->pages, both, style) != SITE_UNSHOWN;
        if (!is_entry(frame, style))
            continue;
        uintptr_t address = has_flags ? c_frame : frame;
        c_frame = has_flags ? follow(&walker->pages, c_frame, C_FRAME_PREVIOUS) : 0;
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

INLINE uint32_t annotate(struct walker *walker, struct annotator_memory *room, uint32_t node,
                         bool is_alone) {
    struct memory *memory = (struct memory *)room->interpreter;
    uintptr_t first =
        follow(&walker->pages, (uintptr_t)python.thread_state(), python.layout.current_frame);
    uintptr_t frame = python.layout.frame_in_c_frame < 0
                          ? first
                          : follow(&walker->pages, first, python.layout.frame_in_c_frame);
    if (!frame)
        return node;
    /* From 3.15 on, a thread has an entry frame even while it runs no Python code. */
    if (is_alone && python.layout.style == FRAMES_WITH_ENTRIES &&
        (!frame_is_readable(&walker->pages, frame) || is_entry(frame, FRAMES_WITH_ENTRIES)))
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
    return stacks_join(node, walk_any_style(memory, &walker->pages, frame));
}

uint32_t python_annotate(struct walker *walker, struct annotator_memory *room, uint32_t node) {
    return annotate(walker, room, node, false);
}

uint32_t python_frames_alone(struct walker *walker, struct annotator_memory *room) {
    return annotate(walker, room, 0, true);
}
