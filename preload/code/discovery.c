#include "code/discovery.h"

#include "code/jit.h"
#include "code/jit_interfaces.h"
#include "code/modules.h"
#include "code/symbol_files.h"
#include "hooks/rivals.h"
#include "log/catalog.h"
#include "log/tracer.h"
#include "runtimes/runtimes.h"

/* It outlives a fork, as the patches do. */
static struct acquaintance {
    const struct link_map *module;
    bool searched;
} met[MAX_MODULES];
static size_t met_count;

static struct acquaintance *find(const void *module) {
    for (size_t i = 0; i < LOAD(met_count); i++)
        if (LOAD(met[i].module) == module)
            return &met[i];
    return NULL;
}

void discovery_meet_module(const struct link_map *module) {
    if (find(module))
        return;
    uint64_t mask = lock_enter(&tracer.discovery_lock);
    struct acquaintance *place = find(NULL);
    if (!find(module) && (place || met_count < MAX_MODULES)) {
        struct image image;
        if (image_find((uintptr_t)module->l_ld, &image) && !image.unwind_index)
            jit_add_module_tables(module);
        jit_interfaces_attach(module);
        runtimes_attach(module);
        rivals_meet_module(module);
        *(place ? place : &met[met_count]) = (struct acquaintance){module};
        STORE(met_count, met_count + !place);
    }
    lock_leave(&tracer.discovery_lock, mask);
}

void discovery_meet_loaded_modules(void) {
    for (const struct link_map *module = dynamic_first_module(); module; module = module->l_next)
        discovery_meet_module(module);
}

uintptr_t discovery_glanced[GLANCED_PAGES];

SLOW void discovery_look_at(uintptr_t pc) {
    struct image image;
    if (image_find(pc, &image) && !find(image.module) && tracer_start())
        discovery_meet_module(image.module);
    STORE(discovery_glanced[(pc >> PAGE_BITS) % GLANCED_PAGES], pc >> PAGE_BITS);
}

static bool is_known(uintptr_t address) {
    if (!catalog_lock())
        return true;
    bool known = jit_code_at(address) != 0;
    catalog_unlock();
    return known;
}

void discovery_meet_stray(uintptr_t address, bool in_module) {
    if (is_known(address))
        return;
    symbol_files_look();
    if (in_module || is_known(address))
        return;
    uint64_t mask = lock_enter(&tracer.discovery_lock);
    for (size_t i = 0; i < met_count; i++) {
        if (met[i].module && !met[i].searched)
            jit_interfaces_search(met[i].module);
        met[i].searched = true;
    }
    lock_leave(&tracer.discovery_lock, mask);
}

void discovery_forget(const void *block) {
    struct acquaintance *gone = block ? find(block) : NULL;
    if (!gone)
        return;
    uint64_t mask = lock_enter(&tracer.discovery_lock);
    gone->module = NULL;
    memset(discovery_glanced, 0, sizeof discovery_glanced);
    lock_leave(&tracer.discovery_lock, mask);
}
