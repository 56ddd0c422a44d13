#include "base/maps.h"

/* Takes one character of a line's "START-END ". Returns true if it is the one after the number. */
static bool read_bound(uintptr_t *bound, char c) {
    if (c == '-' || c == ' ')
        return true;
    *bound = *bound << 4 | (uintptr_t)(c <= '9' ? c - '0' : c - 'a' + 10);
    return false;
}

uintptr_t maps_find(uintptr_t address, char *name, size_t capacity) {
    int fd = sys_open("/proc/self/maps", O_RDONLY);
    if (fd < 0)
        return 0;
    char block[512] = "";
    uintptr_t bounds[2] = {0}, start = 0;
    size_t field = 0, length = 0;
    bool done = false;
    for (long size; !done && (size = SYS(SYS_read, fd, block, sizeof block)) > 0;) {
        for (long i = 0; i < size && !done; i++) {
            char c = block[i];
            if (c == '\n') {
                done = bounds[1] > address;
                start = bounds[0];
                bounds[0] = bounds[1] = field = 0;
            } else if (field < 2) {
                field += read_bound(&bounds[field], c);
            } else if (bounds[1] > address && (length || c == '/' || c == '[') &&
                       length + 1 < capacity) {
                name[length++] = c;
            }
        }
    }
    sys_close(fd);
    name[length] = '\0';
    return length > 0 ? start : 0;
}

bool maps_each(void (*visit)(struct page_range mapping, void *context), void *context) {
    int fd = sys_open("/proc/self/maps", O_RDONLY);
    if (fd < 0)
        return false;
    char block[512] = "";
    uintptr_t bounds[2] = {0};
    size_t field = 0;
    for (long size; (size = SYS(SYS_read, fd, block, sizeof block)) > 0;) {
        for (long i = 0; i < size; i++) {
            if (block[i] == '\n') {
                visit((struct page_range){bounds[0], bounds[1]}, context);
                bounds[0] = bounds[1] = field = 0;
            } else if (field < 2) {
                field += read_bound(&bounds[field], block[i]);
            }
        }
    }
    sys_close(fd);
    return true;
}
