/* Formats numbers for people to read. */
#ifndef ANALYZER_BASE_NUMBERS_H
#define ANALYZER_BASE_NUMBERS_H

#include <stdbool.h>
#include <stdint.h>

/* Returned by value, so that `format_count(n).text` lasts until the end of the statement. */
struct formatted {
    char text[32];
};

struct formatted format_count(uint64_t count);            /* 1,234,567 */
struct formatted format_bytes(uint64_t bytes);            /* 600 B, 1.2 MiB */
struct formatted format_time(double nanoseconds);         /* 1.234 s */
struct formatted format_share(double part, double whole); /* 12.3% */

/* These take the amounts in struct counts, which may be fractions. */
struct formatted format_amount(double amount);  /* 1,234 or 2.5 */
struct formatted format_size(double amount);    /* as format_bytes */
struct formatted format_exactly(double amount); /* for programs: 1234 or 2.333333 */

static inline const char *plural_amount(double amount) { return amount == 1 ? "" : "s"; }
static inline const char *plural(uint64_t count) { return count == 1 ? "" : "s"; }

#endif
