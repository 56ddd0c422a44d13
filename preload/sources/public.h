/* What alloctrace.h and the Julia and Python modules look up. These names and signatures stay. */
#ifndef PRELOAD_PUBLIC_H
#define PRELOAD_PUBLIC_H

#include "base/sys.h"

#define PUBLIC(result, name, ...)                                                                  \
    EXPORT result alloctrace_v1_##name(__VA_ARGS__);                                               \
    result alloctrace_v1_##name(__VA_ARGS__)

#endif
