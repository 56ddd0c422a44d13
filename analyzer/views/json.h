/* Writes the parts of a profile that all JSON views share. `key` is NULL in an array. */
#ifndef ANALYZER_VIEWS_JSON_H
#define ANALYZER_VIEWS_JSON_H

#include "profile/rows.h"
#include "views/json_writer.h"

/* Opens a document and writes its schema. Unless `profile` is NULL, it also calls json_summary. */
struct json *json_begin(const struct profile *profile);

/* Writes the totals, processes, regions, gaps and notes into the open object. */
void json_summary(struct json *json, const struct profile *profile);

/* Writes the "gaps" and "notes" of these profiles together. */
void json_caveats(struct json *json, const struct profile *const *profiles, size_t count);

/* These add members to the open object: the keys of a part that profile_split made, and counts. */
void json_part(struct json *json, const struct profile *part, unsigned keys);
void json_counts(struct json *json, const struct counts *counts);

/* Adds the "file", "line" and "macro" of a timing macro to the open object. */
void json_timed_place(struct json *json, const struct timed_macro *macro);

void json_frame(struct json *json, const struct frame *frame);

/* Writes an array of the frames from the path `bottom` outward, up to but without the path
 * `top`. */
void json_frames(struct json *json, const char *key, const struct profile *profile, uint32_t top,
                 uint32_t bottom);

/* Writes all that tells the row from others, its place included. */
void json_row_keys(struct json *json, const struct profile *profile, const struct row *row,
                   unsigned keys);

/* Writes the bucket's "frames" and "path", in as much detail as `keys` asks for. */
void json_place(struct json *json, const struct profile *profile, const struct bucket *bucket,
                unsigned keys);

#endif
