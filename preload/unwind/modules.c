#include "unwind/modules.h"

#include <limits.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/after_fork.h"
#include "base/late.h"
#include "elf/loader.h"
#include "store/catalog.h"
#include "store/clock.h"
#include "store/file.h"
#include "store/tracer.h"
#include "unwind/rules.h"

struct image loader_image, tracer_image;

static struct known_module {
    const struct link_map *module;
    uintptr_t start, end;
    uint32_t code;
} known[MAX_MODULES];
static size_t known_count;
static const struct link_map *interpreter;

void modules_mark_interpreter(const struct link_map *module) { interpreter = module; }

/* The flags that sources have added. They outlive a fork. A module that finds no room here keeps
 * its usual flags. */
static struct {
    const struct link_map *module;
    unsigned flags;
} added[64];

static size_t index_of_added(const void *module) {
    size_t index = 0;
    while (index < COUNT_OF(added) && LOAD(added[index].module) != module)
        index++;
    return index;
}

void modules_add_flags(const struct link_map *module, unsigned flags) {
    size_t index = index_of_added(module);
    if (index < COUNT_OF(added)) {
        added[index].flags |= flags;
    } else if ((index = index_of_added(NULL)) < COUNT_OF(added)) {
        added[index].flags = flags;
        STORE(added[index].module, module);
    }
}

void modules_init(void) {
    image_find(_r_debug.r_brk, &loader_image);
    /* An old linker leaves a gap after the loader's code, in which other modules may lie. */
    loader_image.end = image_code_end(&loader_image, _r_debug.r_brk);
    image_find((uintptr_t)modules_init, &tracer_image);
}

AFTER_FORK(forget_code_ids) { known_count = 0; }

static struct known_module *find_known(const void *module) {
    for (size_t i = 0; i < known_count; i++)
        if (known[i].module == module)
            return &known[i];
    return NULL;
}

unsigned modules_flags_of(const struct link_map *module) {
    size_t index = index_of_added(module);
    return (index < COUNT_OF(added) ? added[index].flags : 0) |
           (module == interpreter ? MODULE_INTERPRETER : 0) |
           (module == _r_debug.r_map ? MODULE_PROGRAM : 0) |
           (module == loader_image.module ? MODULE_LOADER : 0) |
           (module == tracer_image.module ? MODULE_TRACER : 0);
}

static void announce(const struct image *image, uint32_t code) {
    static char path[PATH_MAX];
    image_path(image, path, sizeof path);
    size_t id_size;
    const uint8_t *id = image_build_id(image, &id_size);
    struct stat status = {0};
    uint64_t fingerprint = 0;
    int fd = id ? -1 : sys_open(path, O_RDONLY);
    if (fd >= 0) {
        SYS(SYS_fstat, fd, &status);
        fingerprint = trace_fingerprint(fd, (uint64_t)status.st_size, sys_read_at);
        sys_close(fd);
    }
    CATALOG_WRITE(RECORD_MODULE, NUMBER(code), NUMBER(clock_stamp()), NUMBER(image->module->l_addr),
                  NUMBER(image->start), NUMBER(image->end - image->start),
                  NUMBER(modules_flags_of(image->module)), TEXT(path), BYTES(id, id_size),
                  NUMBER(status.st_size), NUMBER(fingerprint));
}

uint32_t modules_code_of(const struct image *image) {
    struct known_module *entry = find_known(image->module);
    if (entry)
        return entry->code;
    if (known_count == MAX_MODULES)
        return 0;
    entry = &known[known_count++];
    *entry = (struct known_module){image->module, image->start, image->end, file_next_id(ID_CODE)};
    announce(image, entry->code);
    return entry->code;
}

static bool is_systems(const struct link_map *module) {
    const char *path = *module->l_name ? module->l_name : (const char *)getauxval(AT_EXECFN);
    return module == tracer_image.module || !path || !strchr(path, '/') ||
           strncmp(path, "/usr/", 5) == 0 || strncmp(path, "/lib", 4) == 0 ||
           strncmp(path, "/bin/", 5) == 0;
}

static bool announce_if_wanted(const struct link_map *module, void *only_own) {
    struct image image;
    if ((*(bool *)only_own && is_systems(module)) || !image_find((uintptr_t)module->l_ld, &image))
        return false;
    /* A library with no build id must be read, and a program that is attached to is waiting. */
    if (*(bool *)only_own && began_late && module != _r_debug.r_map &&
        !image_build_id(&image, &(size_t){0}))
        return false;
    if (!catalog_lock())
        return true;
    modules_code_of(&image);
    catalog_unlock();
    return false;
}

/* The catalog's lock is taken inside the loader's, in the same order as during dlclose. */
void modules_announce_all(bool only_own) { loader_each_module(announce_if_wanted, &only_own); }

void modules_loader_frees(const void *block) {
    upcalls.loader_frees(block);
    size_t index = block ? index_of_added(block) : COUNT_OF(added);
    if (index < COUNT_OF(added))
        STORE(added[index].module, NULL);
    if (!catalog_lock())
        return;
    struct known_module *entry = find_known(block);
    if (entry) {
        CATALOG_WRITE(RECORD_UNLOAD, NUMBER(entry->code), NUMBER(clock_stamp()));
        rules_forget(entry->start, entry->end - entry->start);
        *entry = known[--known_count];
    }
    catalog_unlock();
}
