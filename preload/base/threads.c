#include "base/threads.h"

#include <dirent.h>
#include <errno.h>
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

bool threads_read_file(uint32_t tid, const char *name, char *text, size_t capacity) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/self/task/%u/%s", tid, name);
    return sys_read_file(path, text, capacity) != 0;
}

static bool sleeps_outside(uint32_t tid, uintptr_t start, uintptr_t end) {
    char text[256];
    /* This file says "running", or its last word is the pc. */
    if (threads_read_file(tid, "syscall", text, sizeof text)) {
        const char *last_word = strrchr(text, ' ');
        return last_word && strtoull(last_word, NULL, 16) - start >= end - start;
    }
    /* A process that has changed its user cannot read that file, but can read the state. */
    if (!threads_read_file(tid, "stat", text, sizeof text))
        return true; /* the thread has ended */
    const char *name_end = strrchr(text, ')');
    return name_end && (name_end[2] == 'S' || name_end[2] == 'Z');
}

/* The threads' clocks are all read first, so that the waits for them overlap. A thread that finds
 * no room here has its clock read when its turn comes. */
struct wait {
    uintptr_t start, end;
    size_t count;
    uint32_t tids[64];
    uint64_t clocks[64];
};

static bool note_clock(uint32_t tid, void *context) {
    struct wait *wait = context;
    wait->tids[wait->count] = tid;
    wait->clocks[wait->count++] = read_clock(cpu_clock_of(tid));
    return wait->count < COUNT_OF(wait->tids);
}

static uint64_t first_clock(const struct wait *wait, uint32_t tid) {
    for (size_t i = 0; i < wait->count; i++)
        if (wait->tids[i] == tid)
            return wait->clocks[i];
    return read_clock(cpu_clock_of(tid));
}

static bool wait_for(uint32_t tid, void *context) {
    const struct wait *wait = context;
    uint64_t deadline = read_clock(CLOCK_MONOTONIC) + NS_PER_SECOND;
    uint64_t enough = first_clock(wait, tid) + ENOUGH_CPU_NS;
    while (!sleeps_outside(tid, wait->start, wait->end) && read_clock(cpu_clock_of(tid)) < enough) {
        if (read_clock(CLOCK_MONOTONIC) > deadline)
            return false;
        sys_nap(NAP_NS);
    }
    return true;
}

int threads_each(bool (*visit)(uint32_t tid, void *context), void *context) {
    int folder = sys_open("/proc/self/task", O_RDONLY | O_DIRECTORY);
    if (folder < 0)
        return -folder;
    _Alignas(struct dirent64) char entries[1024] = {0};
    bool goes_on = true;
    long size = 0;
    while (goes_on && (size = SYS(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        for (long at = 0; goes_on && at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            uint32_t tid = (uint32_t)strtoul(entry->d_name, NULL, 10);
            goes_on = !tid || tid == sys_tid() || visit(tid, context);
            at += entry->d_reclen;
        }
    }
    sys_close(folder);
    return goes_on ? (int)-size : ECANCELED;
}

bool threads_wait_until_outside(uintptr_t start, uintptr_t end) {
    /* The kernel's list can skip a thread if another one ends while the list is read. */
    enum { PASSES = 2 };
    struct wait wait = {start, end};
    threads_each(note_clock, &wait);
    for (int pass = 0; pass < PASSES; pass++)
        if (threads_each(wait_for, &wait) != 0)
            return false;
    return true;
}
