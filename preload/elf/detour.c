/* A jump takes five bytes, which often hold several instructions. A thread that was preempted
 * after the first of those would resume in the middle of the jump. There are three ways to avoid
 * that, which detour_install tries in turn.
 *
 * The third way cannot see a thread that a signal handler has interrupted inside the prologue, if
 * that handler is still running. */
#include "elf/detour.h"

#include <linux/membarrier.h>
#include <pthread.h>

#include "arch/thread_block.h"
#include "base/sys.h"
#include "base/threads.h"
#include "elf/image.h"
#include "elf/stubs.h"

/* glibc has had this since 2.32. */
extern char __libc_single_threaded __attribute__((weak));

static bool is_starting = true;
static const struct link_map *unused_module;

/* The patch that is being written behind a closed gate, if `site` is set. */
static struct {
    uintptr_t site;
    size_t size;
    uint8_t bytes[LONGEST_PATCH];
} pending;

/* A child that is forked while a gate is closed has no thread that would open it. It also has no
 * thread in the prologue, so the whole patch can be written at once. */
static void finish_pending_patch(void) {
    if (pending.site)
        memcpy((void *)pending.site, pending.bytes, pending.size);
    pending.site = 0;
}

void detour_end_start_up(void) {
    is_starting = false;
    pthread_atfork(NULL, NULL, finish_pending_patch);
}

void detour_set_unused(const struct link_map *module) { unused_module = module; }

bool detour_is_alone(void) {
    return is_starting && (&__libc_single_threaded ? __libc_single_threaded
                                                   : !thread_block_read(THREAD_BLOCK_HAS_THREADS));
}

static bool is_in_one_block(uintptr_t place, size_t size) {
    return place % FETCH_BLOCK + size <= FETCH_BLOCK;
}

/* Changes up to a word of bytes within one fetch block, by a single store. */
static void store_at_once(uintptr_t place, const void *bytes, size_t size) {
    typedef uint64_t __attribute__((aligned(1), may_alias)) unaligned_word;
    size_t offset = is_in_one_block(place, WORD) ? 0 : place % FETCH_BLOCK - (FETCH_BLOCK - WORD);
    volatile unaligned_word *window = (volatile unaligned_word *)(place - offset);
    uint64_t word = *window;
    memcpy((uint8_t *)&word + offset, bytes, size);
    *window = word;
}

/* Makes every processor drop the instructions that it has fetched ahead. */
static void synchronize_processors(void) {
    SYS(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
}

/* Copies the prologue and publishes the copy in `*real`. Returns the copy's address, or 0. */
static uintptr_t move(const struct prologue *prologue, void **real) {
    uintptr_t copy = stubs_add_prologue(prologue);
    if (copy)
        STORE(*real, (void *)copy);
    return copy;
}

/* The first way: if no thread can be between the instructions, the jump is simply stored. */
static bool install_plainly(const struct prologue *prologue, uintptr_t hook, void **real) {
    bool is_atomic = is_in_one_block(prologue->site, NEAR_JUMP_SIZE);
    bool is_unused = unused_module && image_module_covers(unused_module, prologue->site);
    if (!is_unused && !detour_is_alone() && !(is_atomic && prologue->count == 1))
        return false;
    uintptr_t stub = stubs_add_jump_near(prologue->site, hook);
    if (!stub || !move(prologue, real))
        return false;
    uint8_t jump[NEAR_JUMP_SIZE];
    arch_near_jump(jump, prologue->site, stub);
    if (is_atomic)
        store_at_once(prologue->site, jump, sizeof jump);
    else
        memcpy((void *)prologue->site, jump, sizeof jump);
    return true;
}

/* The second way overwrites only the first instruction. The bytes after it stay as they are, and
 * also serve as the high bytes of the jump's distance. That dictates where the jump leads, so it
 * works only if that address is free. */
static bool install_overlapping(const struct prologue *prologue, uintptr_t hook, void **real) {
    enum { ATTEMPTS = 16 };
    struct prologue first = *prologue;
    first.count = 1;
    size_t size = first.instructions[0].size;
    if (size >= NEAR_JUMP_SIZE || !is_in_one_block(first.site, size))
        return false;
    uint8_t jump[NEAR_JUMP_SIZE] = {NEAR_JUMP_OPCODE};
    memcpy(jump + size, (const void *)(first.site + size), sizeof jump - size);
    /* The highest of the distance's bytes that we may choose, if any, selects among pages. */
    for (unsigned attempt = 0; attempt < (size > 2 ? ATTEMPTS : 1); attempt++) {
        if (attempt)
            jump[size - 1] += 256 / ATTEMPTS;
        if (stubs_add_jump_at(arch_near_jump_target(jump, first.site), first.site, hook)) {
            if (!move(&first, real))
                return false;
            store_at_once(first.site, jump, size);
            return true;
        }
    }
    return false;
}

/* Chooses the last byte of the near jump in `jump`, which will lie at `from`, so that it leads to a
 * free address. Puts a far jump to `target` there. */
static bool aim(uint8_t *jump, uintptr_t from, uintptr_t target) {
    for (int byte = UINT8_MAX; byte >= 0; byte--) {
        jump[NEAR_JUMP_SIZE - 1] = (uint8_t)byte;
        if (stubs_add_jump_at(arch_near_jump_target(jump, from), from, target))
            return true;
    }
    return false;
}

/* The third way closes a gate: it overwrites one instruction with a spin, and waits until the
 * threads that are past the gate have left the prologue.
 *
 * A spin does not fit into an instruction of one byte, such as a push. So the gate comes after any
 * such instructions, and threads may be at each of them to the end. Each therefore becomes the
 * opcode of a jump of its own, and these jumps overlap. The first leads to the hook, and each of
 * the others to the copy of the instruction that it replaces. */
static bool install_behind_gate(const struct prologue *shortest, uintptr_t hook, void **real) {
    size_t gate = 0;
    while (gate < shortest->count && shortest->instructions[gate].size < SPIN_SIZE)
        gate++;
    size_t size = gate + NEAR_JUMP_SIZE;
    uintptr_t site = shortest->site;
    struct prologue prologue;
    if (!is_in_one_block(site + gate, SPIN_SIZE) ||
        !prologue_read(&prologue, shortest->function, size) || gate >= prologue.count)
        return false;
    uintptr_t copy = move(&prologue, real);
    uint8_t patch[LONGEST_PATCH] = {0}, original[SPIN_SIZE];
    memset(patch, NEAR_JUMP_OPCODE, gate + 1);
    for (size_t i = 0; i <= gate; i++)
        if (!copy || !aim(patch + i, site + i, i ? copy + i : hook))
            return false;

    SYS(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE);
    memcpy(original, (const void *)(site + gate), SPIN_SIZE);
    memcpy(pending.bytes, patch, pending.size = size);
    STORE(pending.site, site);
    store_at_once(site + gate, SPIN_INSTRUCTION, SPIN_SIZE);
    synchronize_processors();
    /* A thread that sleeps in a system call may restart it, two bytes before its pc. */
    if (!threads_wait_until_outside(site + gate + 1, site + size + 2)) {
        store_at_once(site + gate, original, SPIN_SIZE);
        STORE(pending.site, 0);
        return false;
    }
    size_t tail = gate + SPIN_SIZE;
    memcpy((void *)(site + tail), patch + tail, size - tail);
    synchronize_processors();
    store_at_once(site + gate, patch + gate, SPIN_SIZE);
    for (size_t i = gate; i-- > 0;) {
        synchronize_processors();
        store_at_once(site + i, patch + i, 1);
    }
    STORE(pending.site, 0);
    return true;
}

bool detour_install(const struct prologue *prologue, uintptr_t hook, void **real) {
    if (prologue->count == 0)
        return install_plainly(prologue, hook, real);
    return install_plainly(prologue, hook, real) || install_overlapping(prologue, hook, real) ||
           install_behind_gate(prologue, hook, real);
}
