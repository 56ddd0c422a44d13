/* JSON on standard output, and the parts that all JSON views share. `key` is NULL in an array. */
#ifndef ANALYZER_VIEWS_JSON_H
#define ANALYZER_VIEWS_JSON_H

#include <yajl/yajl_gen.h>

#include "profile/rows.h"

/* Opens the document, and writes the schema; and the totals and notes if there is a profile. */
yajl_gen json_begin(const struct profile *profile);
void json_end(yajl_gen json);

/* The parts of that. In a page, nothing can end the element that the document stands in. */
yajl_gen json_open(bool in_page);
void json_expect_samples(bool has_samples);
void json_summary(yajl_gen json, const struct profile *profile);

/* The "gaps" and "notes" of these profiles together. */
void json_caveats(yajl_gen json, const struct profile *const *profiles, size_t count);

void json_object(yajl_gen json, const char *key);
void json_array(yajl_gen json, const char *key);
static inline void json_end_object(yajl_gen json) { yajl_gen_map_close(json); }
static inline void json_end_array(yajl_gen json) { yajl_gen_array_close(json); }

/* NULL is null. Bytes that are not UTF-8 are replaced. */
void json_text(yajl_gen json, const char *key, const char *text);
void json_number(yajl_gen json, const char *key, uint64_t value);
void json_number_if(yajl_gen json, const char *key, bool known, uint64_t value);
/* Of what a profile counts. */
void json_amount(yajl_gen json, const char *key, bool known, double amount);
/* A number that is text already; NULL is null. */
void json_literal(yajl_gen json, const char *key, const char *number);
void json_bool(yajl_gen json, const char *key, bool value);

/* null unless the profile has CPU samples. */
void json_seconds(yajl_gen json, const char *key, uint64_t nanoseconds);

/* As members of the open object: the keys of a part that profile_split made, and counts. */
void json_part(yajl_gen json, const struct profile *part, unsigned keys);
void json_counts(yajl_gen json, const struct counts *counts);

void json_frame(yajl_gen json, const struct frame *frame);

/* An array of the frames from `bottom` outward, up to but without `top`. */
void json_frames(yajl_gen json, const char *key, const struct profile *profile, uint32_t top,
                 uint32_t bottom);

/* All that tells a row from others, its place too. */
void json_row_keys(yajl_gen json, const struct profile *profile, const struct row *row,
                   unsigned keys);

/* A row's "frames" and "path", for those keys. */
void json_place(yajl_gen json, const struct profile *profile, const struct entry *entry,
                unsigned keys);

#endif
