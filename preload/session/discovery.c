#include "session/discovery.h"

#include "record/call.h"
#include "record/callers.h"
#include "session/session.h"
#include "store/catalog.h"
#include "unwind/jit.h"

/* The modules that the sources have been offered. The list outlives a fork, as their patches do. */
static struct met_module {
    const struct link_map *module; /* NULL once it is unloaded */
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
        *(place ? place : &met[met_count]) = (struct met_module){module};
        STORE(met_count, met_count + !place);
    }
    end_visit(&visit);
}

void discovery_meet_loaded_modules(void) {
    for (const struct link_map *module = dynamic_first_module(); module; module = module->l_next)
        discovery_meet_module(module);
}

static bool is_named(uintptr_t address) {
    if (!catalog_lock())
        return true;
    bool has_code = jit_code_at(address) != 0;
    catalog_unlock();
    return has_code;
}

void discovery_meet_stray(uintptr_t address, bool is_in_module) {
    if (is_named(address))
        return;
    EACH_SOURCE(on_stray_code, address);
    struct visit visit;
    if (is_in_module || is_named(address) || !begin_visit(&visit))
        return;
    for (size_t i = 0; i < met_count; i++) {
        if (met[i].module && !met[i].is_searched) {
            EACH_SOURCE(search_module, met[i].module);
        }
        met[i].is_searched = true;
    }
    end_visit(&visit);
}

void discovery_forget(const void *block) {
    struct met_module *gone = block ? find(block) : NULL;
    if (!gone)
        return;
    struct visit visit;
    bool has_locked = begin_visit(&visit);
    STORE(gone->module, NULL);
    callers_forget();
    if (has_locked)
        end_visit(&visit);
}
