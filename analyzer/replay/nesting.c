#include "replay/nesting.h"

#include "base/containers.h"
#include "replay/collected.h"
#include "replay/ranges.h"

/* Smaller blocks are not looked at as hosts, which keeps most blocks out of the trees. */
enum { SMALLEST_HOST = 256 };

/* It is reference-counted, since guests may outlive it. */
struct host {
    struct block block;
    uint64_t lent, most_lent; /* the bytes of its guests: now, and at their highest */
    bool is_freed;
};

struct guest {
    struct host *host;
    uint64_t bytes;
};

struct nested_heap {
    GTree *hosts;       /* by address; NULL if no other heap's blocks can lie in this one's */
    GHashTable *guests; /* by address; NULL if this heap's blocks lie in no other's */
};

struct nesting {
    uint32_t count;
    struct nested_heap heaps[];
};

static void host_drop(gpointer host) {
    ((struct host *)host)->is_freed = true;
    g_rc_box_release(host);
}

static void guest_free(gpointer guest) {
    g_rc_box_release(((struct guest *)guest)->host);
    g_free(guest);
}

/* A sample by bytes lacks most hosts, and its sizes are estimates. */
static bool takes_part(const struct heap_state *heap) {
    return heap->wanted && heap->flags & HEAP_FREES_KNOWN && !heap->sample_bytes;
}

static bool is_carved(const struct heap_state *heap) {
    return takes_part(heap) && heap->flags & HEAP_CARVED;
}

static struct host *add_host(GTree *hosts, struct block block) {
    struct host *host = g_rc_box_dup(sizeof *host, &(struct host){block});
    g_tree_insert(hosts, GSIZE_TO_POINTER(block.address), host);
    return host;
}

static GTree *hosts_among(const struct blocks *blocks) {
    GTree *hosts = g_tree_new_full(compare_numbers, NULL, NULL, host_drop);
    struct block each;
    for (uint64_t place = 0; blocks_next(blocks, &place, &each);)
        if (each.size >= SMALLEST_HOST)
            add_host(hosts, each);
    return hosts;
}

void nesting_grow(struct replayer *replayer) {
    uint32_t count = replayer->heap_count, carved = 0, all = 0;
    for (uint32_t i = 0; i < count; i++) {
        carved += is_carved(&replayer->heaps[i]);
        all += takes_part(&replayer->heaps[i]);
    }
    if (!carved || all < 2)
        return;
    g_autofree struct nesting *old = replayer->nesting;
    struct nesting *nesting = g_malloc0(sizeof *nesting + count * sizeof *nesting->heaps);
    nesting->count = count;
    for (uint32_t i = 0; i < count; i++) {
        const struct heap_state *heap = &replayer->heaps[i];
        struct nested_heap *nested = &nesting->heaps[i];
        if (old && i < old->count)
            *nested = old->heaps[i];
        if (!nested->hosts && takes_part(heap) && carved > is_carved(heap)) {
            nested->hosts = hosts_among(&heap->blocks);
            for (size_t n = 0; heap->collected && n < heap->collected->count; n++)
                if (heap->collected->nursery[n].size >= SMALLEST_HOST)
                    add_host(nested->hosts, heap->collected->nursery[n]);
        }
        if (!nested->guests && is_carved(heap))
            nested->guests = g_hash_table_new_full(hash_number, NULL, NULL, guest_free);
    }
    replayer->nesting = nesting;
}

void nesting_free(struct nesting *nesting) {
    for (uint32_t i = 0; nesting && i < nesting->count; i++) {
        g_clear_pointer(&nesting->heaps[i].hosts, g_tree_unref);
        g_clear_pointer(&nesting->heaps[i].guests, g_hash_table_unref);
    }
    g_free(nesting);
}

static bool contains(const struct block *outer, const struct block *inner) {
    return inner->size <= outer->size &&
           inner->address - outer->address <= outer->size - inner->size;
}

/* A range becomes a host only when it gets a guest, since its edges are often unmapped first. */
static struct host *host_in(GTree *hosts, GTree *ranges, const struct block *block) {
    GTreeNode *after = g_tree_upper_bound(hosts, GSIZE_TO_POINTER(block->address));
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(hosts);
    struct host *host = node ? g_tree_node_value(node) : NULL;
    if (host && contains(&host->block, block))
        return host;
    const struct block *range = ranges ? ranges_find(ranges, block->address) : NULL;
    return range && contains(range, block) ? add_host(hosts, *range) : NULL;
}

/* The smallest block around this one, of any other heap, that still has the bytes to lend. */
static struct host *host_of(const struct replayer *replayer, uint32_t heap,
                            const struct block *block) {
    struct host *best = NULL;
    for (uint32_t i = 0; i < replayer->nesting->count; i++) {
        GTree *hosts = i == heap ? NULL : replayer->nesting->heaps[i].hosts;
        struct host *host = hosts ? host_in(hosts, replayer->heaps[i].ranges, block) : NULL;
        if (host && block->size <= host->block.size - host->lent &&
            (!best || host->block.size < best->block.size))
            best = host;
    }
    return best;
}

/* Takes live bytes from the host's cell, or gives them back. */
static void move_bytes(struct replayer *replayer, struct host *host, uint64_t bytes, bool is_lent) {
    uint64_t change = is_lent ? -bytes : bytes;
    struct cell *cell = cell_at(replayer, host->block.cell);
    settle_peak(replayer, cell);
    host->lent -= change;
    cell->tally.live_bytes += change;
    if (cell->key.excluded != BEFORE_WINDOW)
        replayer->wanted.live += change;
    if (replayer->watcher && bytes)
        play_show(replayer,
                  (struct occurrence){.bytes = bytes, .is_free = is_lent, .is_dropped = true},
                  host->block.cell);
}

/* Bytes that a host has ever lent are its guests' in the total of allocated bytes too. */
static void lend(struct replayer *replayer, struct host *host, uint64_t bytes) {
    bool is_at_peak = replayer->wanted.live == replayer->wanted.peak;
    move_bytes(replayer, host, bytes, true);
    if (host->lent <= host->most_lent)
        return;
    uint64_t *allocated = &cell_at(replayer, host->block.cell)->tally.bytes;
    *allocated -= MIN(host->lent - host->most_lent, *allocated);
    host->most_lent = host->lent;
    /* The peak was reached when the host was still empty. Lowering it makes the guest reach it
     * again, so that the guests get their share of it. */
    if (is_at_peak)
        replayer->wanted.peak = replayer->wanted.live;
}

static void add_guest(struct replayer *replayer, uint32_t heap, struct block block) {
    const struct nested_heap *own = &replayer->nesting->heaps[heap];
    struct host *host = own->guests && block.size ? host_of(replayer, heap, &block) : NULL;
    if (host) {
        struct guest guest = {g_rc_box_acquire(host), block.size};
        g_hash_table_insert(own->guests, GSIZE_TO_POINTER(block.address),
                            g_memdup2(&guest, sizeof guest));
        lend(replayer, host, block.size);
    }
}

void nesting_add(struct replayer *replayer, uint32_t heap, struct block block) {
    if (heap >= replayer->nesting->count)
        return;
    const struct nested_heap *own = &replayer->nesting->heaps[heap];
    add_guest(replayer, heap, block);
    if (own->hosts && block.size >= SMALLEST_HOST && !replayer->heaps[heap].ranges)
        add_host(own->hosts, block);
}

void nesting_remove(struct replayer *replayer, uint32_t heap, uint64_t address) {
    if (heap >= replayer->nesting->count)
        return;
    const struct nested_heap *own = &replayer->nesting->heaps[heap];
    gpointer key = GSIZE_TO_POINTER(address);
    struct host *host = own->hosts ? g_tree_lookup(own->hosts, key) : NULL;
    if (host) {
        move_bytes(replayer, host, host->lent, false);
        g_tree_remove(own->hosts, key);
    }
    const struct guest *guest = own->guests ? g_hash_table_lookup(own->guests, key) : NULL;
    if (!guest)
        return;
    if (!guest->host->is_freed)
        move_bytes(replayer, guest->host, guest->bytes, false);
    g_hash_table_remove(own->guests, key);
}

static void list_guests(GArray *loans, const struct nesting *nesting, uint32_t heap) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, nesting->heaps[heap].guests);
    for (gpointer address, value; g_hash_table_iter_next(&each, &address, &value);) {
        const struct guest *guest = value;
        gpointer key = GSIZE_TO_POINTER(guest->host->block.address);
        for (uint32_t i = 0; i < nesting->count; i++) {
            if (!nesting->heaps[i].hosts ||
                g_tree_lookup(nesting->heaps[i].hosts, key) != guest->host)
                continue;
            struct loan loan = {i,           heap, guest->host->block, 0, GPOINTER_TO_SIZE(address),
                                guest->bytes};
            g_array_append_val(loans, loan);
        }
    }
}

GArray *nesting_list(const struct replayer *replayer) {
    const struct nesting *nesting = replayer->nesting;
    GArray *loans = g_array_new(false, false, sizeof(struct loan));
    for (uint32_t i = 0; nesting && i < nesting->count; i++) {
        GTree *hosts = nesting->heaps[i].hosts;
        for (GTreeNode *at = hosts ? g_tree_node_first(hosts) : NULL; at;
             at = g_tree_node_next(at)) {
            const struct host *host = g_tree_node_value(at);
            if (host->most_lent)
                g_array_append_vals(loans, &(struct loan){i, 0, host->block, host->most_lent}, 1);
        }
    }
    for (uint32_t i = 0; nesting && i < nesting->count; i++)
        if (nesting->heaps[i].guests)
            list_guests(loans, nesting, i);
    return loans;
}

bool nesting_restore(struct replayer *replayer, const struct loan *loan) {
    const struct nesting *nesting = replayer->nesting;
    if (!nesting || MAX(loan->host_heap, loan->guest_heap) >= nesting->count)
        return false;
    GTree *hosts = nesting->heaps[loan->host_heap].hosts;
    GHashTable *guests = nesting->heaps[loan->guest_heap].guests;
    if (hosts && !loan->guest_address) {
        add_host(hosts, loan->host)->most_lent = loan->most_lent;
        return true;
    }
    struct host *host = hosts ? g_tree_lookup(hosts, GSIZE_TO_POINTER(loan->host.address)) : NULL;
    if (!host || !guests || loan->guest_bytes > host->block.size - host->lent)
        return false;
    struct guest guest = {g_rc_box_acquire(host), loan->guest_bytes};
    g_hash_table_insert(guests, GSIZE_TO_POINTER(loan->guest_address),
                        g_memdup2(&guest, sizeof guest));
    host->lent += guest.bytes;
    return true;
}

void nesting_add_guests(struct replayer *replayer) {
    const struct watcher *watcher = g_steal_pointer(&replayer->watcher);
    for (uint32_t heap = 0; heap < replayer->nesting->count; heap++) {
        const struct blocks *blocks = &replayer->heaps[heap].blocks;
        struct block each;
        for (uint64_t place = 0;
             is_carved(&replayer->heaps[heap]) && blocks_next(blocks, &place, &each);)
            add_guest(replayer, heap, each);
    }
    replayer->watcher = watcher;
}
