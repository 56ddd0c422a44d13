/* A live block, as a replay remembers it. */
#ifndef ANALYZER_REPLAY_BLOCK_H
#define ANALYZER_REPLAY_BLOCK_H

#include <stdint.h>

/* An address of 0 stands for no block. */
struct block {
    uint64_t address, size;
    uint32_t cell;
    union {
        uint32_t thread;
        /* In a sample by bytes, how many blocks this stands for; `size` is their sum. */
        float weight;
        /* The date that a watcher gave it: see struct watcher. */
        uint32_t birth;
    };
};

#endif
