/* Reads and writes bundles. A bundle holds traces, and all that reading them needs from other
 * files. docs/trace-format.md has its layout. */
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
    /* By a record's interned first field: a cursor over its other fields. */
    GHashTable *modules, *sources;
    GArray *ir; /* of cursors */
};

bool bundle_recognize(const char *path);

struct bundle *bundle_open(const char *path, GError **error);
void bundle_free(struct bundle *bundle);

/* ---- Writing ---- */

void bundle_add_record(GByteArray *records, enum bundle_record kind, const GByteArray *fields);

/* Writes the records and the traces. The traces in `named` will be read without --children. `path`
 * is replaced only once all is written. */
bool bundle_write(const char *path, GByteArray *records, const GPtrArray *traces,
                  char *const *named, GError **error);

#endif
