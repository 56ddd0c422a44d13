#include "store/place.h"

#include <alloctrace/slabs.h>
#include <errno.h>
#include <sched.h>
#include <sys/resource.h>

int place_open_path(const char *path) {
    return sys_open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
}

bool place_is_file(int fd, const struct stat *expected) {
    struct stat status = {0};
    SYS(SYS_fstat, fd, &status);
    return status.st_dev == expected->st_dev && status.st_ino == expected->st_ino;
}

static bool is_still_held(const struct place *place) {
    return place->is_held && place_is_file(place->held, &place->identity);
}

int place_open(const struct place *place) {
    if (is_still_held(place))
        return place->held;
    int fd = place_open_path(place->path);
    if (fd < 0 || place_is_file(fd, &place->identity))
        return fd;
    sys_close(fd);
    return -ESTALE;
}

int place_close(const struct place *place, int fd) {
    return fd < 0 || (place->is_held && fd == place->held) ? 0 : (int)-SYS(SYS_close, fd);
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

void place_hold(struct place *place) {
    int fd = is_still_held(place) ? -1 : place_open(place);
    if (fd < 0)
        return;
    place->held = move_out_of_the_way(fd);
    place->is_held = true;
}

void place_let_go(struct place *place) {
    if (is_still_held(place))
        sys_close(place->held);
    place->is_held = false;
}

bool place_claim(int fd) {
    struct flock lock = {.l_type = F_WRLCK, .l_start = LOCK_OF_TRACER, .l_len = 1};
    long result = SYS(SYS_fcntl, fd, F_OFD_SETLK, &lock);
    return result != -EAGAIN && result != -EACCES;
}

int place_read_at(int fd, void *into, size_t size, uint64_t offset) {
    long got = sys_read_at(fd, into, size, offset);
    return got < 0 ? (int)-got : (size_t)got == size ? 0 : EIO;
}

int place_write_at(int fd, const void *bytes, size_t size, uint64_t offset) {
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

struct call {
    int (*job)(void *argument);
    void *argument;
    int error;
};

static int make_room_and_call(void *pointer) {
    struct call *call = pointer;
    sys_close(0);
    sys_close(1);
    call->error = call->job(call->argument);
    return 0;
}

/* With no descriptor left, a short-lived thread gets a copy of the descriptor table, closes two in
 * that copy, and does the job. The calling thread waits for it. */
int place_run(int (*job)(void *argument), void *argument) {
    static _Alignas(16) uint8_t stack[16 << 10];
    struct call call = {job, argument, job(argument)};
    if (call.error == EMFILE) {
        int program_errno = errno;
        clone(make_room_and_call, stack + sizeof stack,
              CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK, &call);
        errno = program_errno;
    }
    return call.error;
}
