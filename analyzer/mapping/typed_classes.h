/* Judges what a typed statement means for the heap, in the classes that IR instructions have. */
#ifndef ANALYZER_MAPPING_TYPED_CLASSES_H
#define ANALYZER_MAPPING_TYPED_CLASSES_H

#include "mapping/classes.h"
#include "mapping/typed_mapping.h"

struct typed_judgement {
    enum ir_class class;
    bool only_throwing;      /* whatever it allocates is on the way to a throw */
    const char *explanation; /* interned; NULL with CLASS_NONE */
};

/* Invokes are followed through the typed code of the mapping's profile, if it has one. */
struct typed_judgement typed_judge(const struct typed_mapping *mapping,
                                   const struct typed_mapped *function,
                                   const struct typed_statement *statement);

#endif
