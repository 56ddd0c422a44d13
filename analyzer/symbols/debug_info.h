/* Finds the frames at an address in DWARF data. It walks the tree of DIEs itself, since libdw's own
 * lookups need .debug_aranges, which clang and JITs leave out. */
#ifndef ANALYZER_SYMBOLS_DEBUG_INFO_H
#define ANALYZER_SYMBOLS_DEBUG_INFO_H

#include <elfutils/libdw.h>
#include <glib.h>

#include "frames/frame.h"

struct debug_info;

struct debug_info *debug_info_new(Dwarf *dwarf);
void debug_info_free(struct debug_info *info);

/* Appends the frames at `address`, outermost first, each with its function, file and position. It
 * appends nothing if the debug data does not cover the address. */
void debug_info_frames(struct debug_info *info, uint64_t address, GArray *frames);

/* Adds to the set the interned symbol, or else name, of each function that was inlined. */
void debug_info_list_inlined(struct debug_info *info, GHashTable *symbols);

/* Appends a span for each range of code that came from inlining a function. `functions` is the set
 * of the interned names that runtimes_function_of gives for those functions. */
void debug_info_find_inlined(struct debug_info *info, GHashTable *functions, GArray *spans);

/* Fills `scopes` with the function at `address` and the calls inlined in it, outermost first.
 * Returns how many there are, which is at most `most`. */
size_t debug_info_scopes(struct debug_info *info, uint64_t address, Dwarf_Die *scopes, size_t most);

#endif
