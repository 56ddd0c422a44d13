#include "trace/spool.h"

#include <alloctrace/spool.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/trace.h"

static int read_at(int fd, void *into, size_t size, uint64_t offset) {
    return pread(fd, into, size, (off_t)offset) == (ssize_t)size ? 0 : EIO;
}

static int write_at(int fd, const void *bytes, size_t size, uint64_t offset) {
    return pwrite(fd, bytes, size, (off_t)offset) == (ssize_t)size ? 0 : EIO;
}

/* A trace from elsewhere may name any path, so the file must prove that it is the spool: it has the
 * same process's header, and names itself in it. */
static int open_spool(int trace_fd, int flags, struct trace_header *own) {
    struct trace_header header;
    struct stat status;
    if (read_at(trace_fd, &header, sizeof header, 0) || *header.spool != '/' ||
        header.spool[sizeof header.spool - 1] || lstat(header.spool, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return -1;
    int fd = open(header.spool, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0 || (!read_at(fd, own, sizeof *own, 0) && spool_matches(&header, own) &&
                   memcmp(header.spool, own->spool, sizeof header.spool) == 0))
        return fd;
    close(fd);
    return -1;
}

int spool_open_of(int trace_fd, int flags) {
    return open_spool(trace_fd, flags, &(struct trace_header){0});
}

/* During an exec the spool is unlocked although its writer lives. So a spool is collected only if
 * no process has the writer's pid. */
static bool may_be_in_exec(const struct trace_header *header) {
    g_autofree char *folder = g_strdup_printf("/proc/%u", header->pid);
    return g_file_test(folder, G_FILE_TEST_EXISTS);
}

static void collect(const char *path, int spool, const struct trace_header *header) {
    g_autofree uint8_t *buffer = g_malloc(SPOOL_BUFFER_SIZE);
    struct shipment shipment = {spool, open(path, O_WRONLY | O_CLOEXEC), buffer, read_at, write_at};
    if (shipment.trace < 0)
        return;
    /* A copy that was taken before the last shipment lacks what has left the spool since. */
    bool is_shipped = (uint64_t)lseek(shipment.trace, 0, SEEK_END) >= header->shipped &&
                      spool_ship(&shipment, *header, true) == 0;
    if (close(shipment.trace) == 0 && is_shipped)
        unlink(header->spool);
}

void spool_collect(const char *path) {
    struct trace_header header;
    int trace = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    int spool = trace < 0 ? -1 : open_spool(trace, O_RDONLY, &header);
    if (spool >= 0 && !trace_is_being_written(spool) && !may_be_in_exec(&header))
        collect(path, spool, &header);
    if (spool >= 0)
        close(spool);
    if (trace >= 0)
        close(trace);
}
