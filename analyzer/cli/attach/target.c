#include "cli/attach/target.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "arch/errand.h"
#include "cli/process.h"

enum { MOST_SEGMENTS = 64, MOST_TAGS = 512, LONGEST_CHAIN = 4096, LONGEST_NAME = 64 };

bool target_read(const struct target *target, uint64_t address, void *into, size_t size) {
    return pread(target->memory, into, size, (off_t)address) == (ssize_t)size;
}

bool target_write(const struct target *target, uint64_t address, const void *bytes, size_t size) {
    return pwrite(target->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

static void read_dynamic(const struct target *target, struct target_module *module,
                         const Elf64_Phdr *segment) {
    Elf64_Dyn tags[MOST_TAGS];
    size_t count = MIN(segment->p_memsz / sizeof *tags, MOST_TAGS);
    if (!target_read(target, module->bias + segment->p_vaddr, tags, count * sizeof *tags))
        return;
    for (const Elf64_Dyn *tag = tags; tag < tags + count && tag->d_tag != DT_NULL; tag++) {
        /* The loader adds the bias to these, unless the segment is read-only. */
        uint64_t value = tag->d_un.d_val;
        uint64_t address = value < module->start ? value + module->bias : value;
        if (tag->d_tag == DT_SYMTAB)
            module->symbols = address;
        else if (tag->d_tag == DT_STRTAB)
            module->names = address;
        else if (tag->d_tag == DT_GNU_HASH)
            module->hash_table = address;
        else if (tag->d_tag == DT_RELA)
            module->relocations = address;
        else if (tag->d_tag == DT_RELASZ)
            module->relocations_size = value;
    }
}

static bool has_go_note(const struct target *target, uint64_t address, uint64_t size) {
    static const char type_and_name[] = "\4\0\0\0Go\0";
    char notes[1024];
    size = MIN(size, sizeof notes);
    return target_read(target, address, notes, size) &&
           memmem(notes, size, type_and_name, sizeof type_and_name);
}

static bool read_module(const struct target *target, struct target_module *module) {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    if (!target_read(target, module->start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_phnum > MOST_SEGMENTS ||
        !target_read(target, module->start + header.e_phoff, segments,
                     header.e_phnum * sizeof *segments))
        return false;
    const Elf64_Phdr *end = segments + header.e_phnum;
    for (const Elf64_Phdr *segment = segments; segment < end; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (!module->end)
            module->bias = module->start - (segment->p_vaddr - segment->p_offset);
        module->end = module->bias + segment->p_vaddr + segment->p_memsz;
        if (segment->p_flags & PF_X && !(segment->p_flags & PF_W))
            module->code_end = module->end;
    }
    for (const Elf64_Phdr *segment = segments; segment < end; segment++) {
        if (segment->p_type == PT_DYNAMIC)
            read_dynamic(target, module, segment);
        else if (segment->p_type == PT_NOTE)
            module->is_go |= has_go_note(target, module->bias + segment->p_vaddr, segment->p_memsz);
    }
    return true;
}

static struct target_module or_none(const struct target_module *module) {
    return module ? *module : (struct target_module){0};
}

static uint64_t entry_point(pid_t pid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/auxv", pid);
    g_autofree Elf64_auxv_t *values = NULL;
    gsize size = 0;
    g_file_get_contents(path, (char **)&values, &size, NULL);
    for (size_t i = 0; i < size / sizeof *values; i++)
        if (values[i].a_type == AT_ENTRY)
            return values[i].a_un.a_val;
    return 0;
}

/* A module is a private mapping of the start of an ELF file, with code among the mappings that
 * follow. A file that the program has mapped only to read it has none. */
void target_find_modules(struct target *target) {
    enum { RANGE, RIGHTS, OFFSET, DEVICE, INODE, PATH, COLUMNS };
    g_array_set_size(target->modules, 0);
    g_autofree char *maps = process_read_file(target->pid, target->pid, "maps");
    g_auto(GStrv) lines = g_strsplit(maps, "\n", 0);
    struct target_module module = {0};
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", COLUMNS);
        if (g_strv_length(words) < COLUMNS || !*g_strchug(words[PATH]))
            continue;
        if (g_ascii_strtoull(words[OFFSET], NULL, 16) == 0 &&
            g_strcmp0(module.path, words[PATH]) != 0)
            module = (struct target_module){.path = g_intern_string(words[PATH]),
                                            .start = g_ascii_strtoull(words[RANGE], NULL, 16)};
        if (!g_str_has_suffix(words[RIGHTS], "xp") || g_strcmp0(module.path, words[PATH]) != 0)
            continue;
        if (read_module(target, &module))
            g_array_append_val(target->modules, module);
        module.path = NULL;
    }
    target->program = or_none(target_module_at(target, entry_point(target->pid)));
    target->loader = or_none(target_module_with(target, "_rtld_global"));
    /* dlmopen loads further copies of libc. The program's own is the one that the loader lists. */
    uint64_t link[4] = {0}; /* struct link_map: l_addr, l_name, l_ld and l_next */
    uint64_t debug = target_address_of(target, &target->loader, "_r_debug");
    target->libc = (struct target_module){0};
    if (debug)
        target_read(target, debug + sizeof(uint64_t), &link[3], sizeof link[3]);
    for (int i = 0; i < LONGEST_CHAIN && target_read(target, link[3], link, sizeof link); i++) {
        const struct target_module *listed = target_module_at(target, link[2]);
        if (target_address_of(target, listed, "gnu_get_libc_version")) {
            target->libc = *listed;
            break;
        }
    }
}

static bool open_target(struct target *target, pid_t pid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    *target = (struct target){.pid = pid, .memory = open(path, O_RDWR | O_CLOEXEC)};
    if (target->memory < 0)
        return false;
    target->modules = g_array_new(false, false, sizeof(struct target_module));
    target_find_modules(target);
    return true;
}

/* A process that has only just started gets a moment to load libc. */
bool target_init(struct target *target, pid_t pid) {
    enum { LOOKS = 10, NAP_US = 10000 };
    for (int look = 1; open_target(target, pid); look++) {
        if (target->libc.start || look == LOOKS)
            return true;
        target_deinit(target);
        g_usleep(NAP_US);
    }
    return false;
}

void target_deinit(struct target *target) {
    g_array_unref(target->modules);
    close(target->memory);
}

const struct target_module *target_module_at(const struct target *target, uint64_t address) {
    for (guint i = 0; i < target->modules->len; i++) {
        const struct target_module *module =
            &g_array_index(target->modules, struct target_module, i);
        if (address >= module->start && address < module->end)
            return module;
    }
    return NULL;
}

const struct target_module *target_module_with(const struct target *target, const char *name) {
    for (guint i = 0; i < target->modules->len; i++) {
        const struct target_module *module =
            &g_array_index(target->modules, struct target_module, i);
        if (target_address_of(target, module, name))
            return module;
    }
    return NULL;
}

bool target_find_symbol(const struct target *target, const struct target_module *module,
                        const char *name, Elf64_Sym *symbol) {
    struct {
        uint32_t buckets, first_symbol, filter_words, shift;
    } table;
    if (!module || !module->hash_table ||
        !target_read(target, module->hash_table, &table, sizeof table) || !table.buckets)
        return false;
    uint32_t hash = 5381, index = 0, link = 0;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    uint64_t buckets = module->hash_table + sizeof table + table.filter_words * sizeof(uint64_t);
    uint64_t chains = buckets + table.buckets * sizeof index;
    target_read(target, buckets + hash % table.buckets * sizeof index, &index, sizeof index);
    char found[LONGEST_NAME];
    size_t size = MIN(strlen(name) + 1, sizeof found);
    for (int i = 0; index && !(link & 1) && i < LONGEST_CHAIN; i++, index++) {
        if (!target_read(target, chains + (index - table.first_symbol) * sizeof link, &link,
                         sizeof link))
            return false;
        if ((link | 1) == (hash | 1) &&
            target_read(target, module->symbols + index * sizeof *symbol, symbol, sizeof *symbol) &&
            target_read(target, module->names + symbol->st_name, found, size) &&
            memcmp(found, name, size) == 0 && symbol->st_shndx != SHN_UNDEF)
            return true;
    }
    return false;
}

uint64_t target_address_of(const struct target *target, const struct target_module *module,
                           const char *name) {
    Elf64_Sym symbol;
    return target_find_symbol(target, module, name, &symbol) ? module->bias + symbol.st_value : 0;
}

/* The loader has stored the distance to each of libc's unnamed variables, and that gives the
 * distance to the start of them all. */
int64_t target_libc_local(const struct target *target, const char *name) {
    const struct target_module *libc = &target->libc;
    Elf64_Sym symbol;
    g_autofree Elf64_Rela *relocations = g_try_malloc(libc->relocations_size);
    if (!relocations || !target_find_symbol(target, libc, name, &symbol) ||
        !target_read(target, libc->relocations, relocations, libc->relocations_size))
        return 0;
    int64_t distance;
    for (size_t i = 0; i < libc->relocations_size / sizeof *relocations; i++)
        if (relocations[i].r_info == ELF64_R_INFO(0, THREAD_OFFSET_RELOCATION) &&
            target_read(target, libc->bias + relocations[i].r_offset, &distance, sizeof distance))
            return distance - relocations[i].r_addend + (int64_t)symbol.st_value;
    return 0;
}

char *target_status(pid_t pid, pid_t tid, const char *label) {
    g_autofree char *status = process_read_file(pid, tid, "status");
    g_autofree char *start = g_strdup_printf("\n%s:\t", label);
    const char *line = strstr(status, start);
    line = line ? line + strlen(start) : "";
    return g_strndup(line, strcspn(line, "\n"));
}

long target_status_number(pid_t pid, pid_t tid, const char *label) {
    g_autofree char *text = target_status(pid, tid, label);
    return strtol(text, NULL, 10);
}
