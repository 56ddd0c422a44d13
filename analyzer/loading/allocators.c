#include "loading/allocators.h"

#include "base/patterns.h"
#include "profile/gaps.h"
#include "symbols/allocators.h"

/* jemalloc and mimalloc map up to half of this when their library is loaded, even if it is never
 * used. */
enum { MOST_FOR_SETTING_UP = 16 << 20 };

/* What one allocator in one module mapped. */
struct usage {
    const char *path;
    enum allocator_kind kind;
    uint64_t bytes;
    bool is_more_than_set_up;
};

static struct node node_at(const struct catalog *catalog, uint32_t id) {
    return CATALOG_GET(catalog->nodes, struct node, id);
}

static struct site site_at(const struct catalog *catalog, uint32_t node) {
    return CATALOG_GET(catalog->sites, struct site, node_at(catalog, node).site);
}

static struct code code_at(const struct catalog *catalog, uint32_t node) {
    return CATALOG_GET(catalog->codes, struct code, site_at(catalog, node).code);
}

/* The innermost machine frame of a stack, which is the one that called mmap. */
static uint32_t caller_of(const struct catalog *catalog, uint32_t node) {
    while (node && site_at(catalog, node).kind != SITE_RETURN)
        node = node_at(catalog, node).parent;
    return node;
}

static bool is_under_loader(const struct catalog *catalog, uint32_t node) {
    while (node && !(code_at(catalog, node).flags & MODULE_LOADER))
        node = node_at(catalog, node).parent;
    return node;
}

/* Whether the module is libc, or the library that the preload's hooks pass their calls to. */
static bool is_hooked(const struct catalog *catalog, const struct code *code) {
    const char *name = strrchr(code->path, '/');
    for (guint i = 0; name && i < catalog->images->len; i++) {
        const char *allocator = g_array_index(catalog->images, struct image, i).allocator;
        if (allocator && g_str_has_suffix(allocator, name))
            return true;
    }
    return code->flags & (MODULE_LOADER | MODULE_TRACER) || patterns_match("/libc.so*", name);
}

/* Whether the preload has hooked that allocator of the module. It may still map memory outside the
 * hooked calls, as when it sets itself up. */
static bool is_traced(const struct code *code, enum allocator_kind kind) {
    static const unsigned flags[ALLOCATOR_KINDS] = {[ALLOCATOR_JEMALLOC] = MODULE_JEMALLOC,
                                                    [ALLOCATOR_MIMALLOC] = MODULE_MIMALLOC,
                                                    [ALLOCATOR_TCMALLOC] = MODULE_TCMALLOC,
                                                    [ALLOCATOR_MALLOC] = MODULE_MALLOC};
    return code->flags & flags[kind];
}

/* Whether the stack passes through the slow path of jemalloc's malloc. A mapping that is made
 * inside a hooked call is not recorded, so the fast path was inlined into a caller, where no hook
 * sees it. */
static bool passes_hooks_by(struct symbolizer *symbolizer, const struct catalog *catalog,
                            uint32_t caller) {
    uint32_t module = site_at(catalog, caller).code;
    for (uint32_t node = caller; node && site_at(catalog, node).code == module;
         node = node_at(catalog, node).parent) {
        const char *symbol =
            symbolizer_frames(symbolizer, catalog, node_at(catalog, node).site)->at[0].symbol;
        if (patterns_match("*je_malloc_default", symbol))
            return true;
    }
    return false;
}

/* Returns which of the module's allocators made the call at `caller`, or ALLOCATOR_KINDS if the
 * module mapped the memory for another purpose. Code with no name is taken for the allocator's. */
static enum allocator_kind kind_at(struct symbolizer *symbolizer, const struct catalog *catalog,
                                   uint32_t caller, unsigned kinds) {
    enum { TELLING_FRAMES = 8 };
    uint32_t module = site_at(catalog, caller).code;
    bool is_named = false;
    for (uint32_t node = caller, depth = 0;
         depth < TELLING_FRAMES && site_at(catalog, node).code == module;
         node = node_at(catalog, node).parent, depth++) {
        const char *symbol =
            symbolizer_frames(symbolizer, catalog, node_at(catalog, node).site)->at[0].symbol;
        is_named |= node == caller && symbol;
        for (enum allocator_kind kind = 0; kind < ALLOCATOR_KINDS; kind++)
            if (kinds & 1U << kind && patterns_match(private_allocators[kind].functions, symbol))
                return kind;
    }
    kinds &= ~(1U << ALLOCATOR_CPYTHON);
    return is_named || !kinds ? ALLOCATOR_KINDS : (enum allocator_kind)__builtin_ctz(kinds);
}

static struct usage *usage_for(GArray *usages, const char *path, enum allocator_kind kind) {
    for (guint i = 0; i < usages->len; i++) {
        struct usage *usage = &g_array_index(usages, struct usage, i);
        if (usage->path == path && usage->kind == kind)
            return usage;
    }
    g_array_append_vals(usages, &(struct usage){path, kind}, 1);
    return &g_array_index(usages, struct usage, usages->len - 1);
}

static void add_mappings(GArray *usages, struct symbolizer *symbolizer,
                         const struct catalog *catalog, const struct mmap_usage *mappings) {
    uint32_t caller = caller_of(catalog, mappings->node);
    struct code code = code_at(catalog, caller);
    if (code.kind != CODE_MODULE || is_hooked(catalog, &code))
        return;
    unsigned kinds = symbolizer_allocators(symbolizer, &code);
    /* The preload itself reports a program that defines malloc. */
    if (code.flags & MODULE_PROGRAM)
        kinds &= ~(1U << ALLOCATOR_MALLOC);
    enum allocator_kind kind =
        kinds ? kind_at(symbolizer, catalog, caller, kinds) : ALLOCATOR_KINDS;
    if (kind == ALLOCATOR_KINDS ||
        (is_traced(&code, kind) && !passes_hooks_by(symbolizer, catalog, caller)))
        return;
    /* A preload that follows a free-threaded Python's frames hooks its allocator too, or else
     * reports that gap itself. */
    if (kind == ALLOCATOR_FREE_THREADED && code.flags & MODULE_INTERPRETER)
        return;
    struct usage *usage = usage_for(usages, code.path, kind);
    usage->bytes += mappings->most;
    usage->is_more_than_set_up |= code.flags & MODULE_PROGRAM ||
                                  usage->bytes > MOST_FOR_SETTING_UP ||
                                  !is_under_loader(catalog, caller);
}

static int compare_usages(gconstpointer left, gconstpointer right) {
    const struct usage *a = left, *b = right;
    return a->path != b->path ? strcmp(a->path, b->path) : (int)a->kind - (int)b->kind;
}

static const char *remedy_for(struct usage usage) {
    return patterns_match("*/libarrow.so*", usage.path) ? "Set ARROW_DEFAULT_MEMORY_POOL=system."
                                                        : private_allocators[usage.kind].remedy;
}

void allocators_add_gaps(struct profile *profile, const struct process *process,
                         const struct query *query, const struct catalog *catalog,
                         const struct replay_result *result) {
    g_autoptr(GArray) usages = g_array_new(false, false, sizeof(struct usage));
    GHashTableIter each;
    g_hash_table_iter_init(&each, result->mappings);
    for (gpointer mappings; g_hash_table_iter_next(&each, NULL, &mappings);)
        add_mappings(usages, profile->symbolizer, catalog, mappings);
    g_array_sort(usages, compare_usages);
    for (guint i = 0; i < usages->len; i++) {
        struct usage usage = g_array_index(usages, struct usage, i);
        if (!usage.is_more_than_set_up)
            continue;
        struct gap *gap =
            profile_gap(profile, process, GAP_ALLOCATOR,
                        "%s uses an allocator of its own (%s), whose blocks are not traced. %s",
                        usage.path, private_allocators[usage.kind].name, remedy_for(usage));
        /* The replay of one entry of a region skips what was mapped before it. */
        if (!query->filter.region_entry)
            gap->most[METRIC_PEAK] = gap->most[METRIC_LEAKED] = usage.bytes;
    }
}
