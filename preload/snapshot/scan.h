/* Goes through the stopped process's memory, and writes its mappings, the states of their pages and
 * the pointers in them. Only pages that the program has written to are read. */
#ifndef PRELOAD_SCAN_H
#define PRELOAD_SCAN_H

#include "snapshot/layout.h"

struct scan_result {
    int error;
    uint64_t unread_bytes;
    bool knows_pages;
};

struct scan_result scan_memory(const struct layout *layout);

#endif
