/* Prints the columns of figures in text views. */
#ifndef ANALYZER_VIEWS_COLUMNS_H
#define ANALYZER_VIEWS_COLUMNS_H

#include "base/numbers.h"
#include "profile/profile.h"

/* The columns that begin each line: the metric if it has a column of its own, the count and the
 * bytes. For CPU time they are the time and its share. */
struct columns {
    enum metric metric;
    int count_width;
    uint64_t whole_ns;
    bool rounding, errors;
};

struct columns columns_for(const struct profile *profile, enum metric metric);
size_t columns_width(const struct columns *columns);
void columns_print_titles(const struct columns *columns);
/* Prints blanks if `counts` is NULL. */
void columns_print(const struct columns *columns, const struct counts *counts);

/* The standard error of an estimate. */
struct formatted format_error(const struct counts *counts);

#endif
