#include "elf/stubs.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/sys.h"

enum { LONGEST_STUB = LONGEST_PATCH * LONGEST_MOVED + FAR_JUMP_SIZE, MAX_PIECES = 4096 };

/* A piece is a part of a stub that stands for one instruction of a function. */
static struct piece { uintptr_t start, end, origin; } pieces[MAX_PIECES];
static size_t piece_count;

/* The unused part of the page that the last stubs went into. */
static uintptr_t room_start, room_end;

/* Once the table is full, a CPU sample that lands in a new stub gets a cut stack. */
static void add_piece(uintptr_t start, size_t size, uintptr_t origin) {
    if (piece_count < MAX_PIECES) {
        pieces[piece_count] = (struct piece){start, start + size, origin};
        STORE(piece_count, piece_count + 1);
    }
}

uintptr_t stubs_origin(uintptr_t address) {
    for (size_t i = LOAD(piece_count); i-- > 0;)
        if (address >= pieces[i].start && address < pieces[i].end)
            return pieces[i].origin;
    return address;
}

/* True if a mapping at `address` could stop the main thread's stack or the heap from growing. */
static bool is_in_the_way(uintptr_t address) {
    const uint64_t margin = 256 << 20, largest_stack = (uint64_t)1 << 40;
    struct rlimit stack = {0};
    SYS(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &stack);
    uint64_t stack_size = stack.rlim_cur < largest_stack ? stack.rlim_cur : largest_stack;
    return getauxval(AT_EXECFN) - address < stack_size + margin / 2 ||
           address - (uintptr_t)SYS(SYS_brk, 0) < margin;
}

static bool map_at(uintptr_t start, size_t size) {
    if (is_in_the_way(start))
        return false;
    long pages = SYS(SYS_mmap, start, size, PROT_READ | PROT_EXEC,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1);
    if (pages > 0 && pages != (long)start) /* an old kernel takes the address as a hint */
        SYS(SYS_munmap, pages, size);
    return pages > 0 && pages == (long)start;
}

/* Makes sure that there is room for one more stub within reach of `address`. */
static bool find_room(uintptr_t address) {
    enum { STRIDE = 1 << 20 };
    if (room_end - room_start >= LONGEST_STUB &&
        room_start - address + NEAR_REACH < (uintptr_t)2 * NEAR_REACH)
        return true;
    for (uintptr_t distance = STRIDE; distance < NEAR_REACH; distance += STRIDE) {
        const uintptr_t sides[] = {address - distance, address + distance};
        for (size_t i = 0; i < COUNT_OF(sides); i++) {
            uintptr_t page = sides[i] & -(uintptr_t)PAGE_BYTES;
            if (map_at(page, PAGE_BYTES)) {
                room_start = page;
                room_end = page + PAGE_BYTES;
                return true;
            }
        }
    }
    return false;
}

/* The pages stay executable meanwhile, since other threads may be running their earlier stubs. */
static bool write_code(uintptr_t place, const uint8_t *code, size_t size) {
    uintptr_t start = place & -(uintptr_t)PAGE_BYTES, length = place + size - start;
    if (SYS(SYS_mprotect, start, length, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return false;
    memcpy((void *)place, code, size);
    SYS(SYS_mprotect, start, length, PROT_READ | PROT_EXEC);
    return true;
}

static bool write_jump(uintptr_t place, uintptr_t origin, uintptr_t target) {
    uint8_t jump[FAR_JUMP_SIZE];
    arch_far_jump(jump, target);
    add_piece(place, sizeof jump, origin);
    return write_code(place, jump, sizeof jump);
}

uintptr_t stubs_add_jump_near(uintptr_t origin, uintptr_t target) {
    if (!find_room(origin))
        return 0;
    uintptr_t place = room_start;
    room_start += FAR_JUMP_SIZE;
    return write_jump(place, origin, target) ? place : 0;
}

bool stubs_add_jump_at(uintptr_t place, uintptr_t origin, uintptr_t target) {
    uintptr_t page = place & -(uintptr_t)PAGE_BYTES;
    return map_at(page, place + FAR_JUMP_SIZE - page) && write_jump(place, origin, target);
}

uintptr_t stubs_add_prologue(const struct prologue *prologue) {
    if (!find_room(prologue->site))
        return 0;
    uint8_t code[LONGEST_STUB];
    uintptr_t start = room_start, rest = prologue->site;
    for (size_t i = 0; i < prologue->count; i++) {
        const struct instruction *each = &prologue->instructions[i];
        size_t size = arch_move_instruction(each, code + (room_start - start), room_start);
        if (!size)
            return 0;
        add_piece(room_start, size, each->address);
        /* After a moved call's push, the stack looks as it does at the start of any function. */
        if (each->flow == FLOW_CALL)
            add_piece(room_start + MOVED_CALL_PUSH_SIZE, size - MOVED_CALL_PUSH_SIZE,
                      prologue->function);
        room_start += size;
        rest += each->size;
    }
    arch_far_jump(code + (room_start - start), rest);
    add_piece(room_start, FAR_JUMP_SIZE, rest);
    room_start += FAR_JUMP_SIZE;
    return write_code(start, code, room_start - start) ? start : 0;
}
