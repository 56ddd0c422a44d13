/* Runs libiberty's demanglers within limits of size and time. A short name can refer to its own
 * parts without end, stand for terabytes of text, or loop for years and print nothing. */
#ifndef ANALYZER_FRAMES_DEMANGLER_H
#define ANALYZER_FRAMES_DEMANGLER_H

/* Returns the name, which the caller frees; or NULL if it is no C++ or Rust name, or exceeds a
 * limit. */
char *demangler_run(const char *mangled);

#endif
