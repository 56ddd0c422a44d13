#include "elf/patch.h"

#include <sys/mman.h>

#include "arch/instructions.h"
#include "base/sys.h"
#include "elf/image.h"

/* Pages of one segment, made writable for a moment. */
struct opening {
    uintptr_t start, size;
    int protection;
};

static bool open_pages(struct opening *opening, uintptr_t start, uintptr_t end) {
    struct image image;
    if (!image_find(start, &image))
        return false;
    opening->protection = image_protection(&image, start);
    opening->start = start & -(uintptr_t)PAGE_BYTES;
    opening->size = end - opening->start;
    return opening->protection && opening->protection == image_protection(&image, end - 1) &&
           SYS(SYS_mprotect, opening->start, opening->size, opening->protection | PROT_WRITE) == 0;
}

static void close_pages(const struct opening *opening) {
    SYS(SYS_mprotect, opening->start, opening->size, opening->protection);
}

bool patch_symbols(const struct redirection *redirections, size_t count) {
    uintptr_t start = UINTPTR_MAX, end = 0;
    for (size_t i = 0; i < count; i++) {
        const Elf64_Sym *entry = redirections[i].symbol.entry;
        if (ELF64_ST_TYPE(entry->st_info) != STT_FUNC)
            return false;
        start = (uintptr_t)entry < start ? (uintptr_t)entry : start;
        end = (uintptr_t)(entry + 1) > end ? (uintptr_t)(entry + 1) : end;
    }
    struct opening opening;
    if (count == 0 || !open_pages(&opening, start, end))
        return count == 0;
    for (size_t i = 0; i < count; i++) {
        const struct symbol *symbol = &redirections[i].symbol;
        uintptr_t target = (uintptr_t)redirections[i].target;
        /* The loader passes over a symbol whose value is 0. */
        symbol->entry->st_value = target ? target - symbol->module->l_addr : 0;
    }
    close_pages(&opening);
    return true;
}

bool patch_bytes(void *place, const void *bytes, size_t size) {
    struct opening opening;
    if (!open_pages(&opening, (uintptr_t)place, (uintptr_t)place + size))
        return false;
    if (size == WORD) /* a slot that other threads may be calling through */
        STORE(*(uintptr_t *)place, *(const uintptr_t *)bytes);
    else
        memcpy(place, bytes, size);
    close_pages(&opening);
    return true;
}

static void clear_if_bound(void **slot, const struct redirection *redirections, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (*slot == redirections[i].symbol.address)
            patch_bytes(slot, &(void *){NULL}, WORD);
}

void patch_weak_references(const struct redirection *redirections, size_t count) {
    for (const struct link_map *module = dynamic_first_module(); module; module = module->l_next) {
        const Elf64_Rela *relocations = dynamic_address(module, DT_RELA);
        const Elf64_Sym *symbols = dynamic_address(module, DT_SYMTAB);
        size_t end = relocations ? dynamic_value(module, DT_RELASZ) / sizeof *relocations : 0;
        for (size_t i = dynamic_value(module, DT_RELACOUNT); i < end; i++) {
            uint64_t info = relocations[i].r_info;
            if (ELF64_R_TYPE(info) == ARCH_RELOCATION_GOT &&
                ELF64_ST_BIND(symbols[ELF64_R_SYM(info)].st_info) == STB_WEAK)
                clear_if_bound((void **)(module->l_addr + relocations[i].r_offset), redirections,
                               count);
        }
    }
}

/* A slot that is bound lazily still points into its own module, and would be overwritten by the
 * first call through it. Another may point at an executable's stub for the function. */
static void *bound_function(const struct link_map *module, const char *name, void *held) {
    struct image image;
    bool is_stub = image_find((uintptr_t)held, &image) &&
                   (image.module == module || image.module == dynamic_first_module());
    return is_stub ? dynamic_find_first(name).address : held;
}

bool patch_import(const struct link_map *module, const char *name, const void *hook, void **real) {
    if (!dynamic_imports(module, name))
        return false;
    size_t position = 0;
    for (void **slot; (slot = dynamic_next_slot(module, name, &position));) {
        if (*slot == hook)
            continue;
        void *function = bound_function(module, name, *slot);
        if (!function || (*real && *real != function))
            return false;
        STORE(*real, function);
        if (!patch_bytes(slot, &hook, WORD))
            return false;
    }
    return true;
}

/* A page that a near jump at `address` can reach; or NULL. */
static uint8_t *map_near(uintptr_t address) {
    enum { STRIDE = 1 << 20 };
    for (uintptr_t distance = STRIDE; distance < NEAR_REACH && distance < address;
         distance += STRIDE) {
        uintptr_t wanted = (address - distance) & -(uintptr_t)PAGE_BYTES;
        long page = SYS(SYS_mmap, wanted, PAGE_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1);
        if (page == (long)wanted)
            return (uint8_t *)page;
        if (page > 0)
            SYS(SYS_munmap, page, PAGE_BYTES);
    }
    return NULL;
}

/* The function jumps to a nearby page, which holds a far jump to the hook, and after it the
 * instructions that had to move, with a jump back. */
bool patch_function(void *function, const void *hook, void **real) {
    size_t moved = arch_movable_prologue(function);
    uint8_t *page = moved ? map_near((uintptr_t)function) : NULL;
    if (!page)
        return false;
    uint8_t *prologue = page + FAR_JUMP_SIZE, jump[NEAR_JUMP_SIZE];
    arch_far_jump(page, (uintptr_t)hook);
    arch_far_jump(mempcpy(prologue, function, moved), (uintptr_t)function + moved);
    arch_near_jump(jump, (uintptr_t)function, (uintptr_t)page);
    if (real)
        STORE(*real, (void *)prologue);
    return SYS(SYS_mprotect, page, PAGE_BYTES, PROT_READ | PROT_EXEC) == 0 &&
           patch_bytes(function, jump, sizeof jump);
}

bool patch_named(const struct link_map *module, const char *name, const void *hook, void **real) {
    void *function = dynamic_find_in(module, name).address;
    return function && !*real && patch_function(function, hook, real);
}

bool patch_replace(struct symbol function, const void *hook) {
    uint8_t *page = function.size >= NEAR_JUMP_SIZE ? map_near((uintptr_t)function.address) : NULL;
    if (!page)
        return false;
    uint8_t jump[NEAR_JUMP_SIZE];
    arch_far_jump(page, (uintptr_t)hook);
    arch_near_jump(jump, (uintptr_t)function.address, (uintptr_t)page);
    return SYS(SYS_mprotect, page, PAGE_BYTES, PROT_READ | PROT_EXEC) == 0 &&
           patch_bytes(function.address, jump, sizeof jump);
}

void patch_step_aside(void *function, const void *target) {
    uint8_t jump[FAR_JUMP_SIZE];
    arch_far_jump(jump, (uintptr_t)target);
    patch_bytes(function, jump, sizeof jump);
}
