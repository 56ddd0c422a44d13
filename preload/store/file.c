#include "store/file.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/machine.h"
#include "base/settings.h"
#include "store/birth.h"
#include "store/clock.h"
#include "store/run.h"
#include "store/tracer.h"

struct trace_header *file_header;

static char path[PATH_MAX];
static struct stat identity;
static uint64_t max_size, sample_bytes;
static int held = -1;

const char *file_path(void) { return path; }

static int open_existing(const char *name) {
    return sys_open(name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
}

static bool is_file(int fd, const struct stat *expected) {
    struct stat status = {0};
    SYS(SYS_fstat, fd, &status);
    return status.st_dev == expected->st_dev && status.st_ino == expected->st_ino;
}

/* Locks the file. Returns false only if another writer has locked it, since not every file system
 * has locks. */
static bool claim(int fd) {
    long result = SYS(SYS_fcntl, fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK});
    return result != -EAGAIN && result != -EACCES;
}

/* With `bytes` NULL, writes zeros. Returns 0 or an error number. */
static int write_at(int fd, const void *bytes, size_t size, uint64_t offset) {
    static uint8_t zeros[16 * PAGE_BYTES];
    /* A write beyond RLIMIT_FSIZE would not just fail, but raise SIGXFSZ. */
    if (offset + size > sys_limit(RLIMIT_FSIZE))
        return EFBIG;
    for (size_t done = 0; done < size;) {
        size_t part = bytes || size - done < sizeof zeros ? size - done : sizeof zeros;
        long written = SYS(SYS_pwrite64, fd, bytes ? (const uint8_t *)bytes + done : zeros, part,
                           offset + done);
        if (written <= 0)
            return written ? (int)-written : EIO;
        done += (size_t)written;
    }
    return 0;
}

static int map_at(int fd, uint64_t offset, size_t size, void **mapped) {
    size_t lead = offset % PAGE_BYTES;
    long pages = pages_map_file(fd, offset - lead, lead + size);
    if (pages < 0)
        return (int)-pages;
    *mapped = (void *)(pages + lead);
    return 0;
}

void file_unmap(void *payload, size_t size) {
    size_t lead = (uintptr_t)payload % PAGE_BYTES;
    pages_unmap_file((uint8_t *)payload - lead, lead + size);
}

void file_abandon(void) {
    /* Another thread may be about to read the header's pause flag, so the header is replaced by
     * zeros and not unmapped. */
    if (file_header)
        SYS(SYS_mmap, file_header, sizeof *file_header, PROT_READ,
            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
    file_header = NULL;
    if (held >= 0 && is_file(held, &identity))
        sys_close(held);
    held = -1;
}

/* Gives the descriptor a high number, since programs expect the low ones to be theirs. */
static int move_out_of_the_way(int fd) {
    enum { HIGH_NUMBER = 900 };
    uint64_t limit = sys_limit(RLIMIT_NOFILE);
    for (int least = limit > HIGH_NUMBER ? HIGH_NUMBER : (int)limit - 1; least > fd; least--) {
        long moved = SYS(SYS_fcntl, fd, F_DUPFD_CLOEXEC, least);
        if (moved >= 0) {
            sys_close(fd);
            return (int)moved;
        }
    }
    return fd;
}

void file_hold(void) {
    uint64_t mask = lock_enter(&tracer.file_lock);
    int fd = held >= 0 && is_file(held, &identity) ? -1 : open_existing(path);
    if (fd >= 0)
        held = move_out_of_the_way(fd);
    lock_leave(&tracer.file_lock, mask);
}

static int adopt(int fd) {
    SYS(SYS_fstat, fd, &identity);
    return map_at(fd, 0, sizeof *file_header, (void **)&file_header);
}

static long rename_unless_taken(const char *from, const char *to) {
    long result = SYS(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
    if (result != -EINVAL && result != -ENOSYS)
        return result;
    return sys_access(to, F_OK) == 0 ? -EEXIST : sys_rename(from, to);
}

static bool is_of_this_host(const struct trace_header *header) {
    return strncmp(header->host, run_host(), sizeof header->host) == 0;
}

/* True if the file may be replaced: it is empty, or is the trace of an earlier run on this host.
 * Another MPI rank's trace is never outdated. Ranks that are started separately count as separate
 * runs, and in containers they may have the same host name and pid. */
static bool is_outdated(int fd) {
    struct trace_header header = {0};
    long size = sys_read_at(fd, &header, sizeof header, 0);
    if (size <= 0 || memcmp(header.magic, TRACE_MAGIC, sizeof header.magic) != 0)
        return size == 0;
    bool is_other_rank = header.rank && run_rank() && header.rank != run_rank();
    return size < (long)sizeof header ||
           (header.run != run_id() && is_of_this_host(&header) && !is_other_rank);
}

/* Renames `from` to `path`. A file that is already there is replaced only if it is outdated and has
 * no writer. */
static long install(const char *from) {
    long result = rename_unless_taken(from, path);
    int fd = result == -EEXIST ? open_existing(path) : -1;
    if (fd < 0)
        return result;
    struct stat status = {0};
    if (sys_lstat(path, &status) == 0 && S_ISREG(status.st_mode) && is_outdated(fd) && claim(fd) &&
        sys_lstat(path, &status) == 0 && is_file(fd, &status))
        result = sys_rename(from, path);
    sys_close(fd);
    return result;
}

static int write_header(int fd, bool is_paused) {
    uint32_t parent = (uint32_t)SYS(SYS_getppid);
    struct trace_header header = {
        .version = TRACE_VERSION,
        .size = sizeof header,
        .run = run_id(),
        .start_stamp = clock_stamp(),
        .start_ns = clock_ns(CLOCK_MONOTONIC),
        .start_unix_ns = clock_ns(CLOCK_REALTIME),
        .pid = sys_pid(),
        .parent_pid = run_is_first_process() ? 0 : parent + !parent,
        .end = sizeof header,
        .paused = is_paused,
        .rank = run_rank(),
        .sample_bytes = sample_bytes,
        .birth = *birth_of_process(),
        .machine = ARCH_ELF_MACHINE,
        .page_size = PAGE_BYTES,
        .ancestor = run_ancestor(),
    };
    memcpy(header.magic, TRACE_MAGIC, sizeof header.magic);
    (void)snprintf(header.host, sizeof header.host, "%s", run_host());
    header.checksum = trace_header_checksum(&header);
    return write_at(fd, &header, sizeof header, 0);
}

/* The file gets its name only when it is locked and has a header, so two runs cannot share one. */
static int create(bool is_paused) {
    static char draft[PATH_MAX + sizeof ".new"];
    if (!run_trace_path(path, run_program(), run_host(), NAME_UNIQUE))
        return ENAMETOOLONG;
    (void)snprintf(draft, sizeof draft, "%s.new", path);
    run_trace_path(path, run_program(), run_host(), NAME_USUAL);
    int fd = sys_open(draft, O_RDWR | O_CREAT | O_EXCL);
    if (fd < 0)
        return -fd;
    claim(fd);
    int error = write_header(fd, is_paused);
    if (!error)
        error = (int)-install(draft);
    for (enum trace_name name = NAME_WITH_HOST; error == EEXIST && name <= NAME_UNIQUE; name++) {
        run_trace_path(path, run_program(), run_host(), name);
        error = (int)-install(draft);
    }
    if (error)
        sys_unlink(draft);
    else
        error = adopt(fd);
    sys_close(fd);
    return error;
}

/* True if this process wrote the trace before it called exec. Processes on two hosts may have the
 * same birth, so the host's name must match too. The exception is a process that renamed its host
 * before exec: its trace is then marked as replaced, and its birth matches exactly. */
static bool is_of_this_process(const struct trace_header *header) {
    if (header->version != TRACE_VERSION || header->run != run_id() || header->pid != sys_pid() ||
        !birth_may_be_ours(&header->birth))
        return false;
    if (is_of_this_host(header))
        return header->ending == TRACE_RUNNING || header->ending == TRACE_REPLACED;
    return header->ending == TRACE_REPLACED && header->birth.ticks && header->rank == run_rank() &&
           memcmp(&header->birth, birth_of_process(), sizeof header->birth) == 0;
}

/* Renames a trace that is continued after exec for the new program. If every such name is taken,
 * the trace keeps its earlier one. */
static void rename_after_exec(const char *earlier) {
    for (enum trace_name name = NAME_USUAL; name <= NAME_WITH_BIRTH; name++)
        if (run_trace_path(path, run_program(), run_host(), name) &&
            (strcmp(path, earlier) == 0 || install(earlier) == 0))
            return;
    memcpy(path, earlier, strlen(earlier) + 1);
}

/* Continues the trace that this process wrote before exec, if it is found under that name. */
static bool resume_named(const char *host, enum trace_name name) {
    static char earlier[PATH_MAX];
    int fd =
        run_trace_path(earlier, run_previous_program(), host, name) ? open_existing(earlier) : -1;
    if (fd < 0)
        return false;
    struct trace_header header = {0};
    sys_read_at(fd, &header, sizeof header, 0);
    bool ours = is_of_this_process(&header) && adopt(fd) == 0;
    if (ours) {
        claim(fd);
        STORE(file_header->ending, TRACE_RUNNING);
        file_header->rank = run_rank();
        (void)snprintf(file_header->host, sizeof file_header->host, "%s", run_host());
        file_header->checksum = trace_header_checksum(file_header);
        rename_after_exec(earlier);
    }
    sys_close(fd);
    return ours;
}

static bool resume(void) {
    bool is_renamed = strcmp(run_previous_host(), run_host()) != 0;
    for (enum trace_name name = NAME_USUAL; name <= NAME_WITH_BIRTH; name++)
        if (resume_named(run_host(), name) ||
            (is_renamed && resume_named(run_previous_host(), name)))
            return true;
    return false;
}

int file_open(bool forked, bool is_paused) {
    if (!forked) {
        max_size = setting_size(SETTING_MAX_SIZE);
        sample_bytes = setting_size(SETTING_SAMPLE_BYTES);
    }
    int error = !forked && run_previous_program() && resume() ? 0 : create(is_paused);
    if (error)
        return error;
    struct stat executable = {0};
    sys_stat("/proc/self/exe", &executable);
    file_header->executable = executable.st_ino;
    SYS(SYS_prctl, PR_GET_NAME, file_header->name);
    return 0;
}

static int write_chunk(int fd, const struct trace_chunk *chunk, const void *payload,
                       void **mapped) {
    uint64_t start = file_header->end, body = start + sizeof *chunk;
    uint64_t end = start + trace_chunk_span(chunk), padding = end - body - chunk->stored_size;
    int error = !is_file(fd, &identity)      ? ESTALE
                : max_size && end > max_size ? STOP_AT_MAX_SIZE
                                             : 0;
    if (!error)
        error = write_at(fd, chunk, sizeof *chunk, start);
    if (!error)
        error = write_at(fd, payload, chunk->stored_size, body);
    if (!error && padding)
        error = write_at(fd, NULL, padding, end - padding);
    if (!error && mapped)
        error = map_at(fd, body, chunk->stored_size, mapped);
    if (!error)
        STORE(file_header->end, end);
    return error;
}

struct addition {
    const struct trace_chunk *chunk;
    const void *payload;
    void **mapped;
    int error;
};

static void add_by_name(struct addition *addition) {
    int fd = open_existing(path);
    addition->error =
        fd < 0 ? -fd : write_chunk(fd, addition->chunk, addition->payload, addition->mapped);
    if (fd >= 0)
        sys_close(fd);
}

static int add_in_place_of_another(void *addition) {
    sys_close(0);
    add_by_name(addition);
    return 0;
}

/* Appends a chunk although the program has used up its descriptors. A short-lived thread gets a
 * copy of the descriptor table, closes descriptor 0 in that copy to make room, and does the work.
 * The calling thread waits for it. */
static void add_without_descriptor(struct addition *addition) {
    static _Alignas(16) uint8_t stack[16 << 10];
    int program_errno = errno;
    clone(add_in_place_of_another, stack + sizeof stack,
          CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK, addition);
    errno = program_errno;
}

static bool append(struct trace_chunk *chunk, const void *payload, void **mapped) {
    if (tracer_state() == TRACER_OFF)
        return false;
    chunk->magic = TRACE_CHUNK_MAGIC;
    chunk->payload_checksum = payload ? trace_checksum(payload, chunk->stored_size) : 0;
    chunk->checksum = trace_chunk_checksum(chunk);
    lock_acquire(&tracer.file_lock);
    struct addition addition = {chunk, payload, mapped};
    if (held >= 0 && is_file(held, &identity))
        addition.error = write_chunk(held, chunk, payload, mapped);
    else
        add_by_name(&addition);
    if (addition.error == EMFILE)
        add_without_descriptor(&addition);
    lock_release(&tracer.file_lock);
    if (addition.error)
        tracer_stop(addition.error);
    return !addition.error;
}

bool file_append(struct trace_chunk *chunk, const void *payload) {
    return append(chunk, payload, NULL);
}

void *file_append_mapped(struct trace_chunk *chunk) {
    void *mapped = NULL;
    append(chunk, NULL, &mapped);
    return mapped;
}
