#include "elf/image.h"

#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/maps.h"
#include "base/sys.h"
#include "elf/link_maps.h"

/* _dl_find_object and its result, which are declared here because headers before glibc 2.35 lack
 * them. The reference is weak, so the running libc decides whether the function is used. */
struct found_object {
    uint64_t flags;
    uintptr_t start, end;
    const struct link_map *module;
    const uint8_t *unwind_index;
    uint64_t reserved[7];
};
int find_object(uintptr_t address, struct found_object *found) __asm__("_dl_find_object")
    __attribute__((weak));

static bool look_up(uintptr_t address, struct image *image) {
    if (!find_object)
        return link_maps_find(address, image);
    struct found_object found;
    if (find_object(address, &found) != 0)
        return false;
    *image = (struct image){found.module, found.start, found.end, found.unwind_index};
    return true;
}

static bool starts_with_elf_header(const struct image *image) {
    return sys_readable(image->start) && memcmp((const void *)image->start, ELFMAG, SELFMAG) == 0;
}

static bool is_still_mapped(const struct image *image) {
    return image->module == _r_debug.r_map ||
           (starts_with_elf_header(image) &&
            (!image->unwind_index || sys_readable((uintptr_t)image->unwind_index)));
}

/* dlclose unmaps a module before the loader forgets it, and another thread may map code of its own
 * there in between. The state is read first: an unloading that begins later cannot have freed an
 * address that is already in use. */
bool image_find(uintptr_t address, struct image *image) {
    bool is_unloading = LOAD(_r_debug.r_state) == RT_DELETE;
    return look_up(address, image) && (!is_unloading || is_still_mapped(image));
}

bool image_module_covers(const struct link_map *module, uintptr_t address) {
    if (!find_object)
        return link_maps_covers(module, address);
    struct found_object found;
    return find_object(address, &found) == 0 && found.module == module;
}

static const Elf64_Phdr *segments_of(const struct image *image, size_t *count) {
    /* If the executable has gaps between its segments, its image covers only one of them, which may
     * not hold the ELF header. The auxiliary vector says where its program headers are. */
    if (image->module == _r_debug.r_map) {
        *count = getauxval(AT_PHNUM);
        return (const Elf64_Phdr *)getauxval(AT_PHDR);
    }
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)image->start;
    *count = 0;
    if (!starts_with_elf_header(image) ||
        header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > PAGE_BYTES)
        return NULL;
    *count = header->e_phnum;
    return (const Elf64_Phdr *)(image->start + header->e_phoff);
}

static const uint8_t *build_id_among(uintptr_t notes, const Elf64_Phdr *segment, size_t *size) {
    uintptr_t end = notes + segment->p_filesz, round = segment->p_align == 8 ? 7 : 3;
    while (notes + sizeof(Elf64_Nhdr) <= end) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)notes;
        uintptr_t value = (notes + sizeof *note + note->n_namesz + round) & ~round;
        if (value + note->n_descsz > end)
            break;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            *size = note->n_descsz;
            return (const uint8_t *)value;
        }
        notes = (value + note->n_descsz + round) & ~round;
    }
    return NULL;
}

const uint8_t *image_build_id(const struct image *image, size_t *size) {
    size_t count;
    const Elf64_Phdr *segments = segments_of(image, &count);
    const uint8_t *id = NULL;
    *size = 0;
    for (size_t i = 0; i < count && !id; i++) {
        uintptr_t notes = image->module->l_addr + segments[i].p_vaddr;
        if (segments[i].p_type == PT_NOTE && sys_readable(notes))
            id = build_id_among(notes, &segments[i], size);
    }
    return id;
}

int image_protection(const struct image *image, uintptr_t address) {
    size_t count;
    const Elf64_Phdr *segments = segments_of(image, &count);
    int protection = 0;
    for (size_t i = 0; i < count; i++) {
        uintptr_t start = image->module->l_addr + segments[i].p_vaddr;
        uintptr_t end = start + segments[i].p_memsz;
        uint32_t flags = segments[i].p_flags;
        if (segments[i].p_type == PT_GNU_RELRO && address >> PAGE_BITS >= start >> PAGE_BITS &&
            address >> PAGE_BITS < end >> PAGE_BITS)
            return PROT_READ;
        if (segments[i].p_type == PT_LOAD && address >= start && address < end)
            protection = (flags & PF_R ? PROT_READ : 0) | (flags & PF_W ? PROT_WRITE : 0) |
                         (flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

uintptr_t image_code_end(const struct image *image, uintptr_t address) {
    size_t count;
    const Elf64_Phdr *segments = segments_of(image, &count);
    for (size_t i = 0; i < count; i++) {
        uintptr_t start = image->module->l_addr + segments[i].p_vaddr;
        if (segments[i].p_type == PT_LOAD && segments[i].p_flags & PF_X &&
            address - start < segments[i].p_memsz)
            return start + segments[i].p_memsz;
    }
    return 0;
}

static void *find_words(const struct image *image, const void *const *words, size_t count,
                        bool is_writable) {
    size_t segment_count, finds = 0, size = count * WORD;
    const Elf64_Phdr *segments = segments_of(image, &segment_count);
    uintptr_t found = 0;
    for (size_t i = 0; i < segment_count; i++) {
        uintptr_t start = image->module->l_addr + segments[i].p_vaddr;
        uintptr_t end = start + segments[i].p_memsz;
        if (segments[i].p_type != PT_LOAD || !(segments[i].p_flags & PF_W))
            continue;
        for (uintptr_t at = (start + WORD - 1) & -(uintptr_t)WORD; at + size <= end; at += WORD) {
            if (memcmp((const void *)at, words, size) == 0 &&
                (bool)(image_protection(image, at) & PROT_WRITE) == is_writable) {
                found = at;
                finds++;
            }
        }
    }
    return finds == 1 ? (void *)found : NULL;
}

void *image_find_data(const struct image *image, const void *const *words, size_t count) {
    return find_words(image, words, count, true);
}

void *image_find_constants(const struct image *image, const void *const *words, size_t count) {
    return find_words(image, words, count, false);
}

void image_path(const struct image *image, char *path, size_t capacity) {
    const char *name = image->module->l_name;
    if ((name[0] != '/' || strncmp(name, "/proc/", strlen("/proc/")) == 0) &&
        maps_find(image->start, path, capacity) && path[0] == '/')
        return;
    (void)snprintf(path, capacity, "%s", name);
}
