/* A bundle: traces, and all that reading them needs from other files. docs/trace-format.md has its
 * layout. */
#ifndef ANALYZER_TRACE_BUNDLE_H
#define ANALYZER_TRACE_BUNDLE_H

#include "base/bytes.h"
#include "base/fail.h"
#include "trace/cursor.h"

enum bundle_record {
    BUNDLE_MEMBER = 1, /* size, whether it was named and not found as a child */
    BUNDLE_MODULE,     /* text identity, text problem or ""; then see symbols/packed.h */
    BUNDLE_SOURCE,     /* text path, whether it had changed since the run, text */
    BUNDLE_IR,         /* text name, text */
};

struct bundle_member {
    uint64_t offset, size;
    bool named;
};

struct bundle {
    uint8_t *records;
    GArray *members;
    GHashTable *modules, *sources; /* by the interned first field: a cursor over the others */
    GArray *ir;                    /* of cursors */
};

bool bundle_recognize(const char *path);

struct bundle *bundle_open(const char *path, GError **error);
void bundle_free(struct bundle *bundle);

/* ---- Writing ---- */

void bundle_add_record(GByteArray *records, enum bundle_record kind, const GByteArray *fields);

/* Of `traces`, those in `named` are read without --children. Replaces `path` only once all is
 * written. */
bool bundle_write(const char *path, GByteArray *records, const GPtrArray *traces,
                  char *const *named, GError **error);

#endif
