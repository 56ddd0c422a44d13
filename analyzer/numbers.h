/* Numbers as people read them. */
#ifndef ANALYZER_NUMBERS_H
#define ANALYZER_NUMBERS_H

#include <stdbool.h>
#include <stdint.h>

/* Returned by value, so that `format_count(n).text` lasts until the end of the statement. */
struct formatted {
    char text[32];
};

struct formatted format_count(uint64_t count);                /* 1,234,567 */
struct formatted format_bytes(uint64_t bytes);                /* 600 B, 1.2 MiB */
struct formatted format_time(uint64_t nanoseconds);           /* 1.234 s */
struct formatted format_share(uint64_t part, uint64_t whole); /* 12.3% */

/* What a profile counts is in parts of this: 1, unless it was divided. */
extern uint64_t amount_unit;
enum { FRACTIONAL_UNIT = 1 << 24 };

struct formatted format_amount(uint64_t amount);  /* 1,234 or 2.5 */
struct formatted format_size(uint64_t amount);    /* of bytes */
struct formatted format_exactly(uint64_t amount); /* for programs: 1234 or 2.333333 */

static inline const char *plural_amount(uint64_t amount) {
    return amount == amount_unit ? "" : "s";
}
static inline const char *plural(uint64_t count) { return count == 1 ? "" : "s"; }

#endif
