/* The files that JITs write for perf: /tmp/perf-PID.map, and jit-PID.dump.
 *
 * Nothing tells of a new entry, and one may name an address that another function had. So once a
 * process has such a file, each allocation first looks whether it has grown. */
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/after_fork.h"
#include "base/late.h"
#include "record/heap.h"
#include "sources/jit/symbol_formats.h"
#include "sources/source.h"
#include "store/catalog.h"
#include "store/file.h"
#include "unwind/jit.h"

enum { LONGEST_ENTRY = 64 << 20 };

static struct symbol_file {
    symbol_parser *parse;
    bool found;
    uint64_t used, seen; /* bytes that were parsed, and the size that the file had then */
    char path[PATH_MAX];
} map, dump;

static bool met_stray_code;

/* The entries that one reading of a file has added, and the addresses that they span. Dropping the
 * unwind rules of an address takes a sweep of all rules, so after the first few entries one sweep
 * serves all the others. */
enum { FEW_ENTRIES = 16 };
static struct batch {
    size_t count;
    uintptr_t lowest, highest;
} batch;

static void add_symbol(uintptr_t start, size_t size, const uint8_t *name, size_t name_size,
                       const void *lines, size_t lines_size) {
    if (size == 0 || start + size < start)
        return;
    jit_add_symbol(start, size, (const char *)name, name_size, lines, lines_size);
    if (batch.count++ < FEW_ENTRIES) {
        rules_forget(start, size);
        return;
    }
    batch.lowest = start < batch.lowest ? start : batch.lowest;
    batch.highest = start + size > batch.highest ? start + size : batch.highest;
}

static void read_new_entries(struct symbol_file *file, uint64_t file_size) {
    int fd = sys_open(file->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return;
    if (file_size < file->used)
        file->used = 0;
    for (size_t used = 1; used && file->used < file_size; file->used += used) {
        size_t size =
            file_size - file->used < LONGEST_ENTRY ? file_size - file->used : LONGEST_ENTRY;
        uint8_t *bytes = pages_map(size);
        if (!bytes)
            break;
        long got = sys_read_at(fd, bytes, size, file->used);
        used = got > 0 ? file->parse(bytes, (size_t)got, file->used, add_symbol) : 0;
        pages_unmap(bytes, size);
    }
    sys_close(fd);
}

static bool poll_file(struct symbol_file *file) {
    struct stat status = {0};
    if (!LOAD(file->found) || sys_lstat(file->path, &status) < 0 ||
        (uint64_t)status.st_size == LOAD(file->seen) || !catalog_lock())
        return false;
    batch = (struct batch){.lowest = UINTPTR_MAX};
    /* Another thread may have read further meanwhile. */
    sys_lstat(file->path, &status);
    read_new_entries(file, (uint64_t)status.st_size);
    if (batch.count > FEW_ENTRIES)
        rules_forget(batch.lowest, batch.highest - batch.lowest);
    STORE(file->seen, (uint64_t)status.st_size);
    catalog_unlock();
    return true;
}

/* Copies new entries into the trace. Returns whether there were any. */
static bool poll_files(void) {
    bool changed = poll_file(&map);
    return poll_file(&dump) || changed;
}

static void follow(struct symbol_file *file, symbol_parser *parse, const char *path) {
    if (!catalog_lock())
        return;
    if (!file->found) {
        *file = (struct symbol_file){.parse = parse};
        (void)snprintf(file->path, sizeof file->path, "%s", path);
        STORE(file->found, true);
        stacks_poll_code_with(poll_files);
    }
    catalog_unlock();
}

/* In seconds since 1970. */
static uint64_t start_of_process(void) {
    enum { NS_PER_SECOND = 1000 * 1000 * 1000, NS_PER_TICK = NS_PER_SECOND / 100 };
    uint64_t boot_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
    return (began_late ? boot_ns + file_header->birth.ticks * NS_PER_TICK
                       : file_header->start_unix_ns) /
           NS_PER_SECOND;
}

/* Looks for a perf map, and reads what is new in either file. */
static void look(uintptr_t stray_address) {
    enum { CLOCK_SLACK_SECONDS = 1 };
    met_stray_code = true;
    char path[32];
    struct stat status = {0};
    (void)snprintf(path, sizeof path, "/tmp/perf-%u.map", file_header->pid);
    /* The file may be another user's, or be left from an earlier process with this pid. */
    if (!LOAD(map.found) && sys_lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_uid == (uid_t)SYS(SYS_geteuid) &&
        (uint64_t)status.st_mtime + CLOCK_SLACK_SECONDS >= start_of_process())
        follow(&map, parse_perf_map, path);
    poll_files();
}

/* A JIT announces its jitdump by mapping it as executable. */
static void see_mapping(int fd) {
    char link[32], path[512];
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    long length = sys_readlink(link, path, sizeof path - 1);
    path[length > 0 ? length : 0] = '\0';
    const char *name = strrchr(path, '/');
    if (name && strncmp(name, "/jit-", strlen("/jit-")) == 0 && strstr(name, ".dump") &&
        tracer_start())
        follow(&dump, parse_jitdump, path);
}

/* Some JITs write their entries late. */
static void look_again(bool is_abrupt) {
    if (met_stray_code)
        look(0);
}

AFTER_FORK(forget_parents_files) {
    map.found = dump.found = met_stray_code = false;
    stacks_poll_code_with(NULL);
}

const struct source symbol_files_source = {
    .on_code_mapped = see_mapping, .on_stray_code = look, .at_exit = look_again};
