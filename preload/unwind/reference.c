#include "unwind/reference.h"

#include <dlfcn.h>
#include <libunwind.h>
#include <sys/mman.h>

#include "arch/libunwind_names.h"
#include "base/after_fork.h"
#include "elf/patch.h"
#include "store/tracer.h"
#include "unwind/modules.h"

enum { MAX_OWN_FRAMES = 16 };

static struct {
    __typeof__(unw_create_addr_space) *create_addr_space;
    __typeof__(unw_set_caching_policy) *set_caching_policy;
    __typeof__(unw_flush_cache) *flush_cache;
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_reg;
    int (*dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
                                     unw_proc_info_t *, int, void *);
} api;

static unw_addr_space_t address_space;
static uint32_t cached_epoch;
static unsigned walks_under_way;

struct target {
    uintptr_t registers[DWARF_REGISTERS];
    struct readable_pages *pages;
};

static int find_proc_info(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
                          int need_unwind_info, void *target) {
    struct fde fde;
    if (!rules_find_fde(address, &fde))
        return -UNW_EINVALIDIP; /* UNW_ENOINFO would make it guess from frame pointers */
    /* A JIT's tables have no index, so libunwind gets one with this single entry. */
    static const unw_word_t both_at_distance_0 = 0;
    unw_dyn_info_t table = {.start_ip = fde.start,
                            .end_ip = fde.start + fde.size,
                            .format = UNW_INFO_FORMAT_IP_OFFSET,
                            .u.rti = {.segbase = (unw_word_t)fde.bytes,
                                      .table_data = (unw_word_t)&both_at_distance_0,
                                      .table_len = 1}};
    int result =
        api.dwarf_search_unwind_table(space, address, &table, info, need_unwind_info, target);
    return result == -UNW_ENOINFO ? -UNW_EINVALIDIP : result;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *target) {}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *list, void *target) {
    *list = 0;
    return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                      void *target) {
    if (write || !readable(((struct target *)target)->pages, address))
        return -UNW_EINVAL;
    *value = word_at(address);
    return 0;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                      void *target) {
    if (write || number < 0 || number >= DWARF_REGISTERS)
        return -UNW_EBADREG;
    *value = ((struct target *)target)->registers[number];
    return 0;
}

/* libunwind's set-up opens a pipe and tries mincore, for its local interface, which is not used
 * here. The program must not find descriptors taken, and a sandbox may kill it for mincore. */
static int refuse(void) { return -1; }

static void *allocate_for_libunwind(size_t count, size_t size) { return pages_map(count * size); }

static void *map_for_libunwind(void *address, size_t size) {
    void *pages = pages_map(size);
    return pages ? pages : MAP_FAILED;
}

static int unmap_for_libunwind(void *pages, size_t size) {
    pages_unmap(pages, size);
    return 0;
}

/* Makes libunwind take its memory from the tracer, and skip the calls that it can do without. It
 * calls malloc or calloc only for the address space, which is never freed. */
static bool confine(void *library) {
    static const struct {
        const char *name;
        const void *function;
    } replacements[] = {{"mincore", refuse},         {"pipe2", refuse},
                        {"malloc", pages_map},       {"calloc", allocate_for_libunwind},
                        {"mmap", map_for_libunwind}, {"munmap", unmap_for_libunwind}};
    struct link_map *module;
    if (dlinfo(library, RTLD_DI_LINKMAP, &module) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(replacements); i++)
        if (dynamic_imports(module, replacements[i].name) &&
            !patch_import(module, replacements[i].name, replacements[i].function, &(void *){NULL}))
            return false;
    return true;
}

/* Lists the modules of the library's namespace as the tracer's memory. All namespaces share the
 * loader. Nothing is ever unloaded from this one, so its list is safe to walk. */
static void adopt_namespace(void *library) {
    struct link_map *module = NULL;
    struct image image;
    for (dlinfo(library, RTLD_DI_LINKMAP, &module); module; module = module->l_next)
        if (image_find((uintptr_t)module->l_ld, &image) && image.start != loader_image.start)
            pages_adopt(image.start, image.end);
}

#define BIND(library, name) (api.name = dlsym(library, LIBUNWIND_PREFIX #name))

bool reference_load(void) {
    Lmid_t namespace;
    /* A program may bring a glibc of its own. The namespace must get that libc too, since no other
     * works with the program's loader. */
    const struct link_map *programs_libc = dynamic_module_named("libc.so");
    void *libc = programs_libc ? dlmopen(LM_ID_NEWLM, programs_libc->l_name, RTLD_LAZY) : NULL;
    void *base = libc && dlinfo(libc, RTLD_DI_LMID, &namespace) == 0
                     ? dlmopen(namespace, LIBUNWIND_FOLDER "/" LIBUNWIND_BASE_FILE, RTLD_LAZY)
                     : NULL;
    void *remote =
        base ? dlmopen(namespace, LIBUNWIND_FOLDER "/" LIBUNWIND_REMOTE_FILE, RTLD_LAZY) : NULL;
    if (!remote || !BIND(remote, create_addr_space) || !BIND(remote, set_caching_policy) ||
        !BIND(remote, flush_cache) || !BIND(remote, init_remote) || !BIND(remote, step) ||
        !BIND(remote, get_reg) || !BIND(remote, dwarf_search_unwind_table) || !confine(remote)) {
        while (dlerror())
            continue;
        return false;
    }
    unw_accessors_t accessors = {.find_proc_info = find_proc_info,
                                 .put_unwind_info = put_unwind_info,
                                 .get_dyn_info_list_addr = get_dyn_info_list_addr,
                                 .access_mem = access_mem,
                                 .access_reg = access_reg};
    adopt_namespace(libc);
    unw_addr_space_t space = api.create_addr_space(&accessors, 0);
    if (space)
        api.set_caching_policy(space, UNW_CACHE_GLOBAL);
    STORE(address_space, space);
    return space != NULL;
}

AFTER_FORK(drop_if_locked) {
    /* A thread of the parent was inside libunwind, and may have held one of its locks. The child
     * must do without libunwind. */
    if (walks_under_way)
        address_space = NULL;
}

static struct frame frame_at(unw_cursor_t *cursor) {
    struct frame frame = {0};
    api.get_reg(cursor, UNW_REG_IP, &frame.pc);
    api.get_reg(cursor, UNW_REG_SP, &frame.sp);
    return frame;
}

static bool leave_own_frames(unw_cursor_t *cursor, struct frame caller) {
    for (int i = 0; i < MAX_OWN_FRAMES && api.step(cursor) > 0; i++) {
        struct frame frame = frame_at(cursor);
        if (frame.sp == caller.sp)
            return frame.pc == caller.pc;
    }
    return false;
}

static size_t collect(unw_cursor_t *cursor, uintptr_t interrupted, struct walked_frame *frames,
                      struct stack *root) {
    for (size_t count = 0;;) {
        struct frame frame = frame_at(cursor);
        frame.pc |= interrupted;
        struct landmark landmark = rules_find(frame.pc);
        frames[count++] = (struct walked_frame){frame, landmark};
        enum rule_kind kind = rule_kind(landmark.rule);
        interrupted = kind == RULE_SIGNAL ? PC_INTERRUPTED : 0;
        int result = api.step(cursor);
        if (result > 0 && count < TRACE_MAX_DEPTH)
            continue;
        *root = result > 0                              ? stacks_cut(CUT_TOO_DEEP)
                : kind == RULE_NONE                     ? stacks_cut(CUT_NO_RULE)
                : result == 0 || kind == RULE_OUTERMOST ? (struct stack){0}
                                                        : stacks_cut(CUT_BAD_RULE);
        return count;
    }
}

static void begin_walk(unw_addr_space_t space) {
    ADD(walks_under_way, 1);
    uint32_t epoch = LOAD(tracer.epoch);
    if (LOAD(cached_epoch) != epoch) {
        api.flush_cache(space, 0, 0);
        STORE(cached_epoch, epoch);
    }
}

__attribute__((noinline)) size_t reference_walk(struct walker *walker, struct frame caller,
                                                struct stack *root) {
    unw_addr_space_t space = LOAD(address_space);
    if (!space)
        return 0;
    uint64_t mask = sys_block_signals();
    begin_walk(space);
    struct target target = {.pages = &walker->pages};
    if (walker->interrupted)
        arch_interrupted_registers(walker->interrupted, target.registers);
    else
        arch_save_registers(&target.registers);
    unw_cursor_t cursor;
    size_t count = 0;
    if (api.init_remote(&cursor, space, &target) == 0 &&
        (walker->interrupted || leave_own_frames(&cursor, caller)))
        count = collect(&cursor, caller.pc & PC_INTERRUPTED, walker->walked, root);
    ADD(walks_under_way, -1);
    sys_restore_signals(mask);
    return count;
}

static void copy_registers(unw_cursor_t *cursor, uintptr_t registers[DWARF_REGISTERS]) {
    for (int i = 0; i < DWARF_REGISTERS; i++)
        api.get_reg(cursor, i, &registers[i]);
}

void reference_leave_tracer(uintptr_t registers[DWARF_REGISTERS], uintptr_t passed, size_t size) {
    enum { NEAR = 3 };
    unw_addr_space_t space = LOAD(address_space);
    if (!space)
        return;
    begin_walk(space);
    struct readable_pages pages = {0};
    struct target target = {.pages = &pages};
    memcpy(target.registers, registers, sizeof target.registers);
    unw_cursor_t cursor;
    bool has_frame = api.init_remote(&cursor, space, &target) == 0;
    while (has_frame && image_contains(&tracer_image, frame_at(&cursor).pc))
        has_frame = api.step(&cursor) > 0;
    if (has_frame)
        copy_registers(&cursor, registers);
    for (int i = 0; i < NEAR && has_frame; i++) {
        bool is_passed = frame_at(&cursor).pc - 1 - passed < size;
        has_frame = api.step(&cursor) > 0;
        if (has_frame && is_passed)
            copy_registers(&cursor, registers);
    }
    ADD(walks_under_way, -1);
}
