#include "graph/places.h"

struct area {
    uint64_t start, end;
    uint32_t owner;
};

/* The owner of a module's area, or of a stray one. */
enum { OWNER_ANY, OWNER_LIBC, OWNER_BSS, OWNER_BREAK };

static void add_area(struct areas *areas, uint64_t start, uint64_t end, uint32_t owner) {
    struct area area = {start, end, owner};
    if (start < end)
        g_array_append_val(areas->all, area);
}

static int compare_starts(gconstpointer left, gconstpointer right) {
    const struct area *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static inline const struct area *area_at(struct areas *areas, uint64_t place) {
    const struct area *all = (const void *)areas->all->data;
    while (areas->next < areas->all->len && all[areas->next].end <= place)
        areas->next++;
    return areas->next < areas->all->len && all[areas->next].start <= place ? &all[areas->next]
                                                                            : NULL;
}

static bool is_libc(const char *path) {
    const char *name = path && strrchr(path, '/') ? strrchr(path, '/') + 1 : "";
    return g_str_has_prefix(name, "libc.so") || g_str_has_prefix(name, "libc-2.");
}

/* The catalog also has the modules that were unloaded, and those of programs before an exec. */
static void add_modules(struct places_reader *places, const struct catalog *catalog) {
    for (guint i = 0; i < catalog->codes->len; i++) {
        const struct code *code = &g_array_index(catalog->codes, struct code, i);
        const struct snapshot_mapping *first =
            code->kind == CODE_MODULE ? snapshot_mapping_at(places->snapshot, code->start) : NULL;
        if (first && first->kind == MAPPING_FILE && !first->file_offset)
            add_area(&places->modules, code->start, code->start + code->size,
                     is_libc(code->path) ? OWNER_LIBC : OWNER_ANY);
    }
}

bool places_malloc_is_glibc(const struct catalog *catalog, uint64_t stamp) {
    for (guint i = 0; i < catalog->codes->len; i++)
        if (g_array_index(catalog->codes, struct code, i).flags & MODULE_MALLOC)
            return false;
    return is_libc(catalog_image_at(catalog, stamp).allocator);
}

/* True if glibc's is the only allocator in the process. Only its memory can be told from the
 * program's by its layout. */
static bool has_only_glibc(const struct catalog *catalog, uint64_t stamp) {
    for (guint i = 0; i < catalog->codes->len; i++)
        if (g_array_index(catalog->codes, struct code, i).flags &
            (MODULE_JEMALLOC | MODULE_MIMALLOC | MODULE_TCMALLOC | MODULE_INTERPRETER))
            return false;
    for (guint i = 0; i < catalog->heaps->len; i++)
        if (g_strcmp0(g_array_index(catalog->heaps, struct heap, i).name, "rust") == 0)
            return false;
    return places_malloc_is_glibc(catalog, stamp);
}

static bool is_glibc_arena(const struct snapshot_mapping *mapping) {
    enum { ARENA_ALIGNMENT = 64 << 20 };
    return mapping->start % ARENA_ALIGNMENT == 0;
}

/* glibc keeps the stack of a thread that has ended, with the guard below it, for a later thread. */
static bool is_idle_stack(const struct snapshot_mapping *mapping,
                          const struct snapshot_mapping *below) {
    return mapping->kind == MAPPING_STACK ||
           (below && below->kind == MAPPING_ANONYMOUS && !(below->flags & MAPPING_READABLE));
}

/* True if the mapping may be the .bss of a module that the catalog lacks. */
static bool is_unknown_bss(struct areas modules, const struct snapshot_mapping *mapping,
                           const struct snapshot_mapping *below) {
    return mapping->kind == MAPPING_ANONYMOUS && below && below->kind == MAPPING_FILE &&
           (below->flags & (MAPPING_WRITABLE | MAPPING_SHARED)) == MAPPING_WRITABLE &&
           !area_at(&modules, below->start);
}

/* Lists the mappings whose memory is a root wherever nothing else is known of it. */
static void add_strays(struct places_reader *places, bool knows_allocator) {
    const GArray *mappings = places->snapshot->mappings;
    struct areas modules = places->modules;
    for (guint i = 0; i < mappings->len; i++) {
        const struct snapshot_mapping *mapping =
            &g_array_index(mappings, struct snapshot_mapping, i);
        const struct snapshot_mapping *below =
            i && mapping[-1].end == mapping->start ? mapping - 1 : NULL;
        area_at(&modules, below ? below->start : mapping->start);
        if (mapping->kind == MAPPING_TRACER || mapping->kind == MAPPING_KERNEL)
            continue;
        if (is_unknown_bss(modules, mapping, below))
            add_area(&places->strays, mapping->start, mapping->end, OWNER_BSS);
        else if (mapping->kind == MAPPING_FILE ||
                 (places->lacks_blocks && mapping->kind != MAPPING_STACK) ||
                 (knows_allocator && mapping->kind == MAPPING_ANONYMOUS &&
                  !is_glibc_arena(mapping) && !is_idle_stack(mapping, below)))
            add_area(&places->strays, mapping->start, mapping->end, OWNER_ANY);
        else if (knows_allocator && mapping->kind == MAPPING_BREAK)
            add_area(&places->strays, mapping->start, mapping->end, OWNER_BREAK);
    }
}

void places_init(struct places_reader *places, const struct snapshot *snapshot,
                 const struct catalog *catalog, bool lacks_blocks) {
    *places = (struct places_reader){.snapshot = snapshot, .lacks_blocks = lacks_blocks};
    struct areas *const lists[] = {&places->named, &places->locals, &places->stacks,
                                   &places->modules, &places->strays};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        lists[i]->all = g_array_new(false, false, sizeof(struct area));
    for (guint i = 0; i < snapshot->roots->len; i++) {
        const struct snapshot_root *root = &g_array_index(snapshot->roots, struct snapshot_root, i);
        add_area(&places->named, root->start, root->end, i);
    }
    for (guint i = 0; i < snapshot->threads->len; i++) {
        const struct snapshot_thread *thread =
            &g_array_index(snapshot->threads, struct snapshot_thread, i);
        bool is_on_stack = thread->stack_pointer >= thread->stack_start &&
                           thread->stack_pointer <= thread->stack_end;
        add_area(&places->locals, thread->locals_start, thread->locals_end, i);
        add_area(&places->stacks, is_on_stack ? thread->stack_pointer : thread->stack_start,
                 thread->stack_end, i);
    }
    add_modules(places, catalog);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_array_sort(lists[i]->all, compare_starts);
    add_strays(places, has_only_glibc(catalog, snapshot->stamp));
}

void places_deinit(struct places_reader *places) {
    g_array_unref(places->named.all);
    g_array_unref(places->locals.all);
    g_array_unref(places->stacks.all);
    g_array_unref(places->modules.all);
    g_array_unref(places->strays.all);
}

bool places_find_owned(struct places_reader *places, uint64_t place, struct root_place *root) {
    const struct area *found;
    if ((found = area_at(&places->named, place)))
        *root = (struct root_place){ROOT_NAMED, found->owner};
    else if ((found = area_at(&places->locals, place)))
        *root = (struct root_place){ROOT_THREAD_LOCAL, found->owner};
    else if ((found = area_at(&places->stacks, place)))
        *root = (struct root_place){ROOT_STACK, found->owner};
    return found;
}

bool places_find_other(struct places_reader *places, uint64_t place, struct root_place *root) {
    const struct area *found;
    if ((found = area_at(&places->modules, place)))
        *root = (struct root_place){ROOT_DATA, .is_in_libc = found->owner == OWNER_LIBC};
    else if ((found = area_at(&places->strays, place)))
        *root = (struct root_place){found->owner == OWNER_BSS ? ROOT_DATA : ROOT_OTHER,
                                    .is_in_break = found->owner == OWNER_BREAK};
    return found;
}
