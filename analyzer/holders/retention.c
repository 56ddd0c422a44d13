/* Finds which blocks have a second root, and what each root and link retains: the blocks that
 * nothing else holds.
 *
 * Only the pointers that matter to a user count for that. A variable still retains its blocks if a
 * stale word on a stack, or a runtime's table, points to them too. */
#include "base/containers.h"
#include "graph/dominators.h"
#include "holders/analysis.h"

/* Ranks in one tier share what they both hold. */
static int tier_of(enum rank rank) {
    static const int tiers[] = {
        [RANK_OWN_VARIABLE] = 0, [RANK_LIBRARY_VARIABLE] = 0, [RANK_OWN_FRAME] = 1,
        [RANK_THREAD] = 2,       [RANK_RUNTIME] = 3,          [RANK_NONE] = 4};
    return tiers[rank];
}

/* A pointer counts unless it is of a worse tier, or a looser grip, than its target's chain. */
static bool counts(const struct analysis *analysis, enum rank rank, enum grip grip,
                   uint32_t target) {
    struct arrival arrival = analysis->arrivals[target];
    return grip <= arrival.grip && tier_of(rank) <= tier_of(arrival.rank);
}

static bool hold_counts(const struct analysis *analysis, struct hold hold) {
    return counts(analysis, holders_root(analysis->result, hold.root)->rank, hold.grip, hold.block);
}

/* The nodes are the blocks, then the roots, and last a start that leads to all roots. */
static struct adjacency list_edges(const struct analysis *analysis) {
    const struct graph *graph = analysis->graph;
    const struct hold *holds = (const void *)analysis->holds->data;
    uint32_t blocks = analysis->count, roots = analysis->result->roots->len, used = 0;
    struct adjacency edges = {
        blocks + roots + 1, g_new0(uint32_t, (size_t)blocks + roots + 2),
        g_new(uint32_t, (size_t)graph->first_edges[blocks] + analysis->holds->len + roots)};
    for (uint32_t block = 0; block < blocks; block++) {
        edges.first[block] = used;
        for (uint32_t at = graph->first_edges[block]; at < graph->first_edges[block + 1]; at++)
            if (counts(analysis, analysis->arrivals[block].rank, analysis->grips[at],
                       graph->edges[at].target))
                edges.targets[used++] = graph->edges[at].target;
    }
    uint32_t *first = edges.first + blocks;
    for (guint i = 0; i < analysis->holds->len; i++)
        first[holds[i].root] += hold_counts(analysis, holds[i]);
    for (uint32_t root = 0; root <= roots; root++)
        used = first[root] += used;
    for (guint i = 0; i < analysis->holds->len; i++)
        if (hold_counts(analysis, holds[i]))
            edges.targets[--first[holds[i].root]] = holds[i].block;
    for (uint32_t root = 0; root < roots; root++)
        edges.targets[used++] = blocks + root;
    first[roots + 1] = used;
    return edges;
}

/* ---- Second roots ---- */

struct sharing {
    const struct analysis *analysis;
    struct adjacency edges;
    uint32_t *others; /* by block */
    uint32_t *queue, length;
};

static uint32_t root_of(const struct analysis *analysis, uint32_t node) {
    return node < analysis->count ? holders_link(analysis->result, analysis->held_by[node])->root
                                  : node - analysis->count;
}

/* Tells the node's targets that the root holds them. */
static void pass_on(struct sharing *sharing, uint32_t node, uint32_t root) {
    for (uint32_t at = sharing->edges.first[node]; at < sharing->edges.first[node + 1]; at++) {
        uint32_t target = sharing->edges.targets[at];
        if (sharing->others[target] == NO_INDEX && root_of(sharing->analysis, target) != root) {
            sharing->others[target] = root;
            sharing->queue[sharing->length++] = target;
        }
    }
}

/* Returns, for each block, a root that holds it beside that of its chain; or NO_INDEX. */
static uint32_t *find_other_roots(const struct analysis *analysis, struct adjacency edges) {
    size_t room = (size_t)analysis->count + 1;
    g_autofree uint32_t *queue = g_new(uint32_t, room);
    struct sharing sharing = {analysis, edges,
                              memset(g_new(uint32_t, room), 0xff, room * sizeof(uint32_t)), queue};
    for (uint32_t node = edges.count - 1; node-- > 0;)
        pass_on(&sharing, node, root_of(analysis, node));
    for (uint32_t i = 0; i < sharing.length; i++)
        pass_on(&sharing, queue[i], sharing.others[queue[i]]);
    return sharing.others;
}

/* ---- Holdings ---- */

struct holding_key {
    uint32_t cell, link, other_root, doubts;
};

DEFINE_KEY_FUNCTIONS(holding_key)

static uint32_t doubts_of(const struct analysis *analysis, uint32_t block) {
    enum rank rank = holders_root(analysis->result, root_of(analysis, block))->rank;
    return (grips_is_doubtful(analysis, block) ? DOUBT_INTERIOR : 0) |
           (analysis->arrivals[block].rank > rank ? DOUBT_WEAK : 0) |
           (grips_may_be_garbage(analysis, block) ? DOUBT_GARBAGE : 0);
}

static void sum_holdings(const struct analysis *analysis, const uint32_t *others) {
    enum { RECENT = 256 };
    GArray *holdings = analysis->result->holdings;
    g_autoptr(GHashTable) numbers =
        g_hash_table_new_full(hash_holding_key, equal_holding_key, g_free, NULL);
    struct {
        struct holding_key key;
        guint number;
    } recent[RECENT] = {0};
    for (uint32_t block = 0; block < analysis->count; block++) {
        struct holding_key key = {analysis->blocks[block].cell, analysis->held_by[block],
                                  others[block], doubts_of(analysis, block)};
        size_t slot = (key.cell * 31 + key.link) % RECENT;
        guint number = equal_holding_key(&recent[slot].key, &key) ? recent[slot].number : 0;
        number = number ? number : GPOINTER_TO_UINT(g_hash_table_lookup(numbers, &key));
        if (!number) {
            struct holding holding = {key.cell, key.link, key.other_root, key.doubts};
            number = g_array_append_val(holdings, holding)->len;
            g_hash_table_insert(numbers, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(number));
        }
        recent[slot].key = key;
        recent[slot].number = number;
        struct holding *holding = &g_array_index(holdings, struct holding, number - 1);
        holding->bytes += analysis->blocks[block].size;
        holding->blocks++;
    }
    for (guint i = 0; i < holdings->len; i++) {
        const struct holding *holding = &g_array_index(holdings, struct holding, i);
        holders_root(analysis->result, holders_link(analysis->result, holding->link)->root)
            ->held_bytes += holding->doubts & DOUBT_WEAK ? 0 : holding->bytes;
    }
}

/* ---- Retained bytes ---- */

/* Takes the tree's arrays over. */
static void sum_retained(struct analysis *analysis, struct dominators tree) {
    struct process_holders *result = analysis->result;
    uint64_t *before = g_new0(uint64_t, (size_t)tree.count + 1);
    for (uint32_t i = 0; i < tree.count; i++)
        before[i + 1] =
            before[i] +
            (tree.nodes[i] < analysis->count ? analysis->blocks[tree.nodes[i]].size : 0);
    /* By link: the position up to which blocks have been counted for it. */
    g_autofree uint32_t *counted = g_new0(uint32_t, result->links->len);
    tree.nodes[0] = NO_INDEX;
    for (uint32_t i = 1; i < tree.count; i++) {
        uint32_t node = tree.nodes[i];
        uint64_t bytes = before[tree.ends[i]] - before[i];
        bool has_row = node < analysis->count && !grips_may_be_garbage(analysis, node);
        tree.nodes[i] = has_row ? analysis->blocks[node].cell : NO_INDEX;
        if (node >= analysis->count) {
            holders_root(result, node - analysis->count)->retained_bytes = bytes;
            continue;
        }
        uint32_t index = chains_link_of(analysis, node);
        if (index == NO_INDEX)
            continue;
        struct link *link = holders_link(result, index);
        link->blocks++;
        link->repeats |= index == analysis->held_by[node];
        link->is_interior |= grips_is_doubtful(analysis, node);
        if (i >= counted[index]) {
            link->retained_bytes += bytes;
            counted[index] = tree.ends[i];
        }
    }
    result->count = tree.count;
    result->cells = tree.nodes;
    result->ends = tree.ends;
    result->bytes_before = before;
}

void retention_find(struct analysis *analysis) {
    struct adjacency edges = list_edges(analysis);
    g_clear_pointer(&analysis->grips, g_free);
    uint32_t *others = find_other_roots(analysis, edges);
    sum_holdings(analysis, others);
    g_free(others);
    sum_retained(analysis, dominators_find(edges, edges.count - 1));
}
