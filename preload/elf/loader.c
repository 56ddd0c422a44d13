#include "elf/loader.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>

#include "arch/thread_block.h"
#include "base/after_fork.h"
#include "base/sys.h"
#include "elf/dynamic.h"
#include "elf/image.h"

enum { MAX_HELD_LOCKS = 4, NS_PER_SECOND = 1000 * 1000 * 1000, PATIENCE_NS = NS_PER_SECOND / 2 };

/* The last of the modules that are read with no lock. */
static const struct link_map *last_permanent;

static pthread_mutex_t *list_lock;

/* The states of a mutex's first word. The tracer follows glibc's protocol for it by itself, because
 * before 2.34 the functions for that are in libpthread, which may be loaded late or never. Until it
 * is, there is one thread, and the loader only counts its holds in the mutex. */
enum { FREE, TAKEN, AWAITED };

/* The loader's global state. */
static const char *loader_state;

/* The thread that last kept the lock for too long. Nobody waits for it a second time. */
static int stuck_owner;

/* The thread that holds the lock only because of loader_hold; or 0. */
static int tracer_owner;

/* How many threads are taking, holding or releasing the lock for the tracer. */
static unsigned takers;

static uint64_t refusals;

uint64_t loader_refusals(void) { return LOAD(refusals); }

/* The recursive mutexes in the loader's global state that were held during dl_iterate_phdr. */
struct held_locks {
    struct symbol state;
    size_t count;
    pthread_mutex_t *mutexes[MAX_HELD_LOCKS];
    unsigned depths[MAX_HELD_LOCKS];
};

/* For a mutex that is held. It has no owner if libpthread is not loaded. */
static bool is_ours(const pthread_mutex_t *mutex) {
    return mutex->__data.__owner == (int)sys_tid() ||
           (mutex->__data.__lock == FREE && !thread_block_read(THREAD_BLOCK_HAS_THREADS));
}

static int note_held_locks(struct dl_phdr_info *info, size_t size, void *data) {
    struct held_locks *held = data;
    for (size_t at = 0; at + sizeof(pthread_mutex_t) <= held->state.size; at += WORD) {
        pthread_mutex_t *mutex = (pthread_mutex_t *)((char *)held->state.address + at);
        if (mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE_NP && mutex->__data.__count &&
            is_ours(mutex) && held->count < MAX_HELD_LOCKS) {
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
    loader_state = held.state.address;
    if (!iterate)
        return;
    iterate(note_held_locks, &held);
    for (size_t i = 0; i < held.count; i++)
        if (!is_ours(held.mutexes[i]) || held.mutexes[i]->__data.__count < held.depths[i])
            list_lock = held.mutexes[i];
}

/* The first call comes from the first hook or from the constructor. There are no other threads
 * yet, unless the library was loaded by dlopen. */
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

const struct link_map *loader_last_permanent(void) {
    prepare();
    return last_permanent;
}

/* Before glibc 2.35, the loader's state begins with an array of namespaces, each of which begins
 * with its first module. The array's length, one other mutex and the list's lock follow it. */
struct link_map *const *loader_namespace(size_t index) {
    enum { NAMESPACES = 16 };
    if (index == 0)
        return &_r_debug.r_map;
    if (!list_lock)
        return NULL;
    const size_t *count = (const size_t *)(list_lock - 1) - 1;
    size_t bytes = (size_t)((const char *)count - loader_state);
    if (bytes % ((size_t)NAMESPACES * WORD) || *count > NAMESPACES || index >= *count)
        return NULL;
    return (struct link_map *const *)(loader_state + index * (bytes / NAMESPACES));
}

/* If another thread forked during a hold, the child must not inherit a lock that the program never
 * took. dlopen allocates before it takes the lock, so this runs in time for it. */
AFTER_FORK(drop_inherited_hold) {
    if (takers && (!list_lock->__data.__owner || list_lock->__data.__owner == tracer_owner))
        *list_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    tracer_owner = stuck_owner = 0;
    refusals = 0;
    takers = 0;
}

/* True in a forked child whose parent had a thread that held the lock. Nobody can change the list
 * in such a child, so it is safe to read. */
static bool is_abandoned(void) {
    int owner = LOAD(list_lock->__data.__owner);
    return owner && SYS(SYS_tgkill, sys_pid(), owner, 0) == -ESRCH &&
           LOAD(list_lock->__data.__owner) == owner;
}

static bool try_lock(void) {
    return __atomic_compare_exchange_n(&list_lock->__data.__lock, &(int){FREE}, TAKEN, false,
                                       __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

static bool wait_for_lock(void) {
    int owner = LOAD(list_lock->__data.__owner), *word = &list_lock->__data.__lock;
    if ((owner && owner == LOAD(stuck_owner)) || is_abandoned())
        return false;
    struct timespec deadline = {0};
    SYS(SYS_clock_gettime, CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += (deadline.tv_nsec + PATIENCE_NS) / NS_PER_SECOND;
    deadline.tv_nsec = (deadline.tv_nsec + PATIENCE_NS) % NS_PER_SECOND;
    while (__atomic_exchange_n(word, AWAITED, __ATOMIC_ACQUIRE) != FREE) {
        long result = SYS(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, AWAITED, &deadline, NULL,
                          FUTEX_BITSET_MATCH_ANY);
        if (result < 0 && result != -EAGAIN && result != -EINTR) {
            STORE(stuck_owner, LOAD(list_lock->__data.__owner));
            return false;
        }
    }
    return true;
}

static bool begin_hold(struct loader_hold *hold, bool may_wait) {
    prepare();
    if (!list_lock)
        return false;
    *hold = (struct loader_hold){.signal_mask = sys_block_signals()};
    int tid = (int)sys_tid();
    if (LOAD(list_lock->__data.__owner) == tid)
        return true;
    ADD(takers, 1);
    hold->has_locked = try_lock() || (may_wait && wait_for_lock());
    if (hold->has_locked) {
        STORE(stuck_owner, 0);
        STORE(tracer_owner, tid);
        STORE(list_lock->__data.__owner, tid);
        list_lock->__data.__count++;
        return true;
    }
    ADD(takers, -1);
    if (is_abandoned())
        return true;
    ADD(refusals, may_wait);
    sys_restore_signals(hold->signal_mask);
    return false;
}

bool loader_hold(struct loader_hold *hold) { return begin_hold(hold, true); }

bool loader_try_hold(struct loader_hold *hold) { return begin_hold(hold, false); }

void loader_release(const struct loader_hold *hold) {
    if (hold->has_locked) {
        list_lock->__data.__count--;
        STORE(list_lock->__data.__owner, 0);
        STORE(tracer_owner, 0);
        if (__atomic_exchange_n(&list_lock->__data.__lock, FREE, __ATOMIC_RELEASE) == AWAITED)
            SYS(SYS_futex, &list_lock->__data.__lock, FUTEX_WAKE_PRIVATE, 1);
        ADD(takers, -1);
    }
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
