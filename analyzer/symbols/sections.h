/* Compressed debug sections. libdw would inflate them all, with zlib, and for libc's that takes
 * longer than the rest of a small report. */
#ifndef ANALYZER_SYMBOLS_SECTIONS_H
#define ANALYZER_SYMBOLS_SECTIONS_H

#include <glib.h>
#include <libelf.h>

/* Before libdw looks at them: inflates those that we need, in a third of its time, and hides the
 * others. `buffers` gets what must outlive `elf`. A section that this fails on is left to libdw. */
void sections_inflate(Elf *elf, GPtrArray *buffers);

#endif
