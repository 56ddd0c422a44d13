#include "session/discovery.h"

#include "elf/detour.h"
#include "elf/loader.h"
#include "record/call.h"
#include "record/callers.h"
#include "session/session.h"
#include "store/catalog.h"
#include "unwind/jit.h"

/* The modules that the sources have been offered. The list outlives a fork, as their patches do. */
static struct met_module {
    const struct link_map *module; /* NULL once it is unloaded */
    const void *dynamic_section;
    bool is_searched;
} met[MAX_MODULES];
static size_t met_count;

static struct met_module *find(const void *module) {
    for (size_t i = 0; i < LOAD(met_count); i++)
        if (LOAD(met[i].module) == module)
            return &met[i];
    return NULL;
}

/* A source may allocate or walk a stack while it looks at a module, and so come back here. Such a
 * call must not wait for the lock that its own thread holds. */
struct visit {
    uint64_t mask;
    const struct callee *outer;
};

static bool begin_visit(struct visit *visit) {
    if (lock_is_mine(&tracer.discovery_lock))
        return false;
    visit->mask = lock_enter(&tracer.discovery_lock);
    visit->outer = call_enter_tracer();
    return true;
}

static void end_visit(const struct visit *visit) {
    call_enter(visit->outer);
    lock_leave(&tracer.discovery_lock, visit->mask);
}

void discovery_start_module(const struct link_map *module) {
    struct visit visit;
    if (!tracer_start() || !begin_visit(&visit))
        return;
    EACH_SOURCE(on_module_start, module);
    end_visit(&visit);
}

void discovery_meet_module(const struct link_map *module) {
    struct visit visit;
    if (find(module) || !tracer_start() || !begin_visit(&visit))
        return;
    struct met_module *place = find(NULL);
    if (!find(module) && (place || met_count < MAX_MODULES)) {
        struct image image;
        if (image_find((uintptr_t)module->l_ld, &image) && !image.unwind_index)
            jit_add_module_tables(module);
        EACH_SOURCE(on_module, module);
        *(place ? place : &met[met_count]) = (struct met_module){module, module->l_ld};
        STORE(met_count, met_count + !place);
    }
    end_visit(&visit);
}

void discovery_run_alone(void (*function)(void)) {
    struct visit visit;
    bool has_locked = begin_visit(&visit);
    function();
    if (has_locked)
        end_visit(&visit);
}

static bool meet_listed_module(const struct link_map *module, void *unused) {
    discovery_meet_module(module);
    return false;
}

void discovery_meet_loaded_modules(void) {
    loader_each_module(meet_listed_module, NULL);
    detour_end_start_up();
}

static bool is_named(uintptr_t address) {
    if (!catalog_lock())
        return true;
    bool has_code = jit_code_at(address) != 0;
    catalog_unlock();
    return has_code;
}

/* The module need not be on this thread's stack, so it is kept from being unloaded meanwhile. */
static void search(struct met_module *entry) {
    const struct link_map *module = LOAD(entry->module);
    struct loader_hold hold;
    if (!module || entry->is_searched || !loader_hold(&hold))
        return;
    if (loader_has(module, entry->dynamic_section)) {
        EACH_SOURCE(search_module, module);
    }
    entry->is_searched = true;
    loader_release(&hold);
}

void discovery_meet_stray(uintptr_t address, bool is_in_module) {
    if (is_named(address))
        return;
    EACH_SOURCE(on_stray_code, address);
    struct visit visit;
    if (is_in_module || is_named(address) || !begin_visit(&visit))
        return;
    for (size_t i = 0; i < met_count; i++)
        search(&met[i]);
    end_visit(&visit);
}

/* This runs under the loader's lock, which a visit may be waiting for. So it takes no lock. */
void discovery_forget(const void *block) {
    if (!block)
        return;
    EACH_SOURCE(on_unload, block);
    struct met_module *gone = find(block);
    if (!gone)
        return;
    STORE(gone->module, NULL);
    callers_forget();
}
