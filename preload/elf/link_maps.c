#include "elf/link_maps.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/uio.h>

#include "base/sys.h"
#include "elf/loader.h"

/* Every glibc's link map is longer than MAP_BYTES, and has all that is read here within them. */
enum { MAP_BYTES = 1024, ATTEMPTS = 8, LONGEST_LIST = 1 << 16 };

/* The start of a link map. */
struct map_start {
    struct link_map public;
    const struct link_map *real; /* itself, except in a namespace's stand-in for the loader */
};

/* The fields from l_phdr on. Their order is the same in all versions, but their place is not. */
struct map_middle {
    const Elf64_Phdr *segments;
    uintptr_t entry;
    uint16_t segment_count, dynamic_count;
    uintptr_t scopes_versions_and_hashes[11];
    uint32_t open_count;
    uint32_t kind : 2, is_relocated : 1;
};

/* l_map_start and l_map_end. */
struct map_bounds {
    uintptr_t start, end;
};

/* Where those two parts lie in a link map. */
static size_t middle_offset, bounds_offset;

static const struct map_middle *middle_of(const void *map) {
    return (const void *)((const char *)map + middle_offset);
}

static const struct map_bounds *bounds_of(const void *map) {
    return (const void *)((const char *)map + bounds_offset);
}

/* The offset of the first word from `from` on that equals `value`; 0 if there is none. */
static size_t offset_of_word(const struct link_map *map, size_t from, uintptr_t value) {
    for (size_t at = from; at + sizeof(struct map_bounds) <= MAP_BYTES; at += WORD)
        if (*(const uintptr_t *)((const char *)map + at) == value)
            return at;
    return 0;
}

/* Finds the offsets by looking for values that are known otherwise: the address of the program's
 * segment headers, and that of the tracer's own first byte. The first call comes before there are
 * threads, or from the tracer's constructor, during which nothing is unloaded. */
static void find_layout(void) {
    extern const char own_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
    if (likely(LOAD(bounds_offset)))
        return;
    const struct link_map *program = _r_debug.r_map, *own = program;
    while (own->l_ld != _DYNAMIC && own->l_next)
        own = own->l_next;
    middle_offset = offset_of_word(program, sizeof(struct map_start), getauxval(AT_PHDR));
    STORE(bounds_offset,
          offset_of_word(own, middle_offset + sizeof(struct map_middle), (uintptr_t)own_start));
}

bool link_maps_covers(const struct link_map *module, uintptr_t address) {
    find_layout();
    return address >= bounds_of(module)->start && address < bounds_of(module)->end;
}

/* `map` is `module` or a copy of it. The module's own memory is read only if it holds `address`,
 * and the caller of image_find keeps such a module loaded. A signal handler or a forked child may
 * still see a module that dlclose has unmapped and not yet taken off the list. */
static bool match(const struct link_map *module, const struct link_map *map, uintptr_t address,
                  struct image *image) {
    const struct map_middle *middle = middle_of(map);
    if (!link_maps_covers(map, address) || !middle->is_relocated ||
        (_r_debug.r_state == RT_DELETE && !sys_readable((uintptr_t)map->l_ld)))
        return false;
    *image = (struct image){module, bounds_of(map)->start, bounds_of(map)->end};
    /* Other modules may lie between the segments of the program, or of the loader. */
    bool is_inside = false;
    for (size_t i = 0; i < middle->segment_count; i++) {
        const Elf64_Phdr *segment = &middle->segments[i];
        uintptr_t start = map->l_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME)
            image->unwind_index = (const uint8_t *)start;
        is_inside |= segment->p_type == PT_LOAD && address - start < segment->p_memsz;
    }
    return is_inside;
}

/* Searches from `module` to `last`, or to the end of the list. None of them may be unloaded. */
static bool search(const struct link_map *module, const struct link_map *last, uintptr_t address,
                   struct image *image) {
    for (; module; module = module == last ? NULL : module->l_next)
        if (match(module, module, address, image))
            return true;
    return false;
}

/* Where process_vm_readv is refused, as in qemu-user, the memory is probed and then read. */
static bool copy_map(void *copy, const struct link_map *module) {
    struct iovec to = {copy, MAP_BYTES}, from = {(void *)module, MAP_BYTES};
    long result = SYS(SYS_process_vm_readv, sys_tid(), &to, 1, &from, 1, 0);
    if (result >= 0 || result == -EFAULT)
        return result == MAP_BYTES;
    if (!sys_readable((uintptr_t)module) || !sys_readable((uintptr_t)module + MAP_BYTES - WORD))
        return false;
    memcpy(copy, module, MAP_BYTES);
    return true;
}

enum outcome { FOUND, ABSENT, LIST_CHANGED };

/* Searches a list that another thread may be changing. A copy is trusted only if it links back to
 * the map before it. */
static enum outcome search_copies(struct link_map *const *head, uintptr_t address,
                                  struct image *image) {
    union {
        struct map_start start;
        char bytes[MAP_BYTES];
    } copy = {0};
    const struct link_map *map = &copy.start.public, *previous = NULL, *module = LOAD(*head);
    for (size_t count = 0; module; count++) {
        if (count == LONGEST_LIST || !copy_map(&copy, module) || map->l_prev != previous)
            return LIST_CHANGED;
        const struct link_map *next = map->l_next;
        if (copy.start.real == module && match(module, map, address, image))
            return FOUND;
        /* A freed map's link may have been zeroed, which must not pass for the end of the list. */
        if (!next && previous && (!copy_map(&copy, previous) || map->l_next != module))
            return LIST_CHANGED;
        previous = module;
        module = next;
    }
    return ABSENT;
}

__attribute__((noinline)) static bool search_unlocked(struct link_map *const *head,
                                                      uintptr_t address, struct image *image) {
    enum outcome outcome = LIST_CHANGED;
    for (int attempt = 0; attempt < ATTEMPTS && outcome == LIST_CHANGED; attempt++)
        outcome = search_copies(head, address, image);
    return outcome == FOUND;
}

bool link_maps_find(uintptr_t address, struct image *image) {
    const struct link_map *last_permanent = loader_last_permanent();
    find_layout();
    if (search(_r_debug.r_map, last_permanent, address, image))
        return true;
    struct loader_hold hold;
    bool is_held = loader_try_hold(&hold), is_found = false;
    struct link_map *const *head;
    for (size_t i = 0; !is_found && (head = loader_namespace(i)); i++)
        is_found =
            is_held ? search(*head, NULL, address, image) : search_unlocked(head, address, image);
    if (is_held)
        loader_release(&hold);
    return is_found;
}
