#include "store/file.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/machine.h"
#include "base/message.h"
#include "base/settings.h"
#include "store/birth.h"
#include "store/clock.h"
#include "store/run.h"
#include "store/slabs.h"
#include "store/spool.h"
#include "store/tracer.h"

struct trace_header *file_header;

static struct place trace;
static char *const path = trace.path;
static uint64_t max_size, keep_size, sample_bytes;

static bool is_kept(const struct trace_header *header) {
    return header->version == TRACE_VERSION_KEPT;
}

const char *file_path(void) { return path; }

uint64_t file_room(void) {
    uint64_t limit = max_size ? max_size : UINT64_MAX, end = LOAD(file_header->end);
    return limit > end ? limit - end : 0;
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
    place_let_go(&trace);
    spool_abandon();
}

void file_hold(void) {
    uint64_t mask = lock_enter(&tracer.file_lock);
    place_hold(&trace);
    if (spool_is_used())
        place_hold(&spool);
    lock_leave(&tracer.file_lock, mask);
}

/* A trace that reuses its space has no spool, wherever it lies. */
static int adopt(int fd, bool has_slabs) {
    place_adopt(&trace, fd);
    if (has_slabs) {
        int error = map_at(fd, 0, SLABS_START, (void **)&file_header);
        return error ? error : slabs_adopt(fd, file_header);
    }
    int working = spool_open(fd);
    if (working < 0)
        return -working;
    int error = map_at(working, 0, sizeof *file_header, (void **)&file_header);
    if (working != fd)
        sys_close(working);
    return error;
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
    int fd = result == -EEXIST ? place_open_path(path) : -1;
    if (fd < 0)
        return result;
    struct stat status = {0};
    if (sys_lstat(path, &status) == 0 && S_ISREG(status.st_mode) && is_outdated(fd) &&
        place_claim(fd) && sys_lstat(path, &status) == 0 && place_is_file(fd, &status))
        result = sys_rename(from, path);
    sys_close(fd);
    return result;
}

static int write_header(int fd, bool is_paused) {
    uint32_t parent = (uint32_t)SYS(SYS_getppid);
    struct trace_header header = {
        .version = keep_size ? TRACE_VERSION_KEPT : TRACE_VERSION_PLAIN,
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
    return place_write_at(fd, &header, sizeof header, 0);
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
    place_claim(fd);
    int error = keep_size ? slabs_create(fd, keep_size) : 0;
    if (!error)
        error = write_header(fd, is_paused);
    if (!error)
        error = (int)-install(draft);
    for (enum trace_name name = NAME_WITH_HOST; error == EEXIST && name <= NAME_UNIQUE; name++) {
        run_trace_path(path, run_program(), run_host(), name);
        error = (int)-install(draft);
    }
    if (error)
        sys_unlink(draft);
    else
        error = adopt(fd, keep_size);
    sys_close(fd);
    return error;
}

/* True if this process wrote the trace before it called exec. Processes on two hosts may have the
 * same birth, so the host's name must match too. The exception is a process that renamed its host
 * before exec: its trace is then marked as replaced, and its birth matches exactly. */
static bool is_of_this_process(const struct trace_header *header) {
    if (header->version > TRACE_VERSION || header->run != run_id() || header->pid != sys_pid() ||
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
        run_trace_path(earlier, run_previous_program(), host, name) ? place_open_path(earlier) : -1;
    if (fd < 0)
        return false;
    struct trace_header header = {0};
    sys_read_at(fd, &header, sizeof header, 0);
    bool ours = is_of_this_process(&header) && adopt(fd, is_kept(&header)) == 0;
    if (ours) {
        place_claim(fd);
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
        keep_size = setting_size(SETTING_KEEP);
        if (keep_size && max_size && run_is_new())
            message("ALLOCTRACE_KEEP is ignored, since ALLOCTRACE_MAX_SIZE is set. Set only one.");
        keep_size = max_size ? 0 : keep_size;
        sample_bytes = setting_size(SETTING_SAMPLE_BYTES);
    }
    bool is_resumed = !forked && run_previous_program() && resume();
    int error = is_resumed ? 0 : create(is_paused);
    if (error)
        return error;
    struct stat executable = {0};
    sys_stat("/proc/self/exe", &executable);
    file_header->executable = executable.st_ino;
    SYS(SYS_prctl, PR_GET_NAME, file_header->name);
    if (is_resumed)
        file_ship(false);
    return 0;
}

static int write_chunk(int fd, struct trace_chunk *chunk, const void *payload, void **mapped) {
    /* Among slabs, a ring lies apart from the log, since it outlives the chunks around it. */
    bool is_apart = mapped && is_kept(file_header);
    int (*write_at)(int, const void *, size_t, uint64_t) =
        is_kept(file_header) && !is_apart ? slabs_append : place_write_at;
    uint64_t start = is_apart ? slabs_place_ring(fd, trace_chunk_span(chunk)) : file_header->end;
    uint64_t body = start + sizeof *chunk;
    uint64_t end = start + trace_chunk_span(chunk), padding = end - body - chunk->stored_size;
    if (mapped)
        chunk->previous_ring = file_header->last_ring;
    chunk->checksum = trace_chunk_checksum(chunk);
    int error = max_size && end > max_size ? STOP_AT_MAX_SIZE : 0;
    if (!error)
        error = write_at(fd, chunk, sizeof *chunk, start);
    if (!error)
        error = write_at(fd, payload, chunk->stored_size, body);
    if (!error && padding)
        error = write_at(fd, NULL, padding, end - padding);
    if (!error && mapped)
        error = map_at(fd, body, chunk->stored_size, mapped);
    if (!error && !is_apart)
        STORE(file_header->end, end);
    if (!error && mapped)
        STORE(file_header->last_ring, start);
    return error;
}

struct addition {
    struct trace_chunk *chunk;
    const void *payload;
    void **mapped;
};

static int open_and_add(void *argument) {
    const struct addition *addition = argument;
    const struct place *place = spool_is_used() ? &spool : &trace;
    int fd = place_open(place);
    int error =
        fd < 0 ? -fd : write_chunk(fd, addition->chunk, addition->payload, addition->mapped);
    place_close(place, fd);
    return error;
}

static bool append(struct trace_chunk *chunk, const void *payload, void **mapped) {
    if (tracer_state() == TRACER_OFF)
        return false;
    chunk->magic = TRACE_CHUNK_MAGIC;
    chunk->payload_checksum = payload ? trace_checksum(payload, chunk->stored_size) : 0;
    lock_acquire(&tracer.file_lock);
    /* The last shipment may have been made while this thread waited for the lock. */
    int error = tracer_state() == TRACER_OFF
                    ? ECANCELED
                    : place_run(open_and_add, &(struct addition){chunk, payload, mapped});
    int shipping_error = !error && spool_is_used() && spool_is_due(file_header)
                             ? spool_flush(&trace, file_header, false)
                             : 0;
    lock_release(&tracer.file_lock);
    if (error || shipping_error)
        tracer_stop(error ? error : shipping_error);
    return !error;
}

void file_ship(bool is_last) {
    if (!spool_is_used())
        return;
    uint64_t mask = lock_enter(&tracer.file_lock);
    int error = spool_is_used() ? spool_flush(&trace, file_header, is_last) : 0;
    if (error)
        message("cannot add to %s: %s. The rest of the trace is in %s, and alloctrace report reads "
                "it from there on this machine.",
                path, message_for_error(error), spool.path);
    if (is_last) {
        STORE(tracer.state, TRACER_OFF);
        tracer_new_epoch();
    }
    lock_leave(&tracer.file_lock, mask);
}

bool file_append(struct trace_chunk *chunk, const void *payload) {
    return append(chunk, payload, NULL);
}

void *file_append_mapped(struct trace_chunk *chunk) {
    void *mapped = NULL;
    append(chunk, NULL, &mapped);
    return mapped;
}
