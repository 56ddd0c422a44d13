/* JSON on standard output, and the parts that all JSON views share. `key` is NULL in an array. */
#ifndef ANALYZER_VIEWS_JSON_H
#define ANALYZER_VIEWS_JSON_H

#include "profile/rows.h"
#include "views/json_writer.h"

/* Opens the document, and writes the schema; and the totals and notes if there is a profile. */
struct json *json_begin(const struct profile *profile);

/* Writes the totals, processes, regions, gaps and notes into the open object. */
void json_summary(struct json *json, const struct profile *profile);

/* The "gaps" and "notes" of these profiles together. */
void json_caveats(struct json *json, const struct profile *const *profiles, size_t count);

/* As members of the open object: the keys of a part that profile_split made, and counts. */
void json_part(struct json *json, const struct profile *part, unsigned keys);
void json_counts(struct json *json, const struct counts *counts);

void json_frame(struct json *json, const struct frame *frame);

/* An array of the frames from `bottom` outward, up to but without `top`. */
void json_frames(struct json *json, const char *key, const struct profile *profile, uint32_t top,
                 uint32_t bottom);

/* All that tells a row from others, its place too. */
void json_row_keys(struct json *json, const struct profile *profile, const struct row *row,
                   unsigned keys);

/* A row's "frames" and "path", for those keys. */
void json_place(struct json *json, const struct profile *profile, const struct bucket *bucket,
                unsigned keys);

#endif
