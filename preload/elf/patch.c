#include "elf/patch.h"

#include <sys/mman.h>

#include "arch/instructions.h"
#include "base/sys.h"
#include "elf/detour.h"
#include "elf/image.h"
#include "elf/loader.h"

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

struct redirections {
    const struct redirection *list;
    size_t count;
};

static void clear_if_bound(void **slot, const struct redirections *redirections) {
    for (size_t i = 0; i < redirections->count; i++)
        if (*slot == redirections->list[i].symbol.address)
            patch_bytes(slot, &(void *){NULL}, WORD);
}

static bool clear_weak_references(const struct link_map *module, void *redirections) {
    const Elf64_Rela *relocations = dynamic_address(module, DT_RELA);
    const Elf64_Sym *symbols = dynamic_address(module, DT_SYMTAB);
    size_t end = relocations ? dynamic_value(module, DT_RELASZ) / sizeof *relocations : 0;
    for (size_t i = dynamic_value(module, DT_RELACOUNT); i < end; i++) {
        uint64_t info = relocations[i].r_info;
        if (ELF64_R_TYPE(info) == ARCH_RELOCATION_GOT &&
            ELF64_ST_BIND(symbols[ELF64_R_SYM(info)].st_info) == STB_WEAK)
            clear_if_bound((void **)(module->l_addr + relocations[i].r_offset), redirections);
    }
    return false;
}

void patch_weak_references(const struct redirection *redirections, size_t count) {
    loader_each_module(clear_weak_references, &(struct redirections){redirections, count});
}

/* The function that calls through a slot reach, given the address that the slot holds. If the slot
 * is bound lazily and was never used, it points at a PLT entry of its own module. It may also point
 * at a PLT entry of the executable. In both cases the function is looked up by its name. */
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

static bool divert(struct prologue prologue, const void *hook, void **real) {
    struct opening opening;
    uintptr_t end = prologue.site + LONGEST_PATCH;
    if (!open_pages(&opening, prologue.site,
                    end < prologue.segment_end ? end : prologue.segment_end))
        return false;
    void *unwanted, *before = real ? *real : NULL;
    /* A signal handler that called the function could spin for ever in a half-made patch. */
    uint64_t mask = sys_block_signals();
    bool is_done = detour_install(&prologue, (uintptr_t)hook, real ? real : &unwanted);
    sys_restore_signals(mask);
    close_pages(&opening);
    if (!is_done && real)
        STORE(*real, before);
    return is_done;
}

bool patch_function(void *function, const void *hook, void **real) {
    struct prologue prologue;
    return prologue_read(&prologue, (uintptr_t)function, NEAR_JUMP_SIZE) &&
           divert(prologue, hook, real);
}

bool patch_named(const struct link_map *module, const char *name, const void *hook, void **real) {
    void *function = dynamic_find_in(module, name).address;
    return function && !*real && patch_function(function, hook, real);
}

bool patch_replace(struct symbol function, const void *hook) {
    if (!function.address)
        return false;
    uintptr_t start = (uintptr_t)function.address, end = start + function.size;
    uintptr_t site = start + arch_entry_mark_size(function.address);
    /* If no thread can be inside the function, its instructions will never run again. They then
     * need no decoding, which keeps the decoder's tables out of most processes' memory. */
    if (detour_is_alone() && site + NEAR_JUMP_SIZE <= end)
        return divert((struct prologue){start, site, end, end}, hook, NULL);
    return patch_function(function.address, hook, NULL);
}

void patch_step_aside(void *function, const void *target) {
    uint8_t jump[FAR_JUMP_SIZE];
    arch_far_jump(jump, (uintptr_t)target);
    patch_bytes(function, jump, sizeof jump);
}
