/* Marks where a thread wakes another. A caller may hand work to a pool without allocating, and then
 * this mark is all that tells the analyzer which line it has reached. */
#include <semaphore.h>

#include "elf/patch.h"
#include "record/call.h"
#include "record/heap.h"
#include "sources/source.h"

static struct {
    __typeof__(pthread_cond_signal) *signal, *broadcast;
    __typeof__(sem_post) *post;
} real;

/* The thread's last mark. Another from the same stack says nothing new until it has logged more. */
static _Thread_local struct {
    const uint8_t *end;
    uint32_t node;
} last __attribute__((tls_model("initial-exec")));

static void mark_wake(struct frame caller) {
    struct lane *lane = all_paused() || !call_prepare(caller).counted ? NULL : event_begin(caller);
    if (!lane)
        return;
    uint32_t node = event_stack(lane, caller);
    if (node == last.node && lane->at == last.end)
        return lane_release();
    uint8_t *at =
        put_allocation(lane, put_time(lane, lane->at, true), (void *)lane->address, 0, node);
    at = put_attributes(at, (struct attributes){.mark = MARK_WAKE});
    last.node = node;
    last.end = at;
    event_end(lane, at);
}

static int traced_signal(pthread_cond_t *condition) {
    mark_wake(CALLER_FRAME);
    return real.signal(condition);
}

static int traced_broadcast(pthread_cond_t *condition) {
    mark_wake(CALLER_FRAME);
    return real.broadcast(condition);
}

static int traced_post(sem_t *semaphore) {
    mark_wake(CALLER_FRAME);
    return real.post(semaphore);
}

/* Only modules that make threads can have a pool, and libstdc++ is one of them. Python and Julia
 * signal for their own locks all the time, and their threads are no workers. */
static void attach(const struct link_map *module) {
    if (module == dynamic_own_module() || !dynamic_imports(module, "pthread_create") ||
        dynamic_find_in(module, "Py_Initialize").address ||
        dynamic_find_in(module, "ijl_gc_collect").address)
        return;
    patch_import(module, "pthread_cond_signal", traced_signal, (void **)&real.signal);
    patch_import(module, "pthread_cond_broadcast", traced_broadcast, (void **)&real.broadcast);
    patch_import(module, "sem_post", traced_post, (void **)&real.post);
}

const struct source wakes_source = {.on_module = attach};
