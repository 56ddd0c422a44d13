/* libiberty's demanglers, within limits. A short name can refer to its own parts without end, stand
 * for terabytes of text, or loop for years and print nothing. */
#ifndef ANALYZER_FRAMES_DEMANGLER_H
#define ANALYZER_FRAMES_DEMANGLER_H

/* For g_free; or NULL if it is no C++ or Rust name, or is beyond a limit. */
char *demangler_run(const char *mangled);

#endif
