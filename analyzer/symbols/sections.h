/* Inflates compressed debug sections. libdw would inflate them all, with zlib, and for libc's that
 * takes longer than the rest of a small report. */
#ifndef ANALYZER_SYMBOLS_SECTIONS_H
#define ANALYZER_SYMBOLS_SECTIONS_H

#include <glib.h>
#include <libelf.h>

/* Inflates the sections that the analyzer needs, in a third of libdw's time, and hides the others.
 * Call it before libdw reads them. `buffers` gets memory that must outlive `elf`. A section that
 * cannot be inflated here is left to libdw. */
void sections_inflate(Elf *elf, GPtrArray *buffers);

#endif
