/* The layout of a trace that is recorded with --keep, which reuses its own space.
 *
 * The file is the header, a struct trace_keep, and then slabs of one size. A slab is free, or holds
 * rings, or holds a piece of one of two sequences of chunks:
 *
 *   the log    The tracer appends to it, as it would to an ordinary trace. The header's `end` is an
 *              offset in the log, and grows for ever.
 *   the base   The steward, which is the command beside the program, writes it anew at each fold.
 * It has a checkpoint and the old part of the catalog, and replaces the start of the log.
 *
 * A fold writes a base to free slabs, makes it count with one store to `generation`, and only then
 * frees the slabs that it replaces. So the file is whole wherever either process is killed. The two
 * share no lock, and take slabs by atomic operations on the first page, which both have mapped. */
#ifndef ALLOCTRACE_SLABS_H
#define ALLOCTRACE_SLABS_H

#include <stdbool.h>

#include "format.h"

#define TRACE_SLAB_MAGIC 0x424c53a7U

enum {
    SLABS_START = 4096,       /* the offset of the first slab */
    SLAB_SMALLEST = 80 << 10, /* enough for a large ring and a small one */
    SLAB_MAP_WORDS = 432,
    SLABS_MAPPED = 64 * SLAB_MAP_WORDS,
};

/* The bytes of the file that the tracer and the steward lock, to show that they are there. */
enum { LOCK_OF_TRACER, LOCK_OF_STEWARD };

/* The steward asks the tracer to cut free slabs off the file's end, and takes no slab meanwhile. */
enum trim_state { TRIM_NONE, TRIM_ASKED, TRIM_BEGUN };

struct trace_fold {
    uint64_t log_start; /* the offset of the log's first chunk that the base does not replace */
    uint64_t base_size;
};

struct trace_keep {
    uint64_t size; /* what --keep asked for */
    uint64_t slab_size;
    uint64_t generation;        /* the number of folds so far */
    struct trace_fold folds[2]; /* the one at generation % 2 counts */
    uint64_t allowance;      /* the tracer waits for the steward while this many slabs are used */
    uint64_t pulse;          /* changes all the time while a steward runs */
    uint64_t waited_ns;      /* how long the tracer has waited for room that then came */
    uint64_t unkept_slabs;   /* how many it took beyond `size`, since no steward made room */
    uint64_t needed_size;    /* a size that would have been enough, if `size` was not; or 0 */
    uint64_t unmapped_slabs; /* how many were taken beyond the map; those are never reused */
    uint64_t trim;           /* enum trim_state */
    uint64_t reserved[2];
    uint64_t map[SLAB_MAP_WORDS]; /* a bit for each slab that is used */
};
_Static_assert(sizeof(struct trace_header) + sizeof(struct trace_keep) == SLABS_START,
               "the first page's layout is fixed");

/* Begins each slab. It is zeros in a slab that is free or holds rings. */
struct trace_slab {
    uint32_t magic;
    uint32_t checksum;   /* of all below */
    uint64_t generation; /* of a base; 0 in the log */
    uint64_t number;     /* the slab's bytes are those from number * slab_capacity on */
};

static inline struct trace_slab slab_head(uint64_t generation, uint64_t number) {
    const uint64_t fields[] = {generation, number};
    return (struct trace_slab){TRACE_SLAB_MAGIC, trace_checksum(fields, sizeof fields), generation,
                               number};
}

static inline bool slab_is_sound(const struct trace_slab *head) {
    return head->magic == TRACE_SLAB_MAGIC &&
           head->checksum == slab_head(head->generation, head->number).checksum;
}

static inline uint64_t slab_capacity(const struct trace_keep *keep) {
    return keep->slab_size - sizeof(struct trace_slab);
}

static inline uint64_t slab_offset(const struct trace_keep *keep, uint64_t slab) {
    return SLABS_START + slab * keep->slab_size;
}

/* How many slabs fit in the size that was asked for. A little is left for the blocks in which a
 * file system notes where the file lies, since `du` counts those. */
static inline uint64_t slabs_wanted(const struct trace_keep *keep) {
    return (keep->size - keep->size / 1024 - (uint64_t)4 * SLABS_START) / keep->slab_size;
}

static inline uint64_t slabs_used(const struct trace_keep *keep) {
    uint64_t count = 0;
    for (size_t i = 0; i < SLAB_MAP_WORDS; i++)
        for (uint64_t word = __atomic_load_n(&keep->map[i], __ATOMIC_SEQ_CST); word;
             word &= word - 1)
            count++;
    return count;
}

/* The number of the slab after the last that is used. */
static inline uint64_t slabs_extent(const struct trace_keep *keep) {
    uint64_t unmapped = __atomic_load_n(&keep->unmapped_slabs, __ATOMIC_SEQ_CST);
    for (size_t i = SLAB_MAP_WORDS; !unmapped && i-- > 0;) {
        uint64_t word = __atomic_load_n(&keep->map[i], __ATOMIC_SEQ_CST);
        if (word)
            return 64 * i + 64 - (uint64_t)__builtin_clzll(word);
    }
    return unmapped ? SLABS_MAPPED + unmapped : 0;
}

/* Takes the first free slab, so that the file is never longer than the most slabs used at once. */
static inline uint64_t slab_take(struct trace_keep *keep) {
    for (size_t i = 0; i < SLAB_MAP_WORDS; i++) {
        for (uint64_t word; ~(word = __atomic_load_n(&keep->map[i], __ATOMIC_SEQ_CST));) {
            uint64_t bit = ~word & (word + 1);
            if (!(__atomic_fetch_or(&keep->map[i], bit, __ATOMIC_SEQ_CST) & bit))
                return 64 * i + (uint64_t)__builtin_ctzll(bit);
        }
    }
    return SLABS_MAPPED + __atomic_fetch_add(&keep->unmapped_slabs, 1, __ATOMIC_SEQ_CST);
}

/* Write zeros over the slab's head first, by which a reader learns that its copy may be torn. */
static inline void slab_give_back(struct trace_keep *keep, uint64_t slab) {
    if (slab < SLABS_MAPPED)
        __atomic_fetch_and(&keep->map[slab / 64], ~((uint64_t)1 << slab % 64), __ATOMIC_SEQ_CST);
}

#endif
