/* Words the growth of a container, in any language, from the sizes of its blocks. */
#ifndef ANALYZER_CAUSES_GROWTH_H
#define ANALYZER_CAUSES_GROWTH_H

#include "causes/evidence.h"

struct growth {
    const char *subject; /* the container's variable, or NULL */
    const char *unit;    /* what a capacity counts, in the singular: "element" */
    /* The capacity of the greatest block, and of the block that is worth reserving. Both are 0 if
     * the size of an element is not known. */
    uint64_t greatest, usual;
};

/* Returns the size of the block that is worth reserving. It is the greatest, unless the mean size
 * shows that most of the containers stop growing well before that. */
uint64_t growth_usual_bytes(const struct evidence *evidence);

/* Describes a container whose block holds `extra` bytes besides its elements. `element_size` may be
 * 0. */
struct growth growth_of(const struct evidence *evidence, const char *subject, const char *unit,
                        uint64_t element_size, uint64_t extra);

/* Returns the size of a pointer or of a built-in type of C on 64-bit Linux. It is 0 for any other
 * type, and for NULL. */
unsigned growth_type_size(const char *type);

/* Says how far the container grew. `otherwise` stands for a missing subject: "the vector". */
const char *growth_reason(const struct evidence *evidence, struct growth growth,
                          const char *otherwise);

/* Says to reserve room with that method, where no edit can be given. */
const char *growth_remedy(const struct evidence *evidence, struct growth growth,
                          const char *method);

/* True if some container got more than one block here. If not, reserving at the same place would
 * save nothing. */
static inline bool growth_has_steps(const struct evidence *evidence) {
    return evidence->sizes->least < evidence->sizes->greatest;
}

#endif
