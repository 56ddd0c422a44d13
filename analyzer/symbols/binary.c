#include "symbols/binary.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

#include "arch/disassembler.h"
#include "base/intern.h"
#include "symbols/spans.h"
#include "trace/cursor.h"

struct binary {
    GBytes *bytes;
    Elf *elf;
    bool is_relocatable;
    Dwarf_CFI *unwind_tables;
    GArray *sections;        /* spans of Elf_Scn */
    GArray *variables;       /* spans of names */
    GArray *unwind_ranges;   /* spans with no value */
    GHashTable *relocations; /* by address */
};

static GElf_Shdr header_of(Elf_Scn *section) {
    GElf_Shdr header;
    return section && gelf_getshdr(section, &header) ? header : (GElf_Shdr){0};
}

/* In a relocatable file, symbols and relocations count from the start of their section. */
static uint64_t base_of(const struct binary *binary, size_t section) {
    return binary->is_relocatable ? header_of(elf_getscn(binary->elf, section)).sh_addr : 0;
}

static const char *name_of_section(const struct binary *binary, Elf_Scn *section) {
    size_t names = 0;
    elf_getshdrstrndx(binary->elf, &names);
    return section ? elf_strptr(binary->elf, names, header_of(section).sh_name) : NULL;
}

static void index_variables(struct binary *binary, Elf_Scn *section) {
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF)
            continue;
        uint64_t start = base_of(binary, symbol.st_shndx) + symbol.st_value;
        spans_add(binary->variables, start, start + symbol.st_size,
                  elf_strptr(binary->elf, header_of(section).sh_link, symbol.st_name), 0);
    }
}

static bool gives_slot(uint64_t type) {
    return type == R_X86_64_GOTPCREL || type == R_X86_64_GOTPCRELX ||
           type == R_X86_64_REX_GOTPCRELX || type == R_X86_64_GOT64;
}

static void index_relocations(struct binary *binary, Elf_Scn *section) {
    GElf_Shdr header = header_of(section);
    uint64_t patched = header_of(elf_getscn(binary->elf, header.sh_info)).sh_flags;
    if (binary->is_relocatable ? !(patched & SHF_EXECINSTR) : !(header.sh_flags & SHF_ALLOC))
        return;
    Elf_Scn *table = elf_getscn(binary->elf, header.sh_link);
    Elf_Data *data = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
    GElf_Rela entry;
    for (int i = 0; data && gelf_getrela(data, i, &entry); i++) {
        GElf_Sym symbol = {0};
        const char *name = symbols && gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol)
                               ? elf_strptr(binary->elf, header_of(table).sh_link, symbol.st_name)
                               : NULL;
        uint64_t type = GELF_R_TYPE(entry.r_info);
        /* A distance counts from the end of the field that holds it. */
        uint64_t field = type == R_X86_64_PC32 || type == R_X86_64_PLT32 ? sizeof(int32_t) : 0;
        struct relocation relocation = {name && *name ? name : NULL,
                                        base_of(binary, symbol.st_shndx) + symbol.st_value +
                                            (uint64_t)entry.r_addend + field,
                                        gives_slot(type)};
        g_hash_table_insert(binary->relocations,
                            GSIZE_TO_POINTER(base_of(binary, header.sh_info) + entry.r_offset),
                            g_memdup2(&relocation, sizeof relocation));
    }
}

/* Compilers for x86-64 give a table's start as a 32-bit distance, and its size in 32 bits. A range
 * that was encoded in another way falls outside the code, and is never asked for. */
static void index_unwind_ranges(struct binary *binary, Elf_Scn *section) {
    Elf_Data *data = elf_rawdata(section, NULL);
    const unsigned char *identity = (const unsigned char *)elf_getident(binary->elf, NULL);
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0;
         data && data->d_buf && dwarf_next_cfi(identity, data, true, at, &at, &entry) == 0;) {
        if (dwarf_cfi_cie_p(&entry))
            continue;
        struct cursor fields =
            cursor_over(entry.fde.start, (size_t)(entry.fde.end - entry.fde.start));
        uint64_t start = header_of(section).sh_addr +
                         (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf) +
                         (uint64_t)(int32_t)cursor_fixed(&fields, 4);
        spans_add(binary->unwind_ranges, start, start + cursor_fixed(&fields, 4), NULL, 0);
    }
}

static void index_section(struct binary *binary, Elf_Scn *section) {
    GElf_Shdr header = header_of(section);
    if (header.sh_flags & SHF_ALLOC && header.sh_type != SHT_NOBITS && header.sh_addr)
        spans_add(binary->sections, header.sh_addr, header.sh_addr + header.sh_size, section, 0);
    if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
        index_variables(binary, section);
    else if (header.sh_type == SHT_RELA)
        index_relocations(binary, section);
    else if (!binary->is_relocatable &&
             g_strcmp0(name_of_section(binary, section), ".eh_frame") == 0)
        index_unwind_ranges(binary, section);
}

struct binary *binary_new(GBytes *bytes) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header) || header.e_machine != EM_X86_64) {
        elf_end(elf);
        return NULL;
    }
    struct binary *binary = g_new(struct binary, 1);
    *binary =
        (struct binary){.bytes = g_bytes_ref(bytes),
                        .elf = elf,
                        .is_relocatable = header.e_type == ET_REL,
                        .unwind_tables = header.e_type == ET_REL ? NULL : dwarf_getcfi_elf(elf),
                        .sections = spans_new(),
                        .variables = spans_new(),
                        .unwind_ranges = spans_new(),
                        .relocations = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        index_section(binary, section);
    spans_sort(binary->sections);
    spans_sort(binary->variables);
    spans_sort(binary->unwind_ranges);
    return binary;
}

void binary_free(struct binary *binary) {
    g_clear_pointer(&binary->unwind_tables, dwarf_cfi_end);
    elf_end(binary->elf);
    g_bytes_unref(binary->bytes);
    g_array_unref(binary->sections);
    g_array_unref(binary->variables);
    g_array_unref(binary->unwind_ranges);
    g_hash_table_unref(binary->relocations);
    g_free(binary);
}

const uint8_t *binary_bytes_at(const struct binary *binary, uint64_t address, size_t *size) {
    const struct span *span = spans_find_span(binary->sections, address);
    const Elf_Data *data = span ? elf_rawdata((Elf_Scn *)span->value, NULL) : NULL;
    bool is_there = data && data->d_buf && address - span->start < data->d_size;
    *size = is_there ? data->d_size - (address - span->start) : 0;
    return is_there ? (const uint8_t *)data->d_buf + (address - span->start) : NULL;
}

const char *binary_section_at(const struct binary *binary, uint64_t address) {
    return intern(name_of_section(binary, (Elf_Scn *)spans_find(binary->sections, address)));
}

const struct relocation *binary_relocation_in(const struct binary *binary, uint64_t address,
                                              size_t size) {
    const struct relocation *found = NULL;
    for (size_t i = 0; i < size && !found; i++)
        found = g_hash_table_lookup(binary->relocations, GSIZE_TO_POINTER(address + i));
    return found;
}

const char *binary_variable_at(const struct binary *binary, uint64_t address) {
    return intern(spans_find(binary->variables, address));
}

bool binary_unwind_range(const struct binary *binary, uint64_t address, uint64_t *start,
                         uint64_t *end) {
    const struct span *span = spans_find_span(binary->unwind_ranges, address);
    if (span) {
        *start = span->start;
        *end = span->end;
    }
    return span;
}

bool binary_has_frame_at(const struct binary *binary, uint64_t address) {
    Dwarf_Frame *frame = NULL;
    Dwarf_Op *rule = NULL;
    size_t count = 0;
    if (!binary->unwind_tables || dwarf_cfi_addrframe(binary->unwind_tables, address, &frame) != 0)
        return false;
    bool has_frame =
        dwarf_frame_cfa(frame, &rule, &count) == 0 && count &&
        !(rule->atom == DW_OP_bregx && frame_rule_is_entry(rule->number, rule->number2));
    free(frame);
    return has_frame;
}
