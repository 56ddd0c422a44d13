/* System calls, made directly, and the macros that the whole preload uses. Unlike libc's wrappers,
 * these calls leave errno alone, are not cancellation points, and never enter another preload's
 * hooks. A call that fails returns minus the error number. docs/hard-cases.md lists every call that
 * the tracer makes, and a test checks that list. */
#ifndef PRELOAD_SYS_H
#define PRELOAD_SYS_H

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "arch/arch.h"
#include "base/pages.h"

#define EXPORT __attribute__((visibility("default")))
/* For a variable that each event reads. Other files then reach it without loading its address. */
#define HOT_EXTERN extern __attribute__((visibility("hidden")))
#define INLINE __attribute__((always_inline)) static inline
#define SLOW __attribute__((noinline, cold))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Atomic access to ordinary variables. _Atomic cannot be used, since many shared words lie in the
 * trace file or in other libraries' tables. */
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)
#define ADD(place, value) __atomic_add_fetch(&(place), (value), __ATOMIC_SEQ_CST)
#define SIGNAL_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#define SYS(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(number, a, b, c, d, e, f, ...)                                                  \
    arch_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline int sys_open(const char *path, int flags) {
    return (int)SYS(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0600);
}

/* Newer architectures have only the forms of these calls that take a folder. */
static inline long sys_stat(const char *path, struct stat *status) {
    return SYS(SYS_newfstatat, AT_FDCWD, path, status, 0);
}

static inline long sys_lstat(const char *path, struct stat *status) {
    return SYS(SYS_newfstatat, AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

static inline long sys_access(const char *path, int mode) {
    return SYS(SYS_faccessat, AT_FDCWD, path, mode);
}

static inline long sys_readlink(const char *path, void *into, size_t capacity) {
    return SYS(SYS_readlinkat, AT_FDCWD, path, into, capacity);
}

static inline long sys_rename(const char *from, const char *to) {
    return SYS(SYS_renameat, AT_FDCWD, from, AT_FDCWD, to);
}

static inline long sys_unlink(const char *path) { return SYS(SYS_unlinkat, AT_FDCWD, path, 0); }

static inline void sys_close(int fd) { SYS(SYS_close, fd); }
static inline uint32_t sys_pid(void) { return (uint32_t)SYS(SYS_getpid); }
static inline uint32_t sys_tid(void) { return (uint32_t)SYS(SYS_gettid); }

long sys_read_at(int fd, void *into, size_t size, uint64_t offset);

/* Reads the start of a file and ends it with NUL. Returns its length; 0 on failure. */
size_t sys_read_file(const char *path, char *into, size_t capacity);

/* Whether the word at `address` can be read. */
bool sys_readable(uintptr_t address);

/* Blocks every signal, and returns the mask to restore. */
uint64_t sys_block_signals(void);
void sys_restore_signals(uint64_t mask);

/* Sleeps for less than a second. nanosleep would make the kernel forget the deadline of a wait that
 * the thread was interrupted in, so this waits on a futex. */
void sys_nap(long ns);

/* The soft limit on a resource, such as RLIMIT_NOFILE. */
uint64_t sys_limit(int resource);

#endif
