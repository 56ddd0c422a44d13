/* Reads from a module's file what the loader does not map: its sections, and the symbols that it
 * does not export. Only one thread at a time may use these functions. */
#ifndef PRELOAD_SYMTAB_H
#define PRELOAD_SYMTAB_H

#include "elf/dynamic.h"

/* Sets each of `addresses` to the symbol of the same index in `names`, or to NULL. */
void symtab_find(const struct link_map *module, const char *const *names, void **addresses,
                 size_t count);

/* The fullest table of symbols in a module's file: .symtab, or else .dynsym. */
struct symtab {
    const Elf64_Sym *symbols;
    size_t count; /* 0 if the file cannot be read */
    const char *names;
    size_t names_size;
    const void *file;
    size_t file_size;
};

struct symtab symtab_open(const struct link_map *module);
void symtab_close(const struct symtab *table);

/* The name of a symbol, or NULL if the module does not define it. */
static inline const char *symtab_defined_name(const struct symtab *table, size_t index) {
    const Elf64_Sym *symbol = &table->symbols[index];
    bool is_defined = symbol->st_shndx != SHN_UNDEF && symbol->st_value;
    return is_defined && symbol->st_name < table->names_size ? table->names + symbol->st_name
                                                             : NULL;
}

struct section {
    uintptr_t start, end;
};

/* Where the module's .eh_frame lies in memory, or zeros. This is for a module with no index. */
struct section symtab_find_unwind_tables(const struct link_map *module);

#endif
