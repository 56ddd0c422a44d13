/* A file that the tracer writes to without keeping a descriptor, since programs close, replace and
 * count descriptors that they do not own. Each use opens the path, and checks that it still leads
 * to the same file. */
#ifndef PRELOAD_PLACE_H
#define PRELOAD_PLACE_H

#include <limits.h>

#include "base/sys.h"

struct place {
    char path[PATH_MAX];
    struct stat identity;
    bool is_held;
    int held; /* a descriptor, after place_hold */
};

/* Opens a file that exists, for reading and writing. Returns minus the error number on failure. */
int place_open_path(const char *path);

bool place_is_file(int fd, const struct stat *expected);

/* Takes the open file for the one that the place's path must lead to. */
static inline void place_adopt(struct place *place, int fd) {
    SYS(SYS_fstat, fd, &place->identity);
}

/* Returns a descriptor for place_close, or minus the error number. */
int place_open(const struct place *place);

/* Returns 0 or an error number: a file system on a network may report a failed write only now. */
int place_close(const struct place *place, int fd);

/* Keeps a descriptor open from now on, or closes that one. */
void place_hold(struct place *place);
void place_let_go(struct place *place);

/* Locks the file, for as long as it is open or mapped. Returns false only if another writer has
 * locked it, since not every file system has locks. */
bool place_claim(int fd);

/* These return 0 or an error number. With `bytes` NULL, zeros are written. */
int place_read_at(int fd, void *into, size_t size, uint64_t offset);
int place_write_at(int fd, const void *bytes, size_t size, uint64_t offset);

/* Runs a job that opens up to two places and returns 0 or an error number, even if the program has
 * used up its descriptors. Only one thread may be in it. */
int place_run(int (*job)(void *argument), void *argument);

#endif
