#include "code/symtab.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/sys.h"
#include "code/image.h"

struct file {
    const uint8_t *bytes;
    uint64_t size;
};

static const void *part_of(struct file file, uint64_t offset, uint64_t size) {
    return offset <= file.size && size <= file.size - offset ? file.bytes + offset : NULL;
}

static void search(struct file file, const struct image *image, const char *const *names,
                   void **addresses, size_t count) {
    size_t id_size;
    const uint8_t *id = image_build_id(image, &id_size);
    const Elf64_Ehdr *header = part_of(file, 0, sizeof *header);
    /* The file may have been replaced since it was loaded. */
    const void *id_in_file = id ? part_of(file, (uintptr_t)id - image->start, id_size) : NULL;
    if (!header || (id && (!id_in_file || memcmp(id, id_in_file, id_size) != 0)))
        return;
    const Elf64_Shdr *sections = part_of(file, header->e_shoff, header->e_shnum * sizeof *sections);
    for (size_t i = 0; sections && i < header->e_shnum; i++) {
        if (sections[i].sh_type != SHT_SYMTAB || sections[i].sh_link >= header->e_shnum)
            continue;
        const Elf64_Shdr *strings = &sections[sections[i].sh_link];
        const Elf64_Sym *symbols = part_of(file, sections[i].sh_offset, sections[i].sh_size);
        const char *texts = part_of(file, strings->sh_offset, strings->sh_size);
        for (size_t at = 0; symbols && texts && at < sections[i].sh_size / sizeof *symbols; at++) {
            const Elf64_Sym *symbol = &symbols[at];
            for (size_t n = 0; n < count && symbol->st_value && symbol->st_name < strings->sh_size;
                 n++)
                if (strncmp(texts + symbol->st_name, names[n],
                            strings->sh_size - symbol->st_name) == 0)
                    addresses[n] = (void *)(image->module->l_addr + symbol->st_value);
        }
    }
}

void symtab_find(const struct link_map *module, const char *const *names, void **addresses,
                 size_t count) {
    static char path[PATH_MAX];
    memset(addresses, 0, count * sizeof *addresses);
    struct image image;
    uintptr_t in_first_segment = (uintptr_t)dynamic_address(module, DT_SYMTAB);
    if (!image_find(in_first_segment, &image))
        return;
    image_path(&image, path, sizeof path);
    int fd = sys_open(path, O_RDONLY);
    if (fd < 0)
        return;
    struct stat status = {0};
    SYS(SYS_fstat, fd, &status);
    long bytes = SYS(SYS_mmap, NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd);
    sys_close(fd);
    if (bytes < 0)
        return;
    search((struct file){(const uint8_t *)bytes, (uint64_t)status.st_size}, &image, names,
           addresses, count);
    SYS(SYS_munmap, bytes, status.st_size);
}
