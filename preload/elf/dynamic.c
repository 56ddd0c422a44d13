#include "elf/dynamic.h"

#include "arch/arch.h"
#include "base/late.h"
#include "base/sys.h"
#include "elf/image.h"
#include "elf/loader.h"

enum { VERSION_HIDDEN = 0x8000 };

struct lookup {
    Elf64_Sym *symbols;
    const char *names;
    const Elf64_Half *versions;
    const char *name;
};

const struct link_map *dynamic_first_module(void) { return _r_debug.r_map; }

const struct link_map *dynamic_own_module(void) {
    struct image image;
    return image_find((uintptr_t)_DYNAMIC, &image) ? image.module : NULL;
}

struct module_search {
    const char *prefix;
    const struct link_map *found;
};

static bool match_file_name(const struct link_map *module, void *data) {
    struct module_search *search = data;
    const char *slash = strrchr(module->l_name, '/');
    if (strncmp(slash ? slash + 1 : module->l_name, search->prefix, strlen(search->prefix)) == 0)
        search->found = module;
    return search->found;
}

const struct link_map *dynamic_module_named(const char *prefix) {
    struct module_search search = {prefix};
    loader_each_module(match_file_name, &search);
    return search.found;
}

uint64_t dynamic_value(const struct link_map *module, Elf64_Sxword tag) {
    for (const Elf64_Dyn *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

void *dynamic_address(const struct link_map *module, Elf64_Sxword tag) {
    /* The loader adds the module's bias to these in place, unless the section is read-only, as the
     * vDSO's is. The bias wraps around if a module was linked above where it lies, so only the
     * module's bounds can tell whether it has been added. */
    uintptr_t address = dynamic_value(module, tag);
    bool is_final = !address || image_module_covers(module, address);
    return (void *)(is_final ? address : address + module->l_addr);
}

static bool defines(const struct lookup *lookup, uint32_t index) {
    const Elf64_Sym *symbol = &lookup->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && symbol->st_value &&
           !(lookup->versions && lookup->versions[index] & VERSION_HIDDEN) &&
           strcmp(lookup->names + symbol->st_name, lookup->name) == 0;
}

static uint32_t search_gnu_hash(const struct lookup *lookup, const uint32_t *table) {
    uint32_t bucket_count = table[0], first_hashed = table[1], filter_words = table[2];
    const uint32_t *buckets = table + 4 + (size_t)2 * filter_words, *chain = buckets + bucket_count;
    uint32_t hash = 5381;
    for (const char *letter = lookup->name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    for (; index; index++) {
        uint32_t link = chain[index - first_hashed];
        if ((link | 1) == (hash | 1) && defines(lookup, index))
            return index;
        if (link & 1)
            break;
    }
    return 0;
}

static uint32_t search_old_hash(const struct lookup *lookup, const uint32_t *table) {
    uint32_t bucket_count = table[0], hash = 0;
    const uint32_t *buckets = table + 2, *chain = buckets + bucket_count;
    for (const char *letter = lookup->name; *letter; letter++) {
        hash = (hash << 4) + (uint8_t)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    while (index && !defines(lookup, index))
        index = chain[index];
    return index;
}

struct symbol dynamic_find_in(const struct link_map *module, const char *name) {
    if (!module)
        return (struct symbol){0};
    struct lookup lookup = {dynamic_address(module, DT_SYMTAB), dynamic_address(module, DT_STRTAB),
                            dynamic_address(module, DT_VERSYM), name};
    if (!lookup.symbols || !lookup.names)
        return (struct symbol){0};
    const uint32_t *gnu_hash = dynamic_address(module, DT_GNU_HASH);
    const uint32_t *old_hash = gnu_hash ? NULL : dynamic_address(module, DT_HASH);
    uint32_t index = gnu_hash   ? search_gnu_hash(&lookup, gnu_hash)
                     : old_hash ? search_old_hash(&lookup, old_hash)
                                : 0;
    if (!index)
        return (struct symbol){0};
    Elf64_Sym *entry = &lookup.symbols[index];
    void *address = (void *)(module->l_addr + entry->st_value);
    if (ELF64_ST_TYPE(entry->st_info) == STT_GNU_IFUNC)
        address = arch_resolve_indirect(address);
    return (struct symbol){address, entry->st_size, entry, module};
}

/* Compares the first `size` bytes of each imported name. */
static bool imports(const struct link_map *module, const char *name, size_t size) {
    const Elf64_Sym *symbols = dynamic_address(module, DT_SYMTAB);
    const char *names = dynamic_address(module, DT_STRTAB);
    const uint32_t *gnu_hash = dynamic_address(module, DT_GNU_HASH);
    const uint32_t *hash = gnu_hash ? gnu_hash : dynamic_address(module, DT_HASH);
    /* In the old hash table, the second word is the number of symbols. In GNU's, it is the number
     * of symbols that are not hashed, which come first and include all the undefined ones. */
    for (uint32_t i = 1; symbols && names && hash && i < hash[1]; i++)
        if (symbols[i].st_shndx == SHN_UNDEF &&
            strncmp(names + symbols[i].st_name, name, size) == 0)
            return true;
    return false;
}

bool dynamic_imports(const struct link_map *module, const char *name) {
    return imports(module, name, strlen(name) + 1);
}

bool dynamic_imports_prefix(const struct link_map *module, const char *prefix) {
    return imports(module, prefix, strlen(prefix));
}

void **dynamic_next_slot(const struct link_map *module, const char *name, size_t *position) {
    const Elf64_Sym *symbols = dynamic_address(module, DT_SYMTAB);
    const char *names = dynamic_address(module, DT_STRTAB);
    const Elf64_Rela *calls = dynamic_address(module, DT_JMPREL);
    const Elf64_Rela *others = dynamic_address(module, DT_RELA);
    size_t call_count = dynamic_value(module, DT_PLTRELSZ) / sizeof *calls;
    size_t relative = dynamic_value(module, DT_RELACOUNT);
    size_t count = call_count + dynamic_value(module, DT_RELASZ) / sizeof *others - relative;
    while (*position < count) {
        size_t index = (*position)++;
        const Elf64_Rela *entry =
            index < call_count ? &calls[index] : &others[relative + index - call_count];
        uint32_t type = ELF64_R_TYPE(entry->r_info);
        if ((type == ARCH_RELOCATION_GOT || type == ARCH_RELOCATION_PLT) &&
            strcmp(names + symbols[ELF64_R_SYM(entry->r_info)].st_name, name) == 0)
            return (void **)(module->l_addr + entry->r_offset);
    }
    return NULL;
}

/* A search of the modules that lie between two others. NULL stands for an end of the list. */
struct symbol_search {
    const struct link_map *after, *before;
    const char *name;
    struct symbol found;
};

static bool search_module(const struct link_map *module, void *data) {
    struct symbol_search *search = data;
    if (module == search->before)
        return true;
    if (!search->after)
        search->found = dynamic_find_in(module, search->name);
    else if (module == search->after)
        search->after = NULL;
    return search->found.address;
}

static struct symbol find_between(const struct link_map *after, const struct link_map *before,
                                  const char *name) {
    struct symbol_search search = {after, before, name};
    loader_each_module(search_module, &search);
    return search.found;
}

struct symbol dynamic_find_first(const char *name) {
    return find_between(NULL, NULL, name);
}

struct symbol dynamic_find_earlier(const char *name) {
    if (began_late)
        return dynamic_find_in(dynamic_first_module(), name);
    return find_between(NULL, dynamic_own_module(), name);
}

struct symbol dynamic_find_next(const char *name) {
    if (began_late)
        return find_between(dynamic_first_module(), LOAD(loader_last_permanent()->l_next), name);
    return find_between(dynamic_own_module(), NULL, name);
}
