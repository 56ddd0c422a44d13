/* Small helpers for files and their names. */
#ifndef ANALYZER_BASE_FILES_H
#define ANALYZER_BASE_FILES_H

#include <stdint.h>
#include <string.h>
#include <unistd.h>

/* pread, with the signature that the headers shared with the preload take as a callback. */
static inline long read_at(int fd, void *into, size_t size, uint64_t offset) {
    return pread(fd, into, size, (off_t)offset);
}

/* The part of a path after its last slash. */
static inline const char *file_name_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

#endif
