/* Chooses each block's chain, by a breadth-first search in stages. Each stage starts from the roots
 * of one rank. It follows a looser grip only when no firmer one leads to a new block. */
#include "base/intern.h"
#include "holders/analysis.h"

struct search {
    struct analysis *analysis;
    enum rank rank;
    uint32_t *queue; /* the blocks that have a chain, in the order in which they got it */
    uint32_t length;
    uint32_t followed[GRIP_NONE]; /* by grip: how much of the queue has had those edges followed */
};

/* ---- Links ---- */

static uint32_t add_link(struct analysis *analysis, uint32_t outer, uint32_t origin) {
    struct process_holders *result = analysis->result;
    uint32_t outer_origin = holders_link(result, outer)->origin;
    for (uint32_t at = outer; holders_link(result, at)->outer != NO_INDEX;) {
        struct link *link = holders_link(result, at);
        if (link->origin == origin &&
            (at == outer || holders_link(result, link->outer)->origin == outer_origin)) {
            link->repeats = true;
            return at;
        }
        at = link->outer;
    }
    struct link link = {outer, origin, holders_link(result, outer)->root};
    return g_array_append_val(result->links, link)->len - 1;
}

static uint32_t find_link(struct analysis *analysis, uint32_t block, bool adds) {
    uint32_t outer = analysis->held_by[block];
    uint32_t origin = analysis->cells[analysis->blocks[block].cell].origin;
    uint64_t key = (uint64_t)outer << 32 | origin;
    struct recent_step *recent =
        &analysis->recent_steps[(outer * 31 + origin) % G_N_ELEMENTS(analysis->recent_steps)];
    if (recent->key != key || !recent->link_plus_1)
        *recent = (struct recent_step){
            key, GPOINTER_TO_UINT(g_hash_table_lookup(analysis->steps, GSIZE_TO_POINTER(key)))};
    if (!recent->link_plus_1 && adds) {
        recent->link_plus_1 = add_link(analysis, outer, origin) + 1;
        g_hash_table_insert(analysis->steps, GSIZE_TO_POINTER(key),
                            GUINT_TO_POINTER(recent->link_plus_1));
    }
    return recent->link_plus_1 - 1;
}

uint32_t chains_link_of(struct analysis *analysis, uint32_t block) {
    uint32_t link = find_link(analysis, block, false);
    /* The last blocks of a list or a tree hold nothing, and still belong to its link. */
    uint32_t origin = analysis->cells[analysis->blocks[block].cell].origin;
    bool is_last = holders_link(analysis->result, analysis->held_by[block])->origin == origin;
    return link == NO_INDEX && is_last ? analysis->held_by[block] : link;
}

/* ---- The search ---- */

static void arrive(struct search *search, uint32_t block, uint32_t link, enum grip grip) {
    search->analysis->held_by[block] = link;
    search->analysis->arrivals[block] = (struct arrival){search->rank, grip};
    search->queue[search->length++] = block;
}

/* Follows the edges of one grip, from the blocks that are in the queue by now. */
static void follow(struct search *search, enum grip grip) {
    struct analysis *analysis = search->analysis;
    const struct graph *graph = analysis->graph;
    for (uint32_t end = search->length; search->followed[grip] < end;) {
        uint32_t block = search->queue[search->followed[grip]++], link = NO_INDEX;
        for (uint32_t at = graph->first_edges[block]; at < graph->first_edges[block + 1]; at++) {
            if (analysis->grips[at] != grip ||
                analysis->held_by[graph->edges[at].target] != NO_INDEX)
                continue;
            link = link == NO_INDEX ? find_link(analysis, block, true) : link;
            arrive(search, graph->edges[at].target, link, grip);
        }
    }
}

/* Follows edges, up to the loosest grip, until none leads to a new block. */
static void spread(struct search *search, enum grip loosest) {
    for (enum grip grip = GRIP_FIRM; grip <= loosest;) {
        if (search->followed[grip] == search->length) {
            grip++;
            continue;
        }
        follow(search, grip);
        grip = GRIP_FIRM;
    }
}

static void start_from_roots(struct search *search, enum grip grip) {
    struct analysis *analysis = search->analysis;
    for (guint i = 0; i < analysis->holds->len; i++) {
        struct hold hold = g_array_index(analysis->holds, struct hold, i);
        if (holders_root(analysis->result, hold.root)->rank > search->rank)
            break;
        if (hold.grip == grip && analysis->held_by[hold.block] == NO_INDEX)
            arrive(search, hold.block, hold.root, grip);
    }
    spread(search, grip);
}

/* ---- Blocks that no root leads to ---- */

static const struct {
    enum root_sort sort;
    const char *name;
    enum anchor anchor;
    bool wants_first; /* it takes only blocks that no other lost block points to */
} stand_ins[] = {
    {SORT_LOADER, "[loader]", ANCHOR_LOADER},
    {SORT_MEMORY, "[mapping]", ANCHOR_MAPPING},
    {SORT_HIDDEN, "[hidden pointer]", ANCHOR_FREED_LATER},
    {SORT_LOST, "[lost]", ANCHOR_NONE, true},
    {SORT_LOST, "[suppressed]", ANCHOR_SUPPRESSED},
    {SORT_GARBAGE, "[garbage]", ANCHOR_COLLECTED},
};

static void start_from_block(struct search *search, uint32_t root, uint32_t block) {
    arrive(search, block, root, GRIP_FIRM);
    g_array_append_vals(search->analysis->holds, &(struct hold){root, block, GRIP_FIRM}, 1);
}

static void start_from_stand_ins(struct search *search, uint32_t first_root) {
    struct analysis *analysis = search->analysis;
    const struct block_state *states = analysis->graph->states;
    uint32_t root = first_root;
    for (size_t i = 0; i < G_N_ELEMENTS(stand_ins); i++) {
        root = first_root + (uint32_t)i;
        for (uint32_t block = 0; block < analysis->count; block++)
            if (analysis->held_by[block] == NO_INDEX &&
                states[block].anchor == stand_ins[i].anchor &&
                (!stand_ins[i].wants_first || states[block].verdict == VERDICT_DEFINITELY_LOST))
                start_from_block(search, root, block);
        spread(search, GRIP_WEAK);
    }
    /* What is left has only pointers with no grip, as in a collector's lists. */
    for (uint32_t block = 0; block < analysis->count; block++)
        if (analysis->held_by[block] == NO_INDEX) {
            start_from_block(search, root, block);
            spread(search, GRIP_WEAK);
        }
}

void chains_find(struct analysis *analysis) {
    uint32_t first_stand_in = analysis->result->roots->len;
    for (size_t i = 0; i < G_N_ELEMENTS(stand_ins); i++)
        roots_add(analysis, (struct root){stand_ins[i].sort, RANK_NONE, intern(stand_ins[i].name)});
    size_t room = (size_t)analysis->count + 1;
    analysis->held_by = memset(g_new(uint32_t, room), 0xff, room * sizeof(uint32_t));
    analysis->arrivals = g_new0(struct arrival, room);
    g_autofree uint32_t *queue = g_new(uint32_t, room);
    struct search search = {analysis, .queue = queue};
    for (; search.rank < RANK_NONE; search.rank++) {
        start_from_roots(&search, GRIP_FIRM);
        start_from_roots(&search, GRIP_INTERIOR);
        if (search.rank == RANK_RUNTIME)
            start_from_roots(&search, GRIP_WEAK);
    }
    start_from_stand_ins(&search, first_stand_in);
}
