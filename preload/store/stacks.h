/* Gives each distinct stack an id. All threads share one tree of stacks. A site is a place in the
 * code, and a node is a site together with the node of its caller, so a node's id stands for a
 * whole stack. */
#ifndef PRELOAD_STACKS_H
#define PRELOAD_STACKS_H

#include <alloctrace/format.h>

#include "base/table.h"

/* A node, with a hash of all its sites down to the root. The hash only says where in the table to
 * look: the key is the node's parent and site. All zeros is the empty stack. */
struct stack {
    uint32_t node, hash;
};

HOT_EXTERN struct table stacks_table;

bool stacks_reset(void);

/* Announces a new site and returns its id. Call it under the catalog's lock. */
uint32_t stacks_new_site(enum site_kind kind, uint32_t code, uint64_t offset);

/* Returns the site with that kind, code id and offset, and announces it if it is new; 0 on
 * failure. */
uint32_t stacks_site(enum site_kind kind, uint32_t code, uint32_t offset);

/* The root for a stack whose outer frames are missing for that reason. */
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

/* The stack that is `parent` with `site` as a new innermost frame. Its node is 0 if it is new and
 * could not be announced. */
INLINE struct stack stacks_find(struct stack parent, uint32_t site) {
    uint32_t hash = stacks_hash(parent.hash, site);
    uint32_t node = (uint32_t)table_find(&stacks_table, stacks_key(parent.node, site), hash);
    return (struct stack){likely(node) ? node : stacks_add(parent.node, site, hash), hash};
}

/* Returns the child of `node` for `site`, which is not a machine frame but says where those frames
 * belong, such as a line of a script. Returns `node` itself if `site` is 0 or the child cannot be
 * announced. */
INLINE uint32_t stacks_annotate(uint32_t node, uint32_t site) {
    uint32_t annotated = site ? stacks_find((struct stack){node, hash_word(node)}, site).node : 0;
    return annotated ? annotated : node;
}

/* No site's id is as large as TRACE_MAX_ID, so this is no other node's key. */
INLINE uint64_t stacks_joined_key(uint32_t node, uint32_t scripts) {
    return stacks_key(node, 1U << 31 | scripts);
}

uint32_t stacks_add_joined(uint32_t node, uint32_t scripts, uint32_t hash);

/* Like stacks_annotate with the SITE_SCRIPTS of an interpreter's stack. The table holds such a node
 * by that stack and not by its site, which saves looking the site up. */
INLINE uint32_t stacks_join(uint32_t node, struct stack scripts) {
    if (!scripts.node)
        return node;
    uint32_t hash = stacks_hash(scripts.hash, hash_word(node));
    uint64_t joined = table_find(&stacks_table, stacks_joined_key(node, scripts.node), hash);
    return likely(joined) ? (uint32_t)joined : stacks_add_joined(node, scripts.node, hash);
}

#endif
