/* Explains the copies that C++ makes of containers, strings and the classes that hold them. */
#ifndef ANALYZER_CAUSES_CPP_COPIES_H
#define ANALYZER_CAUSES_CPP_COPIES_H

#include "causes/evidence.h"

/* True for a frame of C++'s standard library, or of an operator new. */
bool cpp_is_standard(const struct frame *frame);

/* Returns NULL unless the allocation was made under a copy constructor or a copy assignment. */
const struct cause *cpp_copy_cause(const struct evidence *evidence);

#endif
