/* What lies where in the stopped process: its mappings, the parts of them that are the tracer's or
 * stacks, the parts that hold no live pointers, and the parts where blocks can lie. */
#ifndef PRELOAD_LAYOUT_H
#define PRELOAD_LAYOUT_H

#include <alloctrace/snapshot_format.h>

#include "base/spans.h"

/* One mapping of the kernel's list. */
struct mapping {
    uintptr_t start, end;
    unsigned flags; /* enum mapping_flag */
    enum mapping_kind kind;
    uint64_t file_offset;
    uint64_t resident, swapped, anonymous, huge; /* bytes; hugetlb's pages count only as huge */
    bool is_served; /* the program fills its missing pages itself, by userfaultfd */
    const char *path;
    size_t path_length;
};

struct layout {
    char *text; /* of /proc/self/smaps */
    size_t capacity;
    int error;            /* set if a range below could not be added */
    struct spans claims;  /* each `code` is the enum mapping_kind that overrides the mapping's */
    struct spans dead;    /* memory that is not to be searched */
    struct spans targets; /* memory where blocks can lie */
};

/* Reads the mappings, and claims the tracer's. Returns 0 or an error number. Until layout_deinit,
 * the tracer must unmap nothing that it had mapped before. */
int layout_init(struct layout *layout);
void layout_deinit(struct layout *layout);

/* Gives the mappings from the lowest up. `*cursor` starts as `layout->text`. */
bool layout_next_mapping(const char **cursor, struct mapping *mapping);

void layout_claim(struct layout *layout, uintptr_t start, uintptr_t end, enum mapping_kind kind);
void layout_mark_dead(struct layout *layout, uintptr_t start, uintptr_t end);

/* The part of the mapping that begins at `start` and has one kind. Its sums are the whole's. */
struct mapping layout_part_at(const struct layout *layout, const struct mapping *mapping,
                              uintptr_t start);

/* Call it after the last claim. */
void layout_find_targets(struct layout *layout);

#endif
