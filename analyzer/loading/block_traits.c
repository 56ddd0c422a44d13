#include "loading/block_traits.h"

#include "graph/places.h"
#include "loading/suppressions.h"

/* Where pointers go that stand for a whole block, as bits of struct block_traits' `starts`. */
enum {
    /* Past the count of an array from new[], or past a length, as in SQLite. */
    PAST_LENGTH = 1 << 1,
    /* Past the links of Python's collector, or past those and a managed dictionary. */
    PAST_PYTHON_HEADER = 1 << 2 | 1 << 4,
    /* To the characters of a std::string of libstdc++'s old ABI. */
    PAST_STRING_HEADER = 1 << 3,
};

static unsigned flags_of(const struct catalog *catalog, struct site site) {
    return CATALOG_GET(catalog->codes, struct code, site.code).flags;
}

/* The site that called the allocator, or 0. */
static uint32_t caller_of(const struct catalog *catalog, uint32_t id) {
    for (struct node node; id; id = node.parent) {
        node = CATALOG_GET(catalog->nodes, struct node, id);
        struct site site = CATALOG_GET(catalog->sites, struct site, node.site);
        if (site.kind == SITE_RETURN && !(flags_of(catalog, site) & MODULE_TRACER))
            return node.site;
    }
    return 0;
}

static bool makes_old_string(const struct inspection *inspection, uint32_t site) {
    const struct frames *frames =
        symbolizer_frames(inspection->profile->symbolizer, inspection->catalog, site);
    for (size_t i = 0; i < frames->count; i++)
        if (frames->at[i].function && strstr(frames->at[i].function, "_Rep::_S_create"))
            return true;
    return false;
}

static enum slack slack_of(uint32_t id, struct heap heap, bool is_glibc) {
    static const char *const rounding[] = {"jemalloc", "mimalloc", "tcmalloc", NULL};
    if (id == HEAP_MALLOC)
        return is_glibc ? SLACK_GLIBC : SLACK_SIZE_CLASS;
    if (g_strcmp0(heap.name, "nrt") == 0)
        return SLACK_NUMBA;
    return heap.name && g_strv_contains(rounding, heap.name) ? SLACK_SIZE_CLASS : SLACK_NONE;
}

static bool has_python(const struct catalog *catalog) {
    for (guint i = 0; i < catalog->codes->len; i++)
        if (g_array_index(catalog->codes, struct code, i).flags & MODULE_INTERPRETER)
            return true;
    return false;
}

static enum anchor anchor_of(const struct inspection *inspection, const struct cell_key *key,
                             uint32_t caller, GHashTable *answers) {
    const struct catalog *catalog = inspection->catalog;
    const GPtrArray *patterns = inspection->query->filter.suppressions;
    if (key->heap == HEAP_MMAP)
        return ANCHOR_MAPPING;
    if (CATALOG_GET(catalog->heaps, struct heap, key->heap).flags & HEAP_COLLECTED)
        return ANCHOR_COLLECTED;
    if (flags_of(catalog, CATALOG_GET(catalog->sites, struct site, caller)) & MODULE_LOADER)
        return ANCHOR_LOADER;
    if (patterns &&
        suppressions_match(inspection->profile->paths,
                           path_builder_stack(inspection->builder, key->node, false).path, patterns,
                           answers) == EXCUSES_ALL)
        return ANCHOR_SUPPRESSED;
    return ANCHOR_NONE;
}

struct block_traits *block_traits_list(const struct inspection *inspection) {
    const struct catalog *catalog = inspection->catalog;
    const GArray *cells = inspection->result->cells;
    struct block_traits *all = g_new0(struct block_traits, cells->len + 1);
    g_autoptr(GHashTable) answers = g_hash_table_new(NULL, NULL);
    uint32_t starts = PAST_LENGTH | (has_python(catalog) ? PAST_PYTHON_HEADER : 0);
    bool is_glibc = places_malloc_is_glibc(catalog, inspection->snapshot->stamp);
    /* Most cells have no live block, and their frames need not be looked at. */
    for (uint32_t i = 0; i < inspection->census->count; i++) {
        uint32_t cell = inspection->census->blocks[i].cell;
        if (all[cell].starts)
            continue;
        const struct cell_key *key = &g_array_index(cells, struct cell, cell).key;
        uint32_t caller = caller_of(catalog, key->node);
        bool is_string = key->heap == HEAP_MALLOC && makes_old_string(inspection, caller);
        all[cell] = (struct block_traits){
            .starts = starts | (is_string ? PAST_STRING_HEADER : 0),
            .prefix = CATALOG_GET(catalog->types, struct type, key->type).prefix,
            .anchor = anchor_of(inspection, key, caller, answers),
            .slack =
                slack_of(key->heap, CATALOG_GET(catalog->heaps, struct heap, key->heap), is_glibc)};
    }
    return all;
}
