#include "sources/jit/earlier.h"

#include "arch/arch.h"
#include "base/sys.h"

struct sections {
    const uint8_t *bytes;
    const Elf64_Shdr *all;
    size_t count;
};

/* No sections if any of them lies outside the object. */
static struct sections sections_of(const struct jit_object *object) {
    struct sections sections = {object->bytes};
    sections.all = jit_sections_of(object, &sections.count);
    for (const Elf64_Shdr *each = sections.all; each < sections.all + sections.count; each++)
        if (each->sh_link >= sections.count ||
            (each->sh_type == SHT_RELA && each->sh_info >= sections.count) ||
            (each->sh_type != SHT_NOBITS &&
             (each->sh_offset > object->size || each->sh_size > object->size - each->sh_offset)))
            return (struct sections){0};
    return sections;
}

/* The address of the function that the relocation names; 0 if that is not known. */
static uintptr_t target_of(const struct sections *sections, const Elf64_Shdr *symbols,
                           const Elf64_Rela *relocation) {
    size_t index = ELF64_R_SYM(relocation->r_info);
    if (index >= symbols->sh_size / sizeof(Elf64_Sym))
        return 0;
    const Elf64_Sym *symbol = (const Elf64_Sym *)(sections->bytes + symbols->sh_offset) + index;
    const Elf64_Shdr *home =
        symbol->st_shndx < sections->count ? &sections->all[symbol->st_shndx] : NULL;
    return home && home->sh_flags & SHF_EXECINSTR && home->sh_addr
               ? home->sh_addr + symbol->st_value + (uintptr_t)relocation->r_addend
               : 0;
}

/* An entry that is left as it is describes the copy's own memory, where no code runs. The copy ends
 * in zeros, as tables must, and is never freed. */
static void add_relocated(const struct sections *sections, const Elf64_Shdr *relocations) {
    const Elf64_Shdr *tables = &sections->all[relocations->sh_info];
    uint8_t *copy = pages_map(tables->sh_size + WORD);
    if (!copy)
        return;
    memcpy(copy, sections->bytes + tables->sh_offset, tables->sh_size);
    const Elf64_Rela *each = (const Elf64_Rela *)(sections->bytes + relocations->sh_offset);
    for (size_t left = relocations->sh_size / sizeof *each; left--; each++) {
        uintptr_t target = target_of(sections, &sections->all[relocations->sh_link], each);
        int64_t distance = (int64_t)(target - (uintptr_t)copy - each->r_offset);
        uint32_t type = ELF64_R_TYPE(each->r_info);
        size_t width = type == ARCH_RELOCATION_FAR                                     ? WORD
                       : type == ARCH_RELOCATION_NEAR && distance == (int32_t)distance ? 4
                                                                                       : 0;
        if (target && each->r_offset < tables->sh_size && width <= tables->sh_size - each->r_offset)
            memcpy(copy + each->r_offset, &distance, width);
    }
    jit_add_tables(copy);
}

void jit_earlier_add_tables(const struct jit_object *object) {
    struct sections sections = sections_of(object);
    for (const Elf64_Shdr *each = sections.all; each < sections.all + sections.count; each++)
        if (each->sh_type == SHT_RELA && sections.all[each->sh_info].sh_type == ARCH_SECTION_UNWIND)
            add_relocated(&sections, each);
}
