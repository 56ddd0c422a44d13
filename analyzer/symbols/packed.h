/* Writes and reads what a bundle holds of a module's file: its symbols, the names of its inlined
 * functions, and then the frames at each offset that a stack passed through. */
#ifndef ANALYZER_SYMBOLS_PACKED_H
#define ANALYZER_SYMBOLS_PACKED_H

#include "frames/frame.h"
#include "symbols/passing.h"
#include "trace/cursor.h"

struct packed;

void packed_write_symbols(GByteArray *bytes, const GArray *spans, GHashTable *inlined);
void packed_write_frames(GByteArray *bytes, uint64_t offset, const GArray *frames);
void packed_write_passing(GByteArray *bytes, uint64_t offset, struct passing passing);

/* Fills `spans` with the symbols. The bytes must outlive the result. */
struct packed *packed_read(struct cursor bytes, GArray *spans);
void packed_free(struct packed *packed);

/* As object_frames, object_passing and object_list_symbols. */
void packed_frames(const struct packed *packed, uint64_t offset, GArray *frames);
struct passing packed_passing(const struct packed *packed, uint64_t offset);
void packed_list_inlined(const struct packed *packed, GHashTable *symbols);

#endif
