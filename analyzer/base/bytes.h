/* Appends varints and length-prefixed blocks to an array of bytes, for bundles and for pprof.
 * trace/cursor.h reads them back. */
#ifndef ANALYZER_BASE_BYTES_H
#define ANALYZER_BASE_BYTES_H

#include <glib.h>
#include <stdint.h>

void bytes_put_varint(GByteArray *bytes, uint64_t value);
void bytes_put_block(GByteArray *bytes, const void *block, size_t size);

/* NULL becomes "". */
void bytes_put_text(GByteArray *bytes, const char *text);

#endif
