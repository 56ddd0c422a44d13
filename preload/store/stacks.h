/* The tree of stacks that all threads share. */
#ifndef PRELOAD_STACKS_H
#define PRELOAD_STACKS_H

#include <alloctrace/format.h>

#include "base/table.h"

/* The hash covers all the sites down to the root. It only says where to look: a node is found by
 * its parent and site. All zeros is the empty stack. */
struct stack {
    uint32_t node, hash;
};

extern struct table stacks_table;

bool stacks_reset(void);

/* Under the catalog's lock. */
uint32_t stacks_new_site(enum site_kind kind, uint32_t code, uint64_t offset);

/* The one site of that kind, code and offset, announced if it is new; 0 on failure. */
uint32_t stacks_site(enum site_kind kind, uint32_t code, uint32_t offset);

/* The stack that stands for missing outer frames. */
struct stack stacks_cut(enum cut_reason reason);

uint32_t stacks_add(uint32_t parent, uint32_t site, uint32_t hash);

INLINE uint32_t stacks_hash(uint32_t parent_hash, uint32_t site) {
    return ((parent_hash << 15 | parent_hash >> 17) + site) * 0x9e3779b1U;
}

INLINE uint64_t stacks_key(uint32_t parent, uint32_t site) { return (uint64_t)parent << 32 | site; }

INLINE uint32_t stacks_prefetch(uint32_t parent_hash, uint32_t site) {
    uint32_t hash = stacks_hash(parent_hash, site);
    table_prefetch(&stacks_table, hash);
    return hash;
}

/* `parent` with `site` inside it. Its node is 0 if it is new and could not be announced. */
INLINE struct stack stacks_find(struct stack parent, uint32_t site) {
    uint32_t hash = stacks_hash(parent.hash, site);
    uint32_t node = (uint32_t)table_find(&stacks_table, stacks_key(parent.node, site), hash);
    return (struct stack){likely(node) ? node : stacks_add(parent.node, site, hash), hash};
}

/* The node for a site that says where the machine frames of `node` belong; if there is no such
 * site or node, `node` itself. */
INLINE uint32_t stacks_annotate(uint32_t node, uint32_t site) {
    uint32_t annotated = site ? stacks_find((struct stack){node, hash_word(node)}, site).node : 0;
    return annotated ? annotated : node;
}

#endif
