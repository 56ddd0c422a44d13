/* Corrects a frame by what the trace knows of the source that its code was defined from. */
#ifndef ANALYZER_SYMBOLS_PROVENANCE_H
#define ANALYZER_SYMBOLS_PROVENANCE_H

#include "frames/frame.h"
#include "trace/catalog.h"

/* Sets the version of each frame's file, and replaces a line that is not of that file. `frames` are
 * those of one site, outermost first, as the debug data of `code` gives them. */
void provenance_apply(const struct origins *origins, const struct code *code, GArray *frames);

/* The same correction for a line in the IR of a function. `first_line` is where the function begins
 * if it is a top-level statement, and otherwise 0. Returns 0 if the file has no such line. */
uint32_t provenance_line_in_statement(const struct file_history *history, uint32_t first_line,
                                      uint32_t line);

#endif
