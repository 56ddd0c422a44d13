#include "elf/symtab.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/sys.h"
#include "elf/image.h"

struct file {
    const uint8_t *bytes;
    uint64_t size;
    const Elf64_Shdr *sections;
    size_t section_count, section_names;
};

static const void *part_of(struct file file, uint64_t offset, uint64_t size) {
    return offset <= file.size && size <= file.size - offset ? file.bytes + offset : NULL;
}

/* Maps the module's file. The result has no sections if the file's build id differs from the
 * module's, which means that it was replaced after it was loaded. */
static struct file open_file(const struct link_map *module) {
    static char path[PATH_MAX];
    struct image image;
    if (!image_find((uintptr_t)dynamic_address(module, DT_SYMTAB), &image))
        return (struct file){0};
    image_path(&image, path, sizeof path);
    int fd = sys_open(path, O_RDONLY);
    if (fd < 0)
        return (struct file){0};
    struct stat status = {0};
    SYS(SYS_fstat, fd, &status);
    long bytes = SYS(SYS_mmap, NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd);
    sys_close(fd);
    if (bytes < 0)
        return (struct file){0};
    struct file file = {(const uint8_t *)bytes, (uint64_t)status.st_size};
    size_t id_size;
    const uint8_t *id = image_build_id(&image, &id_size);
    const Elf64_Ehdr *header = part_of(file, 0, sizeof *header);
    const void *id_in_file = id ? part_of(file, (uintptr_t)id - image.start, id_size) : NULL;
    if (header && (!id || (id_in_file && memcmp(id, id_in_file, id_size) == 0)))
        file.sections = part_of(file, header->e_shoff, header->e_shnum * sizeof *file.sections);
    if (file.sections) {
        file.section_count = header->e_shnum;
        file.section_names = header->e_shstrndx;
    }
    return file;
}

static void close_file(struct file file) {
    if (file.bytes)
        SYS(SYS_munmap, file.bytes, file.size);
}

/* True if `name` is the text at `offset` in the section whose index is `strings`. */
static bool is_named(struct file file, size_t strings, uint64_t offset, const char *name) {
    size_t size = strlen(name) + 1;
    const char *text = strings < file.section_count
                           ? part_of(file, file.sections[strings].sh_offset + offset, size)
                           : NULL;
    return text && memcmp(text, name, size) == 0;
}

void symtab_find(const struct link_map *module, const char *const *names, void **addresses,
                 size_t count) {
    memset(addresses, 0, count * sizeof *addresses);
    struct file file = open_file(module);
    for (size_t i = 0; i < file.section_count; i++) {
        const Elf64_Shdr *table = &file.sections[i];
        const Elf64_Sym *symbols =
            table->sh_type == SHT_SYMTAB ? part_of(file, table->sh_offset, table->sh_size) : NULL;
        for (size_t at = 0; symbols && at < table->sh_size / sizeof *symbols; at++)
            for (size_t n = 0; n < count && symbols[at].st_value; n++)
                if (is_named(file, table->sh_link, symbols[at].st_name, names[n]))
                    addresses[n] = (void *)(module->l_addr + symbols[at].st_value);
    }
    close_file(file);
}

static const Elf64_Shdr *section_of_type(struct file file, uint32_t type) {
    for (size_t i = 0; i < file.section_count; i++)
        if (file.sections[i].sh_type == type)
            return &file.sections[i];
    return NULL;
}

struct symtab symtab_open(const struct link_map *module) {
    struct file file = open_file(module);
    struct symtab table = {.file = file.bytes, .file_size = file.size};
    const Elf64_Shdr *symbols = section_of_type(file, SHT_SYMTAB);
    symbols = symbols ? symbols : section_of_type(file, SHT_DYNSYM);
    if (!symbols || symbols->sh_link >= file.section_count)
        return table;
    const Elf64_Shdr *names = &file.sections[symbols->sh_link];
    table.symbols = part_of(file, symbols->sh_offset, symbols->sh_size);
    table.names = part_of(file, names->sh_offset, names->sh_size);
    table.names_size = names->sh_size;
    if (table.symbols && table.names && table.names_size && !table.names[table.names_size - 1])
        table.count = symbols->sh_size / sizeof *table.symbols;
    return table;
}

void symtab_close(const struct symtab *table) {
    close_file((struct file){table->file, table->file_size});
}

struct section symtab_find_unwind_tables(const struct link_map *module) {
    struct section found = {0};
    struct file file = open_file(module);
    for (size_t i = 0; i < file.section_count; i++) {
        const Elf64_Shdr *section = &file.sections[i];
        if (section->sh_flags & SHF_ALLOC &&
            is_named(file, file.section_names, section->sh_name, ".eh_frame"))
            found = (struct section){module->l_addr + section->sh_addr,
                                     module->l_addr + section->sh_addr + section->sh_size};
    }
    close_file(file);
    return found;
}
