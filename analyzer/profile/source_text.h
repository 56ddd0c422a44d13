/* Finds the text of a source file: in a trace, where --source-map says, in a bundle, or at its own
 * path. */
#ifndef ANALYZER_PROFILE_SOURCE_TEXT_H
#define ANALYZER_PROFILE_SOURCE_TEXT_H

#include "profile/profile.h"

struct source {
    char *text; /* the caller's to free; NULL if the file cannot be read */
    size_t size;
    bool has_changed; /* the text is not the one that the run's lines refer to */
    bool is_earlier;  /* the text is the one that ran, and the file no longer holds it */
};

/* Returns the source that was typed under that file name, or NULL. */
const struct typed_source *source_typed(const struct profile *profile, const char *file);

/* Applies the first --source-map whose OLD is the file or a folder above it. The caller frees the
 * result, which is NULL if no map fits. */
char *source_mapped_path(char *const *maps, const char *file);

/* `version` is that of a frame in the file, and may be NULL. */
struct source source_read(const struct profile *profile, const struct query *query,
                          const char *file, const struct file_version *version);

/* Appends a bundle's records for the files of all frames. */
void sources_pack(const struct profile *profile, const struct query *query, GByteArray *records);

#endif
