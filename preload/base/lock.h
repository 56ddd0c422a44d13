/* A lock for slow paths, which knows its holder and so never deadlocks on itself. */
#ifndef PRELOAD_LOCK_H
#define PRELOAD_LOCK_H

#include <stdbool.h>
#include <stdint.h>

/* All zeros is unlocked. */
struct lock {
    uintptr_t holder;
    uintptr_t stuck_holder;
};

/* For locks that are only held with signals blocked: waits as long as it takes. */
void lock_acquire(struct lock *lock);

/* Blocks signals and then acquires such a lock. Returns the mask that lock_leave restores. */
uint64_t lock_enter(struct lock *lock);
void lock_leave(struct lock *lock, uint64_t mask);

/* For locks whose holder a signal may interrupt. Fails if this thread holds it, or if the holder
 * has kept it for seconds: its handler may never return. */
bool lock_try_acquire(struct lock *lock);

bool lock_is_mine(const struct lock *lock);

static inline void lock_release(struct lock *lock) {
    __atomic_store_n(&lock->stuck_holder, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&lock->holder, 0, __ATOMIC_RELEASE);
}

#endif
