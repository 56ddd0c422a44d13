/* Opens the files that traces and bundles lie in. Any of them may be gzipped. */
#ifndef ANALYZER_TRACE_INPUT_H
#define ANALYZER_TRACE_INPUT_H

#include "base/fail.h"

/* A descriptor from which the file's content can be read at any offset; or -1. A gzipped file is
 * unpacked into a temporary one that has no name. */
int input_open(const char *path, GError **error);

/* Reads the first bytes of a regular file's content. False if it has fewer, or cannot be read. */
bool input_peek(const char *path, void *into, size_t size);

/* Sentences, each with its remedy, about the files in the folder that may be traces and cannot be
 * read. Only names that begin with `prefix` are looked at. */
GPtrArray *input_problems_in(const char *folder, const char *prefix);

#endif
