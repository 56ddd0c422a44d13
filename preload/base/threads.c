#include "base/threads.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/sys.h"

enum { NS_PER_SECOND = 1000 * 1000 * 1000, ENOUGH_CPU_NS = 200 * 1000, NAP_NS = 200 * 1000 };

/* Returns 0 if the clock cannot be read. */
static uint64_t read_clock(clockid_t clock) {
    struct timespec time = {0};
    SYS(SYS_clock_gettime, clock, &time);
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

/* This is how the kernel numbers the clock of a thread's CPU time. */
static clockid_t cpu_clock_of(uint32_t tid) { return (clockid_t)(~tid << 3 | 6); }

static bool read_task_file(uint32_t tid, const char *name, char *text, size_t capacity) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/self/task/%u/%s", tid, name);
    return sys_read_file(path, text, capacity) != 0;
}

static bool sleeps_outside(uint32_t tid, uintptr_t start, uintptr_t end) {
    char text[256];
    /* This file says "running", or its last word is the pc. */
    if (read_task_file(tid, "syscall", text, sizeof text)) {
        const char *last_word = strrchr(text, ' ');
        return last_word && strtoull(last_word, NULL, 16) - start >= end - start;
    }
    /* A process that has changed its user cannot read that file, but can read the state. */
    if (!read_task_file(tid, "stat", text, sizeof text))
        return true; /* the thread has ended */
    const char *name_end = strrchr(text, ')');
    return name_end && (name_end[2] == 'S' || name_end[2] == 'Z');
}

static bool wait_for(uint32_t tid, uintptr_t start, uintptr_t end) {
    uint64_t deadline = read_clock(CLOCK_MONOTONIC) + NS_PER_SECOND;
    uint64_t enough = read_clock(cpu_clock_of(tid)) + ENOUGH_CPU_NS;
    while (!sleeps_outside(tid, start, end) && read_clock(cpu_clock_of(tid)) < enough) {
        if (read_clock(CLOCK_MONOTONIC) > deadline)
            return false;
        SYS(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS});
    }
    return true;
}

static bool wait_for_each(uintptr_t start, uintptr_t end) {
    int folder = sys_open("/proc/self/task", O_RDONLY | O_DIRECTORY);
    if (folder < 0)
        return false;
    _Alignas(struct dirent64) char entries[1024] = {0};
    bool have_left = true;
    long size = 0;
    while (have_left && (size = SYS(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        for (long at = 0; have_left && at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            uint32_t tid = (uint32_t)strtoul(entry->d_name, NULL, 10);
            have_left = !tid || tid == sys_tid() || wait_for(tid, start, end);
            at += entry->d_reclen;
        }
    }
    sys_close(folder);
    return have_left && size == 0;
}

bool threads_wait_until_outside(uintptr_t start, uintptr_t end) {
    /* The kernel's list can skip a thread if another one ends while the list is read. */
    enum { PASSES = 2 };
    for (int pass = 0; pass < PASSES; pass++)
        if (!wait_for_each(start, end))
            return false;
    return true;
}
