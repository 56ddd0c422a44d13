/* Follows Julia's collections, to learn which pooled objects die and how long each pause is.
 *
 * The mark bits are complete only between marking and sweeping. The one call that Julia makes then
 * is that of a foreign type's sweep function, for a dead object of the type. So each collection is
 * handed a sentinel that nothing refers to. The sentinel and its type lie in the tracer's memory,
 * since real ones would add to Julia's counters and so change when it collects. */
#include "base/settings.h"
#include "elf/patch.h"
#include "record/call.h"
#include "record/heap.h"
#include "sources/julia/objects.h"
#include "store/catalog.h"

enum { ASKED_FOR_FULL = 1 }; /* the kind of collection that GC.gc() passes */

typedef void gc_callback(int kind);

static struct {
    void (*on_marking)(gc_callback *callback, int enable);
    void (*on_end)(gc_callback *callback, int enable);
    void *(*thread_state)(void);
    void (*schedule_sweep)(void *thread_state, void *object);
    int (*is_foreign)(void *type);
    int (*set_functions)(void *type, uintptr_t (*mark)(void *, void *), void (*sweep)(void *));
} api;

static julia_function *real_exit_hook;

/* An object is aligned to 16 bytes, and has its tag in the word before it. */
struct fake_object {
    _Alignas(16) uintptr_t unused;
    uintptr_t tag, fields[16];
};

static struct fake_object sentinel, sentinel_type;
static _Alignas(16) uint8_t sentinel_layout[128];

static bool is_watching, is_armed, has_given_up;

/* The collection that has begun and has no record yet. */
static struct {
    bool is_open, is_asked_full, sees_old;
    unsigned sweeps; /* a full collection marks and sweeps twice */
    uint64_t stamp, tracer_ns;
    struct collector_numbers before;
} current;

void julia_give_up_deaths(const char *cause) {
    if (__atomic_exchange_n(&has_given_up, true, __ATOMIC_ACQ_REL))
        return;
    heap_lose_frees(&julia_heap);
    if (cause)
        catalog_gap(
            GAP_COLLECTOR,
            "In Julia %s, %s, so the deaths of objects are not seen. Their peak and leaks are "
            "not known. " JULIA_REMEDY,
            julia.version, cause);
}

static bool is_following(void) { return !LOAD(has_given_up) && julia_started(); }

/* A tracer that has been paused all along, or takes only CPU samples, has nothing to follow. */
static bool has_news(void) { return !allocations_off() || pooled_any() || LOAD(recorded_any); }

static uintptr_t mark_nothing(void *thread_state, void *object) { return 0; }

static void between_mark_and_sweep(void *object) {
    current.sees_old |= current.sweeps++ > 0;
    if (!is_following() || !has_news())
        return;
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    pooled_sweep(julia_heap.id, current.sees_old, CALLER_FRAME);
    current.tracer_ns += clock_ns(CLOCK_MONOTONIC) - start_ns;
}

/* Julia itself says which byte makes a layout a foreign one, and puts the functions in place. */
static bool make_sentinel(void) {
    enum { LAYOUT_HEAD = 32 };
    if (!julia_can_read_types())
        return false;
    uintptr_t some_type = *julia.task_type;
    intptr_t offset = julia_field_offset(object_type(some_type), "layout");
    if (offset < 0 || offset % WORD || (size_t)offset >= sizeof sentinel_type.fields)
        return false;
    sentinel_type.tag = julia_tag_of((const void *)some_type);
    sentinel_type.fields[offset / WORD] = (uintptr_t)sentinel_layout;
    sentinel.tag = (uintptr_t)sentinel_type.fields;
    for (size_t i = 0; i < LAYOUT_HEAD; i++) {
        sentinel_layout[i] = UINT8_MAX;
        if (api.is_foreign(sentinel_type.fields))
            return api.set_functions(sentinel_type.fields, mark_nothing, between_mark_and_sweep);
        sentinel_layout[i] = 0;
    }
    return false;
}

static void at_marking(int kind) {
    if (is_armed && !LOAD(has_given_up))
        api.schedule_sweep(api.thread_state(), sentinel.fields);
}

/* Julia ends a collection after it has run finalizers, with all threads running again. By then
 * another collection may have begun, which ends the open one first. */
static void end_collection(int kind) {
    if (!__atomic_exchange_n(&current.is_open, false, __ATOMIC_ACQ_REL) || !is_following())
        return;
    struct collector_numbers after = julia.collector_numbers();
    uint64_t pause_ns = after.collector_ns - current.before.collector_ns;
    if (!current.sweeps && pause_ns)
        julia_give_up_deaths("the collector does not call sweep functions");
    if (!current.sweeps || !has_news())
        return;
    log_heap_mark(julia_heap.id, MARK_COLLECTED, CALLER_FRAME);
    bool is_full = current.is_asked_full || after.full_sweeps != current.before.full_sweeps;
    unsigned flags = (is_full ? COLLECTION_FULL : 0) | (current.sees_old ? COLLECTION_SEES_OLD : 0);
    uint64_t tracer_ns = current.tracer_ns < pause_ns ? current.tracer_ns : pause_ns;
    CATALOG_ADD(RECORD_COLLECTION, NUMBER(julia_heap.id), NUMBER(current.stamp),
                NUMBER(clock_stamp()), NUMBER(pause_ns - tracer_ns), NUMBER(tracer_ns),
                NUMBER(flags));
}

/* All threads stand still, and have written their tags. After this the objects may be gone. */
static void begin_collection(int kind) {
    julia_decide_layout();
    heap_settle_types();
    end_collection(kind);
    if (!is_following())
        return;
    if (!is_armed && !(is_armed = make_sentinel()))
        return julia_give_up_deaths("the collector's types have an unknown layout");
    current = (__typeof__(current)){.is_open = true,
                                    .is_asked_full = kind == ASKED_FOR_FULL,
                                    .sees_old = pooled_old_may_die(),
                                    .stamp = clock_stamp(),
                                    .before = julia.collector_numbers()};
}

static void *exit_hook(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth,
                       uintptr_t fifth, uintptr_t sixth) {
    if (LOAD(is_watching) && is_following() && has_news())
        log_heap_mark(julia_heap.id, MARK_FINALIZING, CALLER_FRAME);
    return real_exit_hook(first, second, third, fourth, fifth, sixth);
}

void julia_find_collector(const struct link_map *module) {
    api.on_marking = dynamic_find_in(module, "ijl_gc_set_cb_root_scanner").address;
    api.on_end = dynamic_find_in(module, "ijl_gc_set_cb_post_gc").address;
    api.thread_state = dynamic_find_in(module, "ijl_get_ptls_states").address;
    api.schedule_sweep = dynamic_find_in(module, "ijl_gc_schedule_foreign_sweepfunc").address;
    api.is_foreign = dynamic_find_in(module, "ijl_is_foreign_type").address;
    api.set_functions = dynamic_find_in(module, "ijl_reinit_foreign_type").address;
    if (setting_text(SETTING_JULIA_DEATHS) && !setting_is_on(SETTING_JULIA_DEATHS))
        julia_give_up_deaths(NULL);
    else if (!api.on_marking || !api.on_end || !api.thread_state || !api.schedule_sweep ||
             !api.is_foreign || !api.set_functions)
        julia_give_up_deaths("the collector's callbacks were not found");
    else if (!patch_named(module, "ijl_atexit_hook", exit_hook, (void **)&real_exit_hook))
        catalog_note("Julia's exit could not be hooked, so what its last finalizers free, such as "
                     "a BigInt's digits, does not count as live.");
}

void julia_watch_collections(void) {
    const struct callee *outer = call_enter_tracer();
    julia.on_collection(begin_collection, true);
    if (!LOAD(has_given_up)) {
        api.on_marking(at_marking, true);
        api.on_end(end_collection, true);
    }
    call_enter(outer);
    STORE(is_watching, true);
}
