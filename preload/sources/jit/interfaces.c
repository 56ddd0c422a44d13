#include "sources/jit/interfaces.h"

#include "base/late.h"
#include "elf/patch.h"
#include "elf/symtab.h"
#include "sources/jit/earlier.h"
#include "sources/jit/unlisted.h"
#include "sources/source.h"
#include "store/catalog.h"
#include "unwind/jit.h"

#define NOTIFIER "__jit_debug_register_code"
#define DESCRIPTOR "__jit_debug_descriptor"

enum action { NO_ACTION, REGISTER, UNREGISTER };

struct descriptor {
    uint32_t version, action;
    const struct jit_object *relevant, *first;
};

/* A process may hold several JITs, each with a descriptor that only its own lock guards. */
static struct listener {
    const void *notifier;
    const struct descriptor *descriptor;
} listeners[4];
static size_t listener_count;

__attribute__((noinline)) static void notified(const struct descriptor *descriptor) {
    if (descriptor->action == REGISTER && descriptor->relevant)
        jit_add_object(descriptor->relevant);
    else if (descriptor->action == UNREGISTER && descriptor->relevant)
        jit_remove_object(descriptor->relevant);
}

/* A compiler that sees the notifier's empty body may keep values in any register across the call.
 */
#define NOTIFIED(index)                                                                            \
    PRESERVES_REGISTERS static void notified_##index(void) {                                       \
        struct vector_registers saved;                                                             \
        arch_save_vectors(&saved);                                                                 \
        notified(listeners[index].descriptor);                                                     \
        arch_restore_vectors(&saved);                                                              \
    }
NOTIFIED(0)
NOTIFIED(1)
NOTIFIED(2)
NOTIFIED(3)

static void listen_to(void *notifier, const struct descriptor *descriptor) {
    static const void *const handlers[] = {notified_0, notified_1, notified_2, notified_3};
    if (!notifier || !descriptor || descriptor->version != 1)
        return;
    for (size_t i = 0; i < listener_count; i++)
        if (listeners[i].notifier == notifier)
            return;
    bool has_room = listener_count < COUNT_OF(listeners);
    if (has_room)
        listeners[listener_count++] = (struct listener){notifier, descriptor};
    if (!has_room || !patch_function(notifier, handlers[listener_count - 1], NULL))
        catalog_gap(
            GAP_UNNAMED,
            "A JIT's " NOTIFIER
            " could not be hooked, so its later code has no names. Have it write a perf map.");
    for (const struct jit_object *object = descriptor->first; object; object = object->next) {
        jit_add_object(object);
        if (began_late)
            jit_earlier_add_tables(object);
    }
}

static void (*real_register)(void *tables), (*real_deregister)(void *tables);

static void register_frame(void *tables) {
    jit_add_tables(tables);
    jit_unlisted_see_tables(tables);
    real_register(tables);
}

static void deregister_frame(void *tables) {
    jit_unlisted_remove(tables);
    jit_remove_tables(tables);
    real_deregister(tables);
}

/* Goes by what the module exports and imports, which is quick. */
static void attach(const struct link_map *module) {
    /* Another module's descriptor may have taken the place of this one's. */
    void *notifier = dynamic_find_in(module, NOTIFIER).address;
    size_t position = 0;
    void **bound = notifier ? dynamic_next_slot(module, DESCRIPTOR, &position) : NULL;
    listen_to(notifier, bound ? *bound : dynamic_find_in(module, DESCRIPTOR).address);
    if (patch_import(module, "__register_frame", register_frame, (void **)&real_register))
        jit_unlisted_watch(module);
    patch_import(module, "__deregister_frame", deregister_frame, (void **)&real_deregister);
}

void jit_interfaces_search(const struct link_map *module) {
    const char *const names[] = {NOTIFIER, DESCRIPTOR};
    void *addresses[COUNT_OF(names)];
    symtab_find(module, names, addresses, COUNT_OF(names));
    listen_to(addresses[0], addresses[1]);
}

const struct source jit_interfaces_source = {.on_module = attach,
                                             .search_module = jit_interfaces_search};
