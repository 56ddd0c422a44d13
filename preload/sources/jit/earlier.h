/* Code that a JIT compiled before tracing began. Its unwind tables were registered unseen, so they
 * are made anew from its object file. */
#ifndef PRELOAD_JIT_EARLIER_H
#define PRELOAD_JIT_EARLIER_H

#include "unwind/jit.h"

/* Adds the unwind tables for those sections of code whose headers hold their addresses. */
void jit_earlier_add_tables(const struct jit_object *object);

#endif
