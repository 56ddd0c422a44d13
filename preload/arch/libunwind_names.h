/* The files and symbols of libunwind's remote interface on x86-64. Its register numbers are
 * DWARF's. */
#ifndef PRELOAD_LIBUNWIND_NAMES_H
#define PRELOAD_LIBUNWIND_NAMES_H

#define LIBUNWIND_BASE_FILE "libunwind.so.8"
#define LIBUNWIND_REMOTE_FILE "libunwind-x86_64.so.8"
#define LIBUNWIND_PREFIX "_Ux86_64_"

#endif
