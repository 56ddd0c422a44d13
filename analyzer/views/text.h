/* The parts that all text views share. Returned texts are the caller's to free. */
#ifndef ANALYZER_TEXT_H
#define ANALYZER_TEXT_H

#include "numbers.h"
#include "profile/profile.h"
#include "views/terminal.h"

/* "f", or "libx.so+0x1a2b" where there is no name. */
char *text_function(const struct frame *frame);

/* "demo.c:3"; the module where there is no file; or "". */
char *text_position(const struct frame *frame);

/* Both: "demo.c:3  f". */
char *text_frame(const struct frame *frame);

/* With as many levels of parameters as leave it short: "Dict{String, Vector{…}}". */
char *text_type(const char *type);

/* The calls from below `top` down to the allocator at `bottom`, as "a → … → z"; or "". */
char *text_way_down(const struct profile *profile, uint32_t top, uint32_t bottom);

/* The entry's process, thread and region, as far as they are among `keys`. */
char *text_part(const struct entry *entry, unsigned keys);

/* A heading for one of the parts that profile_split made; nothing for the whole. */
void text_print_part(const struct profile *part, unsigned keys);

typedef struct formatted formatter(uint64_t value);

static inline formatter *metric_format(enum metric metric) {
    return metric == METRIC_CPU                                         ? format_time
           : metric == METRIC_ALLOCATIONS || metric == METRIC_TEMPORARY ? format_amount
                                                                        : format_size;
}

/* The columns of numbers that begin each line: the metric if it is another, count and bytes. For
 * CPU time they are that and its share. */
struct columns {
    enum metric metric;
    int count_width;
    uint64_t whole_ns;
    bool rounding, errors;
};

struct columns columns_for(const struct profile *profile, enum metric metric);
size_t columns_width(const struct columns *columns);
void columns_print_titles(const struct columns *columns);
/* Blanks if `counts` is NULL. */
void columns_print(const struct columns *columns, const struct counts *counts);

/* The command, the totals and the notes; then an empty line. */
void text_print_summary(const struct profile *profile);

/* The same for a prompt in the traced process. */
void text_print_inline_summary(const struct profile *profile);

void text_print_tracer_time(const struct profile *profile);

/* Just the notes, and the phases that were left out. */
void text_print_caveats(const struct profile *profile);

/* Ends a line that names a function. */
void text_print_total(const struct profile *profile, const struct counts *total);

#endif
