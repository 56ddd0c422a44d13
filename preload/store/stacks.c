#include "store/stacks.h"

#include <errno.h>

#include "store/catalog.h"
#include "store/file.h"
#include "store/tracer.h"

static uint32_t hash_of(const struct table_entry *entry) { return (uint32_t)(entry->value >> 32); }

struct table stacks_table = {.hash_of = hash_of};

static struct table sites = {.hash_of = table_hash_of_key};
static struct stack cuts[CUT_REASONS];

uint32_t stacks_new_site(enum site_kind kind, uint32_t code, uint64_t offset) {
    uint32_t site = file_next_id(ID_SITE);
    CATALOG_WRITE(RECORD_SITE, NUMBER(site), NUMBER(kind), NUMBER(code), NUMBER(offset));
    return site;
}

uint32_t stacks_site(enum site_kind kind, uint32_t code, uint32_t offset) {
    uint64_t key = (uint64_t)kind << 60 | (uint64_t)code << 32 | offset;
    uint32_t site = (uint32_t)table_get(&sites, key);
    if (likely(site) || !catalog_lock_briefly())
        return site;
    site = (uint32_t)table_get(&sites, key);
    if (!site) {
        site = stacks_new_site(kind, code, offset);
        table_put(&sites, key, site);
    }
    catalog_unlock();
    return site;
}

static uint32_t new_node(uint64_t key, uint32_t parent, uint32_t site, uint32_t hash) {
    /* The table is cleared to bound its memory. A stack that comes again then gets new nodes, which
     * the analyzer merges with its old ones. */
    enum { MOST_NODES = (2 << 20) - 1 };
    if (stacks_table.count >= MOST_NODES && !LOAD(file_header->stacks_verified))
        table_clear(&stacks_table);
    uint32_t node = file_next_id(ID_NODE);
    if (node >= TRACE_MAX_ID)
        tracer_stop(EOVERFLOW);
    CATALOG_WRITE(RECORD_NODE, NUMBER(node), NUMBER(node - parent), NUMBER(site));
    if (!table_put(&stacks_table, key, (uint64_t)hash << 32 | node))
        tracer_stop(ENOMEM);
    return node;
}

bool stacks_reset(void) {
    if (!table_reset(&stacks_table) || !table_reset(&sites))
        return false;
    /* The roots of cut stacks are announced now, since CUT_BUSY is needed just when the catalog
     * cannot be written. */
    for (int reason = 0; reason < CUT_REASONS; reason++) {
        uint32_t site = stacks_new_site(SITE_CUT, 0, (uint64_t)reason), hash = stacks_hash(0, site);
        cuts[reason] = (struct stack){new_node(stacks_key(0, site), 0, site, hash), hash};
    }
    return true;
}

struct stack stacks_cut(enum cut_reason reason) {
    return cuts[reason];
}

static uint32_t add(uint64_t key, uint32_t parent, uint32_t site, uint32_t hash) {
    if (!site || !catalog_lock_briefly())
        return 0;
    uint32_t node = (uint32_t)table_find(&stacks_table, key, hash);
    if (!node)
        node = new_node(key, parent, site, hash);
    catalog_unlock();
    return node;
}

__attribute__((noinline)) uint32_t stacks_add(uint32_t parent, uint32_t site, uint32_t hash) {
    return add(stacks_key(parent, site), parent, site, hash);
}

uint32_t stacks_add_joined(uint32_t node, uint32_t scripts, uint32_t hash) {
    uint32_t site = stacks_site(SITE_SCRIPTS, 0, scripts);
    uint32_t joined = add(stacks_joined_key(node, scripts), node, site, hash);
    return joined ? joined : node;
}
