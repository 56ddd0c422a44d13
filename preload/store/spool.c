#include "store/spool.h"

#include <alloctrace/spool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include "base/environment.h"
#include "base/pages.h"
#include "store/clock.h"

struct place spool;

static uint64_t last_shipment_ns;
/* A page of the trace, which is never touched. It keeps the trace's lock alive. */
static long trace_page;

static bool is_on_shared_system(int fd) {
    struct statfs system = {0};
    SYS(SYS_fstatfs, fd, &system);
    return spool_is_needed_on((uint64_t)system.f_type);
}

/* Makes a spool in the folder, and names it in the header. Returns its descriptor, or -1. */
static int create_in(const char *folder, struct trace_header *header) {
    if (!folder || *folder != '/' ||
        snprintf(header->spool, sizeof header->spool, "%s/alloctrace-%u-%lx.spool", folder,
                 header->pid, header->start_unix_ns) >= (int)sizeof header->spool)
        return -1;
    int fd = sys_open(header->spool, O_RDWR | O_CREAT | O_EXCL);
    if (fd < 0)
        return -1;
    if (!is_on_shared_system(fd) && place_write_at(fd, header, sizeof *header, 0) == 0)
        return fd;
    sys_unlink(header->spool);
    sys_close(fd);
    return -1;
}

/* Returns `trace_fd` if no local folder can be written. */
static int create(int trace_fd, struct trace_header *header) {
    const char *const folders[] = {environment_get("TMPDIR"), "/tmp", "/dev/shm"};
    header->shipped = header->end;
    header->last_ring = 0;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        int fd = create_in(folders[i], header);
        if (fd < 0)
            continue;
        int error = place_write_at(trace_fd, header, sizeof *header, 0);
        if (!error)
            return fd;
        sys_unlink(header->spool);
        sys_close(fd);
        return -error;
    }
    return trace_fd;
}

/* The spool may be out of reach after exec, as in another container. A new one can take its place
 * only if the exec was seen, and so everything was shipped. */
static int reopen(int trace_fd, struct trace_header *header) {
    struct trace_header own;
    int fd = place_open_path(header->spool);
    if (fd >= 0 && !place_read_at(fd, &own, sizeof own, 0) && spool_matches(header, &own))
        return fd;
    if (fd >= 0)
        sys_close(fd);
    fd = header->ending == TRACE_REPLACED ? create(trace_fd, header) : trace_fd;
    return fd == trace_fd ? -ENOENT : fd;
}

int spool_open(int trace_fd) {
    if (!is_on_shared_system(trace_fd))
        return trace_fd;
    struct trace_header header;
    int error = place_read_at(trace_fd, &header, sizeof header, 0);
    if (error)
        return -error;
    header.spool[sizeof header.spool - 1] = '\0';
    int fd = *header.spool ? reopen(trace_fd, &header) : create(trace_fd, &header);
    if (fd < 0 || fd == trace_fd)
        return fd;
    memcpy(spool.path, header.spool, sizeof header.spool);
    place_adopt(&spool, fd);
    place_claim(fd);
    trace_page = SYS(SYS_mmap, NULL, PAGE_BYTES, PROT_NONE, MAP_PRIVATE, trace_fd, 0);
    last_shipment_ns = clock_ns(CLOCK_MONOTONIC);
    return fd;
}

void spool_abandon(void) {
    place_let_go(&spool);
    if (trace_page > 0)
        SYS(SYS_munmap, trace_page, PAGE_BYTES);
    trace_page = 0;
    *spool.path = '\0';
}

bool spool_is_due(const struct trace_header *header) {
    const uint64_t most_bytes = (uint64_t)4 << 20, most_ns = (uint64_t)30 * 1000 * 1000 * 1000;
    return header->end - header->shipped >= most_bytes ||
           clock_ns(CLOCK_MONOTONIC) - last_shipment_ns >= most_ns;
}

/* Frees the whole pages between two offsets. */
static void punch(int fd, uint64_t start, uint64_t end) {
    start = (start + PAGE_BYTES - 1) & -(uint64_t)PAGE_BYTES;
    end &= -(uint64_t)PAGE_BYTES;
    if (start < end)
        SYS(SYS_fallocate, fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, start, end - start);
}

/* Frees the chunks that were shipped from offset `from` on, except the rings. */
static void free_shipped(int fd, const struct trace_header *header, uint64_t from) {
    struct trace_chunk ring;
    uint64_t end = header->shipped;
    for (uint64_t at = header->last_ring; at && end > from; end = at, at = ring.previous_ring) {
        if (place_read_at(fd, &ring, sizeof ring, at))
            return;
        punch(fd, at + trace_chunk_span(&ring), end);
    }
}

struct flush {
    const struct place *trace;
    struct trace_header *header;
    bool is_last;
    uint8_t *buffer;
};

static int open_and_ship(void *argument) {
    const struct flush *flush = argument;
    struct trace_header *header = flush->header;
    struct shipment shipment = {place_open(&spool), place_open(flush->trace), flush->buffer,
                                place_read_at, place_write_at};
    int error = shipment.spool < 0   ? -shipment.spool
                : shipment.trace < 0 ? -shipment.trace
                                     : spool_ship(&shipment, *header, flush->is_last);
    int closing_error = place_close(flush->trace, shipment.trace);
    error = error ? error : closing_error;
    if (!error) {
        /* Readers must learn of the shipment before its bytes leave the spool. */
        uint64_t from = header->shipped;
        STORE(header->shipped, header->end);
        free_shipped(shipment.spool, header, from);
    }
    place_close(&spool, shipment.spool);
    return error;
}

int spool_flush(const struct place *trace, struct trace_header *header, bool is_last) {
    struct flush flush = {trace, header, is_last, pages_map(SPOOL_BUFFER_SIZE)};
    if (!flush.buffer)
        return ENOMEM;
    int error = place_run(open_and_ship, &flush);
    pages_unmap(flush.buffer, SPOOL_BUFFER_SIZE);
    last_shipment_ns = clock_ns(CLOCK_MONOTONIC);
    if (!error && is_last) {
        sys_unlink(spool.path);
        *spool.path = '\0';
    }
    return error;
}
