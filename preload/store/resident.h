/* Samples of resident memory. Having no thread of our own, we take them when events come. */
#ifndef PRELOAD_RESIDENT_H
#define PRELOAD_RESIDENT_H

#include <stdbool.h>

/* Unless `always` is set, a sample that says nothing new is left out. */
void resident_sample(bool always);

#endif
