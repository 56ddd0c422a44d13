#include "sources/jit/unlisted.h"

#include "elf/patch.h"
#include "sources/libc/blocks.h"
#include "store/catalog.h"
#include "unwind/jit.h"

/* Our copy of an object. It stays for as long as the code does, since a forked child announces it
 * again. */
struct copy {
    struct jit_object object;
    const uint8_t *tables;
    struct copy *next;
    uint8_t bytes[];
};

static struct copy *copies;
static bool knows_sizes;
static void (*real_free)(void *block);

/* The tables that this thread registered last, and the first function that they describe. */
static _Thread_local const uint8_t *last_tables __attribute__((tls_model("initial-exec")));
static _Thread_local uintptr_t last_function __attribute__((tls_model("initial-exec")));

void jit_unlisted_see_tables(const uint8_t *tables) {
    last_tables = NULL;
    struct fde fde;
    for (const uint8_t *entry = tables, *next; entry && (next = eh_frame_next(entry));
         entry = next) {
        if (fde_parse(entry, &fde)) {
            last_tables = tables;
            last_function = fde.start;
            return;
        }
    }
}

/* Under the catalog's lock. Another thread may have deregistered the tables and freed them, and
 * most JITs name their code through an interface. */
static bool last_tables_await_names(void) {
    return jit_find_fde(last_function, &(struct fde){0}) && !jit_code_at(last_function);
}

static bool has_function(const uint8_t *tables, uintptr_t start, uintptr_t size) {
    struct fde fde;
    for (const uint8_t *next; (next = eh_frame_next(tables)); tables = next)
        if (fde_parse(tables, &fde) && fde.start == start && fde.size == size)
            return true;
    return false;
}

/* What the object's own .eh_frame says: each of its relocations names a function. */
struct functions {
    const Elf64_Rela *relocations;
    size_t count;
    const Elf64_Sym *symbols;
    size_t symbol_count;
    const uint8_t *entries;
    size_t entries_size;
};

struct function {
    size_t section;
    uint64_t offset, size;
};

static struct function function_at(const struct functions *functions, size_t index) {
    const Elf64_Rela *relocation = &functions->relocations[index];
    size_t width = ELF64_R_TYPE(relocation->r_info) == ARCH_RELOCATION_NEAR ? 4 : WORD;
    size_t symbol = ELF64_R_SYM(relocation->r_info);
    if (symbol >= functions->symbol_count ||
        relocation->r_offset + 2 * width > functions->entries_size)
        return (struct function){0};
    struct function function = {functions->symbols[symbol].st_shndx,
                                functions->symbols[symbol].st_value +
                                    (uint64_t)relocation->r_addend};
    memcpy(&function.size, functions->entries + relocation->r_offset + width, width);
    return function;
}

static bool fits(const struct functions *functions, size_t section, uintptr_t address,
                 const uint8_t *tables) {
    for (size_t i = 0; i < functions->count; i++) {
        struct function function = function_at(functions, i);
        if (function.section == section &&
            !has_function(tables, address + function.offset, function.size))
            return false;
    }
    return true;
}

/* The only address for the function's section at which all of the section's functions are in the
 * tables; 0 if there is none, or several. */
static uintptr_t section_address(const struct functions *functions, struct function function,
                                 const uint8_t *tables) {
    uintptr_t found = 0;
    struct fde fde;
    for (const uint8_t *entry = tables, *next; (next = eh_frame_next(entry)); entry = next) {
        if (!fde_parse(entry, &fde) || fde.size != function.size ||
            !fits(functions, function.section, fde.start - function.offset, tables))
            continue;
        if (found)
            return 0;
        found = fde.start - function.offset;
    }
    return found;
}

static bool sections_are_sound(const Elf64_Shdr *sections, size_t count, size_t size) {
    for (size_t i = 0; i < count; i++)
        if (sections[i].sh_link >= count ||
            (sections[i].sh_type == SHT_RELA && sections[i].sh_info >= count) ||
            (sections[i].sh_type != SHT_NOBITS &&
             (sections[i].sh_offset > size || sections[i].sh_size > size - sections[i].sh_offset)))
            return false;
    return true;
}

static struct functions functions_of(const uint8_t *bytes, const Elf64_Shdr *sections,
                                     size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (sections[i].sh_type != SHT_RELA ||
            sections[sections[i].sh_info].sh_type != ARCH_SECTION_UNWIND)
            continue;
        const Elf64_Shdr *symbols = &sections[sections[i].sh_link],
                         *entries = &sections[sections[i].sh_info];
        return (struct functions){(const void *)(bytes + sections[i].sh_offset),
                                  sections[i].sh_size / sizeof(Elf64_Rela),
                                  (const void *)(bytes + symbols->sh_offset),
                                  symbols->sh_size / sizeof(Elf64_Sym),
                                  bytes + entries->sh_offset,
                                  entries->sh_size};
    }
    return (struct functions){0};
}

/* Writes each code section's address into its header. Returns whether any address was found. */
static bool place_sections(struct copy *copy) {
    const Elf64_Ehdr *header = (const void *)copy->bytes;
    Elf64_Shdr *sections = (void *)(copy->bytes + header->e_shoff);
    if (!sections_are_sound(sections, header->e_shnum, copy->object.size))
        return false;
    struct functions functions = functions_of(copy->bytes, sections, header->e_shnum);
    bool placed = false;
    for (size_t i = 0; i < functions.count; i++) {
        struct function function = function_at(&functions, i);
        if (function.section >= header->e_shnum ||
            !(sections[function.section].sh_flags & SHF_EXECINSTR) ||
            sections[function.section].sh_addr)
            continue;
        sections[function.section].sh_addr = section_address(&functions, function, copy->tables);
        placed |= sections[function.section].sh_addr != 0;
    }
    return placed;
}

/* The size of the object that the block holds, which ends in its section headers; or 0. */
static size_t object_size(void *block) {
    const Elf64_Ehdr *header = block;
    size_t room = blocks_padding(block, 0);
    if (room < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_type != ET_REL || header->e_shoff > room || header->e_shoff % WORD ||
        header->e_shnum > (room - header->e_shoff) / sizeof(Elf64_Shdr))
        return 0;
    return header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
}

/* Under the catalog's lock. NULL if the object is not the one that the last tables are from. */
static struct copy *keep_copy(const void *object, size_t size) {
    struct copy *copy = pages_map(sizeof *copy + size);
    if (!copy)
        return NULL;
    *copy = (struct copy){{.bytes = copy->bytes, .size = size}, last_tables, copies};
    memcpy(copy->bytes, object, size);
    if (!place_sections(copy)) {
        pages_unmap(copy, sizeof *copy + size);
        return NULL;
    }
    STORE(copies, copy);
    return copy;
}

SLOW static void examine(void *block) {
    size_t size = object_size(block);
    if (!size || !tracer_start() || !catalog_lock())
        return;
    bool awaits_names = last_tables_await_names();
    struct copy *copy = awaits_names ? keep_copy(block, size) : NULL;
    catalog_unlock();
    if (copy || !awaits_names)
        last_tables = NULL;
    if (copy)
        jit_add_object(&copy->object);
}

static void watched_free(void *block) {
    if (unlikely(last_tables) && knows_sizes && block && *(const char *)block == ELFMAG0)
        examine(block);
    real_free(block);
}

bool jit_unlisted_watch(const struct link_map *module) {
    if (!patch_import(module, "free", watched_free, (void **)&real_free))
        return false;
    knows_sizes = blocks_any_usable_size && blocks_are_from(real_free, "free");
    return knows_sizes;
}

void jit_unlisted_remove(const uint8_t *tables) {
    if (last_tables == tables)
        last_tables = NULL;
    if (!LOAD(copies) || !tracer_start() || !catalog_lock())
        return;
    struct copy **link = &copies;
    while (*link && (*link)->tables != tables)
        link = &(*link)->next;
    struct copy *copy = *link;
    if (copy)
        STORE(*link, copy->next);
    catalog_unlock();
    if (copy) {
        jit_remove_object(&copy->object);
        pages_unmap(copy, sizeof *copy + copy->object.size);
    }
}
