#include "base/lock.h"

#include <time.h>

#include "base/sys.h"

enum { SPINS = 100, YIELDS = 10, NAP_NS = 100 * 1000, PATIENCE = 50 * 1000 };

static uintptr_t this_thread(void) { return (uintptr_t)__builtin_thread_pointer(); }

bool lock_is_mine(const struct lock *lock) { return LOAD(lock->holder) == this_thread(); }

static bool take(struct lock *lock) {
    uintptr_t nobody = 0;
    return !LOAD(lock->holder) &&
           __atomic_compare_exchange_n(&lock->holder, &nobody, this_thread(), false,
                                       __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

static void back_off(uint64_t attempt) {
    if (attempt < SPINS)
        arch_relax();
    else if (attempt < SPINS + YIELDS)
        SYS(SYS_sched_yield);
    else
        sys_nap(NAP_NS);
}

void lock_acquire(struct lock *lock) {
    for (uint64_t attempt = 0; !take(lock); attempt++)
        back_off(attempt);
}

uint64_t lock_enter(struct lock *lock) {
    uint64_t mask = sys_block_signals();
    lock_acquire(lock);
    return mask;
}

void lock_leave(struct lock *lock, uint64_t mask) {
    lock_release(lock);
    sys_restore_signals(mask);
}

bool lock_try_acquire(struct lock *lock) {
    for (uint64_t attempt = 0; !take(lock); attempt++) {
        uintptr_t holder = LOAD(lock->holder);
        if (attempt == PATIENCE)
            STORE(lock->stuck_holder, holder);
        if (holder == this_thread() || (holder && holder == LOAD(lock->stuck_holder)))
            return false;
        back_off(attempt);
    }
    return true;
}
