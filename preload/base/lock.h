/* A spin lock for slow paths. It records which thread holds it, so that a signal handler can give
 * up instead of waiting for its own thread. */
#ifndef PRELOAD_LOCK_H
#define PRELOAD_LOCK_H

#include <stdbool.h>
#include <stdint.h>

/* A lock that is all zeros is unlocked. `stuck_holder` is a holder that lock_try_acquire has given
 * up waiting for. */
struct lock {
    uintptr_t holder;
    uintptr_t stuck_holder;
};

/* For locks that are only held with signals blocked: waits as long as it takes. */
void lock_acquire(struct lock *lock);

/* Blocks signals and then calls lock_acquire. Returns the signal mask that lock_leave restores. */
uint64_t lock_enter(struct lock *lock);
void lock_leave(struct lock *lock, uint64_t mask);

/* For locks whose holder a signal may interrupt. Fails if this thread holds the lock, or if another
 * has held it for seconds: that thread may be in a signal handler that never returns. */
bool lock_try_acquire(struct lock *lock);

bool lock_is_mine(const struct lock *lock);

static inline void lock_release(struct lock *lock) {
    __atomic_store_n(&lock->stuck_holder, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&lock->holder, 0, __ATOMIC_RELEASE);
}

#endif
