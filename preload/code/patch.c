#include "code/patch.h"

#include <sys/mman.h>

#include "base/sys.h"
#include "code/image.h"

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

static void clear_if_bound(void **slot, const struct redirection *redirections, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct opening opening;
        if (*slot == redirections[i].symbol.address &&
            open_pages(&opening, (uintptr_t)slot, (uintptr_t)(slot + 1))) {
            *slot = NULL;
            close_pages(&opening);
        }
    }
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
