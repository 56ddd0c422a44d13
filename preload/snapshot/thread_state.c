#include "snapshot/thread_state.h"

#include <link.h>

#include "arch/interrupted.h"
#include "arch/thread_block.h"
#include "elf/dynamic.h"
#include "snapshot/memory.h"
#include "snapshot/output.h"
#include "store/stacks.h"
#include "unwind/modules.h"
#include "unwind/step.h"

/* A thread pointer points to glibc's block for the thread. Thread-local variables lie below it. */
static struct {
    size_t block_size, locals_size;   /* the second includes the first */
    uintptr_t own_distance, own_size; /* of the tracer's variables */
} shape = {.block_size = THREAD_BLOCK_SIZE};

/* The thread pointers of threads that were made, each at its hash. One may replace another. */
static uintptr_t made[2048];

static struct page_range main_stack;

/* The thread-local variables of the modules that were loaded with the program. */
static struct module_locals { uintptr_t module, distance, size; } module_locals[128];
static size_t module_count;

static int note_locals(struct dl_phdr_info *module, size_t size, void *unused) {
    for (int i = 0; i < module->dlpi_phnum && module->dlpi_tls_data; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type != PT_TLS)
            continue;
        struct module_locals locals = {module->dlpi_addr + segment->p_vaddr,
                                       (uintptr_t)__builtin_thread_pointer() -
                                           (uintptr_t)module->dlpi_tls_data,
                                       segment->p_memsz};
        if (module->dlpi_addr == tracer_image.module->l_addr) {
            shape.own_distance = locals.distance;
            shape.own_size = (locals.size + WORD - 1) & -(uintptr_t)WORD;
        } else if (module_count < COUNT_OF(module_locals) && locals.distance <= shape.locals_size) {
            module_locals[module_count++] = locals;
        }
    }
    return 0;
}

void thread_state_write_modules(void) {
    for (size_t i = 0; i < module_count; i++)
        OUTPUT_RECORD(SNAPSHOT_LOCALS, NUMBER(module_locals[i].module),
                      NUMBER(module_locals[i].distance), NUMBER(module_locals[i].size));
}

void thread_state_init(void) {
    void (*static_size)(size_t * size, size_t * alignment) =
        dynamic_find_in(loader_image.module, "_dl_get_tls_static_info").address;
    const uint32_t *block_size =
        dynamic_find_in(dynamic_module_named("libc.so"), "_thread_db_sizeof_pthread").address;
    if (block_size)
        shape.block_size = *block_size;
    shape.locals_size = shape.block_size;
    if (static_size)
        static_size(&shape.locals_size, &(size_t){0});
    dl_iterate_phdr(note_locals, NULL);
}

void thread_state_note_new(pthread_t thread) {
    STORE(made[hash_word(thread) / (UINT32_MAX / COUNT_OF(made) + 1)], thread);
}

/* ---- Stacks ---- */

struct thread_stack {
    uintptr_t start, end;       /* without the guard; both 0 if the block does not tell */
    bool has_guard;             /* so glibc mapped it, and the program did not */
    bool has_ended, is_awaited; /* the second: pthread_join may still fetch its result */
};

/* A detached thread is its own joiner. */
static bool is_detached(const uintptr_t *words, size_t count) {
    for (size_t i = THREAD_BLOCK_TID / WORD; i < count; i++)
        if (words[i] == words[0])
            return true;
    return false;
}

/* The block is at the top of the thread's stack. It has the stack's address, its size and its
 * guard's size side by side, at an offset that differs between versions. */
static struct thread_stack stack_from_block(uintptr_t pointer) {
    uintptr_t words[PAGE_BYTES / WORD];
    size_t count = shape.block_size < sizeof words ? shape.block_size / WORD : COUNT_OF(words);
    if (!memory_read(words, (void *)pointer, count * WORD) || words[0] != pointer)
        return (struct thread_stack){0};
    int32_t tid = (int32_t)words[THREAD_BLOCK_TID / WORD]; /* 0 once ended, and -1 once joined */
    for (size_t i = THREAD_BLOCK_TID / WORD; i + 2 < count; i++) {
        uintptr_t start = words[i], size = words[i + 1], guard = words[i + 2];
        if (start && start < pointer && guard % PAGE_BYTES == 0 && guard < pointer - start &&
            start + size - pointer < shape.block_size + PAGE_BYTES)
            return (struct thread_stack){start + guard, start + size, guard != 0, tid <= 0,
                                         tid >= 0 && !is_detached(words, count)};
    }
    return (struct thread_stack){0};
}

static struct thread_stack stack_of(const struct halt *halt) {
    struct thread_stack stack = stack_from_block(halt->thread_pointer);
    return stack.end ? stack : (struct thread_stack){main_stack.start, main_stack.end};
}

/* A thread that sleeps in a system call may have its arguments in the red zone. */
static uintptr_t lowest_in_use(const struct halt *halt) {
    return (halt->registers[DWARF_SP] - (halt->context ? RED_ZONE : 0)) & -(uintptr_t)WORD;
}

/* Of an ended thread, only glibc's own pointers count: the block's head has that to the table of
 * thread-local areas, and the rest has the result that pthread_join is still to fetch. */
static void lay_out_ended(struct layout *layout, uintptr_t pointer) {
    enum { HEAD_BYTES = 2 * WORD };
    struct thread_stack stack = stack_from_block(pointer);
    if (!stack.has_guard)
        return;
    layout_claim(layout, stack.start, stack.end, MAPPING_STACK);
    if (stack.has_ended)
        layout_mark_dead(layout, stack.start, pointer);
    if (stack.has_ended && !stack.is_awaited)
        layout_mark_dead(layout, pointer + HEAD_BYTES, stack.end);
}

static void lay_out_stopped(struct layout *layout, const struct halt *halt) {
    struct thread_stack stack = stack_of(halt);
    uintptr_t own = halt->thread_pointer - shape.own_distance, lowest = lowest_in_use(halt);
    if (stack.has_guard)
        layout_claim(layout, stack.start, stack.end, MAPPING_STACK);
    if (lowest > stack.start && lowest < stack.end)
        layout_mark_dead(layout, (stack.start + WORD - 1) & -(uintptr_t)WORD, lowest);
    layout_mark_dead(layout, own, own + shape.own_size);
}

void thread_state_lay_out(struct layout *layout, const struct stopped_thread *threads,
                          size_t count) {
    struct mapping mapping;
    for (const char *cursor = layout->text; layout_next_mapping(&cursor, &mapping);)
        if (mapping.kind == MAPPING_STACK)
            main_stack = (struct page_range){mapping.start, mapping.end};
    for (size_t i = 0; i < COUNT_OF(made); i++)
        if (made[i])
            lay_out_ended(layout, made[i]);
    for (size_t i = 0; i < count; i++)
        if (threads[i].halt)
            lay_out_stopped(layout, threads[i].halt);
}

/* ---- Records ---- */

static const struct spans *targets;

static void write_register(const char *name, uintptr_t value) {
    if (spans_find(targets, value))
        OUTPUT_RECORD(SNAPSHOT_REGISTER, TEXT(name), NUMBER(value));
}

static void write_vector_word(uintptr_t word) { write_register("vector", word); }

/* No vector register lasts through a call of libc, so those of a sleeping thread are stale. */
static void write_registers(const struct halt *halt) {
    for (int i = 0; i < DWARF_PC; i++)
        write_register(arch_register_name(i), halt->registers[i]);
    if (halt->context && !arch_is_at_system_call(halt->context))
        arch_each_vector_word(halt->context, write_vector_word);
}

struct stack_frame {
    uintptr_t start, end;
    uint32_t site, node;
};

/* Fills `frames` from the inside out, and returns their number. */
static size_t walk_frames(const struct halt *halt, struct stack_frame *frames) {
    struct readable_pages pages = {0};
    struct frame frame = {halt->registers[DWARF_PC] | (halt->context ? PC_INTERRUPTED : 0),
                          halt->registers[DWARF_SP], halt->registers[DWARF_FP]};
    size_t count = 0;
    bool is_whole = false;
    for (bool has_more = readable(&pages, frame.sp - RETURN_SLOT); has_more;) {
        struct landmark landmark = rules_find_quietly(frame.pc, true);
        uintptr_t start = count ? frame.sp : lowest_in_use(halt);
        has_more = step(&pages, &frame, landmark.rule);
        /* A signal's frame may lead to another stack. */
        bool has_end = has_more && rule_kind(landmark.rule) != RULE_SIGNAL;
        frames[count++] = (struct stack_frame){start, has_end ? frame.sp : start, landmark.site};
        is_whole = rule_kind(landmark.rule) == RULE_OUTERMOST || (has_more && !frame.pc);
        has_more &= !is_whole && count < TRACE_MAX_DEPTH;
    }
    struct stack stack = is_whole ? (struct stack){0} : stacks_cut(CUT_NO_RULE);
    for (size_t i = count; i-- > 0;) {
        stack = frames[i].site ? stacks_find(stack, frames[i].site) : stack;
        frames[i].node = stack.node;
    }
    return count;
}

void thread_state_write(const struct layout *layout, const struct stopped_thread *thread) {
    static const struct halt unknown;
    struct stack_frame frames[TRACE_MAX_DEPTH];
    const struct halt *halt = thread->halt ? thread->halt : &unknown;
    struct thread_stack stack = thread->halt ? stack_of(halt) : (struct thread_stack){0};
    size_t depth = thread->halt ? walk_frames(halt, frames) : 0;
    size_t locals_size = thread->halt ? shape.locals_size : 0;
    OUTPUT_RECORD(SNAPSHOT_THREAD, NUMBER(halt->id), NUMBER(thread->tid), NUMBER(thread->stop),
                  NUMBER(lowest_in_use(halt)), NUMBER(stack.start), NUMBER(stack.end - stack.start),
                  NUMBER(halt->thread_pointer),
                  NUMBER(locals_size ? halt->thread_pointer + shape.block_size - locals_size : 0),
                  NUMBER(locals_size), NUMBER(depth ? frames[0].node : 0));
    targets = &layout->targets;
    write_registers(halt);
    for (size_t i = 0; i < depth; i++)
        OUTPUT_RECORD(SNAPSHOT_FRAME, NUMBER(frames[i].start),
                      NUMBER(frames[i].end - frames[i].start), NUMBER(frames[i].node));
}
