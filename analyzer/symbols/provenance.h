/* Corrects a frame by what the trace knows of the source that its code was defined from. */
#ifndef ANALYZER_PROVENANCE_H
#define ANALYZER_PROVENANCE_H

#include "symbols/frame.h"
#include "trace/catalog.h"

/* Sets the version of each frame's file, and replaces a line that is not of that file. `frames` are
 * those of one site, outermost first, as the debug data of `code` gives them. */
void provenance_apply(const struct origins *origins, const struct code *code, GArray *frames);

#endif
