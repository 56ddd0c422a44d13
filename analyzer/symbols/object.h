/* An object is an ELF file, or a JIT's image of one. This finds its symbols and its debug data,
 * wherever those lie, and looks frames up in them. */
#ifndef ANALYZER_SYMBOLS_OBJECT_H
#define ANALYZER_SYMBOLS_OBJECT_H

#include "frames/frame.h"
#include "symbols/locals.h"
#include "symbols/passing.h"
#include "trace/catalog.h"
#include "trace/cursor.h"

struct object;

/* Looks at the recorded path, then in `debug_dirs`, which may be NULL. A file that is not the one
 * that ran is refused. */
struct object *object_open(const struct code *code, char *const *debug_dirs, GError **error);

/* As private_allocators_in, for the file that object_open would take. It reads no debug data. */
unsigned object_file_allocators(const struct code *code, char *const *debug_dirs);

/* An object that a JIT registered. Its offsets are the addresses that the code ran at. */
struct object *object_open_jit(GBytes *bytes);

/* Appends the object's symbols and the frames at those offsets to `bytes`, for a bundle. */
void object_pack(struct object *object, const GList *offsets, bool inlined_too, GByteArray *bytes);

/* Makes an object from what object_pack wrote. */
struct object *object_unpack(struct cursor bytes);

void object_close(struct object *object);

/* Appends the frames of the instruction at `offset`, outermost first; at least one. */
void object_frames(struct object *object, uint64_t offset, GArray *frames);

/* Looks the instruction up now, so that object_frames has its answer at hand. */
void object_prepare(struct object *object, uint64_t offset);

/* What the code proves of the call whose last byte is at `offset`. */
struct passing object_passing(struct object *object, uint64_t offset);

/* The symbol around `offset`, or NULL. */
const char *object_symbol_at(struct object *object, uint64_t offset);

/* Returns new, sorted spans of the functions' interned symbols, at the offsets that object_frames
 * takes. */
GArray *object_function_spans(struct object *object);

/* As debug_info_find_inlined, with the offsets that object_frames takes. */
void object_find_inlined(struct object *object, GHashTable *functions, GArray *spans);

/* Where the file was found; NULL for a JIT's object, or a packed one. */
const char *object_path(const struct object *object);

/* As locals_name_at, with the offset that object_frames takes; NULL for a packed object. */
const char *object_local_at(struct object *object, uint64_t offset, struct frame_slot slot);

/* libdw's handle for the object; NULL for a packed one. */
struct Dwfl_Module *object_image(const struct object *object);

/* Adds the interned symbol of each function to the set. */
void object_list_symbols(struct object *object, bool inlined_too, GHashTable *symbols);

#endif
