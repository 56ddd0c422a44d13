#include "elf/loader.h"

#include <errno.h>
#include <pthread.h>

#include "base/after_fork.h"
#include "base/sys.h"
#include "elf/dynamic.h"
#include "elf/image.h"

enum { MAX_HELD_LOCKS = 4, NS_PER_SECOND = 1000 * 1000 * 1000, PATIENCE_NS = NS_PER_SECOND / 2 };

/* The last of the modules that are read with no lock. */
static const struct link_map *last_permanent;

static pthread_mutex_t *list_lock;

/* libc's own functions. A sanitizer's wrappers of them cannot be called before it has started. */
static __typeof__(pthread_mutex_timedlock) *lock_mutex;
static __typeof__(pthread_mutex_unlock) *unlock_mutex;

/* The thread that last kept the lock for too long. Nobody waits for it a second time. */
static int stuck_owner;

/* The thread that holds the lock only because of loader_hold; or 0. */
static int tracer_owner;

/* The recursive mutexes in the loader's global state that were held during dl_iterate_phdr. */
struct held_locks {
    struct symbol state;
    size_t count;
    pthread_mutex_t *mutexes[MAX_HELD_LOCKS];
    unsigned depths[MAX_HELD_LOCKS];
};

static int note_held_locks(struct dl_phdr_info *info, size_t size, void *data) {
    struct held_locks *held = data;
    for (size_t at = 0; at + sizeof(pthread_mutex_t) <= held->state.size; at += WORD) {
        pthread_mutex_t *mutex = (pthread_mutex_t *)((char *)held->state.address + at);
        if (mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE_NP && mutex->__data.__count &&
            mutex->__data.__owner == (int)sys_tid() && held->count < MAX_HELD_LOCKS) {
            held->mutexes[held->count] = mutex;
            held->depths[held->count++] = mutex->__data.__count;
        }
    }
    return 1;
}

/* The lock is not exported. It is the one that dl_iterate_phdr holds during its callback, and
 * releases afterwards. */
static void find_list_lock(const struct link_map *libc, const struct link_map *loader) {
    __typeof__(dl_iterate_phdr) *iterate = dynamic_find_in(libc, "dl_iterate_phdr").address;
    struct held_locks held = {.state = dynamic_find_in(loader, "_rtld_global")};
    lock_mutex = dynamic_find_in(libc, "pthread_mutex_timedlock").address;
    unlock_mutex = dynamic_find_in(libc, "pthread_mutex_unlock").address;
    if (!iterate || !lock_mutex || !unlock_mutex)
        return;
    iterate(note_held_locks, &held);
    for (size_t i = 0; i < held.count; i++)
        if (held.mutexes[i]->__data.__owner != (int)sys_tid() ||
            held.mutexes[i]->__data.__count < held.depths[i])
            list_lock = held.mutexes[i];
}

/* The first call comes from the first hook or from the constructor, before there are threads. */
static void prepare(void) {
    if (LOAD(last_permanent))
        return;
    const struct link_map *libc = NULL, *loader = NULL, *last = NULL;
    for (const struct link_map *module = dynamic_first_module(); module && !(libc && loader);
         module = module->l_next) {
        if (!libc && dynamic_find_in(module, "gnu_get_libc_version").address)
            libc = module;
        if (!loader && dynamic_find_in(module, "_rtld_global").address)
            loader = module;
        last = module;
    }
    find_list_lock(libc, loader);
    STORE(last_permanent, last);
}

/* If another thread forked during a hold, the child must not inherit a lock that the program never
 * took. dlopen allocates before it takes the lock, so this runs in time for it. */
AFTER_FORK(drop_inherited_hold) {
    if (tracer_owner && list_lock->__data.__owner == tracer_owner)
        *list_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    tracer_owner = stuck_owner = 0;
}

/* True in a forked child whose parent had a thread that held the lock. Nobody can change the list
 * in such a child, so it is safe to read. */
static bool is_abandoned(void) {
    int owner = LOAD(list_lock->__data.__owner);
    return owner && SYS(SYS_tgkill, sys_pid(), owner, 0) == -ESRCH &&
           LOAD(list_lock->__data.__owner) == owner;
}

static bool wait_for_lock(void) {
    struct timespec deadline = {0};
    if (lock_mutex(list_lock, &deadline) == 0)
        return true;
    int owner = LOAD(list_lock->__data.__owner);
    if ((owner && owner == LOAD(stuck_owner)) || is_abandoned())
        return false;
    SYS(SYS_clock_gettime, CLOCK_REALTIME, &deadline);
    deadline.tv_sec += (deadline.tv_nsec + PATIENCE_NS) / NS_PER_SECOND;
    deadline.tv_nsec = (deadline.tv_nsec + PATIENCE_NS) % NS_PER_SECOND;
    if (lock_mutex(list_lock, &deadline) == 0)
        return true;
    STORE(stuck_owner, LOAD(list_lock->__data.__owner));
    return false;
}

bool loader_hold(struct loader_hold *hold) {
    prepare();
    if (!list_lock)
        return false;
    *hold = (struct loader_hold){.signal_mask = sys_block_signals()};
    hold->has_locked = wait_for_lock();
    if (!hold->has_locked && !is_abandoned()) {
        sys_restore_signals(hold->signal_mask);
        return false;
    }
    STORE(stuck_owner, 0);
    hold->is_outermost = hold->has_locked && list_lock->__data.__count == 1;
    if (hold->is_outermost)
        STORE(tracer_owner, list_lock->__data.__owner);
    return true;
}

void loader_release(const struct loader_hold *hold) {
    if (hold->is_outermost)
        STORE(tracer_owner, 0);
    if (hold->has_locked)
        unlock_mutex(list_lock);
    sys_restore_signals(hold->signal_mask);
}

/* image_find knows a module only once it is relocated. dlclose unmaps a module before it takes it
 * off any list, and a signal handler or a forked child can see that state. */
bool loader_has(const struct link_map *module, const void *dynamic) {
    struct image image;
    return image_find((uintptr_t)dynamic, &image) && image.module == module &&
           (_r_debug.r_state == RT_CONSISTENT || sys_readable((uintptr_t)dynamic));
}

void loader_each_module(bool (*visit)(const struct link_map *module, void *data), void *data) {
    prepare();
    for (const struct link_map *module = dynamic_first_module(); module; module = module->l_next) {
        if (visit(module, data))
            return;
        if (module == last_permanent)
            break;
    }
    struct loader_hold hold;
    if (!last_permanent || !LOAD(last_permanent->l_next) || !loader_hold(&hold))
        return;
    for (const struct link_map *module = last_permanent->l_next; module; module = module->l_next)
        if (loader_has(module, module->l_ld) && visit(module, data))
            break;
    loader_release(&hold);
}
