#include "resident/kinds.h"

#include "base/patterns.h"

static enum memory_part part_of_mapping(const struct snapshot_mapping *mapping,
                                        bool sees_all_blocks) {
    switch (mapping->kind) {
    case MAPPING_TRACER:
        return MEMORY_TRACER;
    case MAPPING_STACK:
        return MEMORY_STACKS;
    case MAPPING_BREAK:
        return sees_all_blocks ? MEMORY_FREE : MEMORY_REMAINDER;
    default:
        break;
    }
    if (mapping->flags & MAPPING_EXECUTABLE)
        return MEMORY_CODE;
    /* The kernel lists shared anonymous memory as a file. */
    if (mapping->kind != MAPPING_FILE || patterns_match("/dev/zero*", mapping->path))
        return MEMORY_REMAINDER;
    return (mapping->flags & (MAPPING_WRITABLE | MAPPING_SHARED)) == MAPPING_WRITABLE
               ? MEMORY_DATA
               : MEMORY_FILES;
}

/* Returns where a module's .bss ends in the mapping; its start if the mapping has none. The kernel
 * may have joined other anonymous memory to it. */
static uint64_t end_of_bss(const struct snapshot *snapshot, const struct catalog *catalog,
                           const struct snapshot_mapping *mapping) {
    const struct snapshot_mapping *before = mapping->kind == MAPPING_ANONYMOUS
                                                ? snapshot_mapping_at(snapshot, mapping->start - 1)
                                                : NULL;
    if (!before || part_of_mapping(before, false) != MEMORY_DATA)
        return mapping->start;
    for (guint i = catalog->codes->len; i-- > 0;) {
        const struct code *code = &g_array_index(catalog->codes, struct code, i);
        if (code->kind == CODE_MODULE && before->start - code->start < code->size)
            return area_of(code->start, code->size).end;
    }
    return mapping->end;
}

GArray *kinds_of_pages(const struct snapshot *snapshot, const struct catalog *catalog,
                       bool sees_all_blocks) {
    GArray *areas = areas_new();
    const struct snapshot_mapping *mapping = NULL;
    uint64_t bss_end = 0;
    for (guint i = 0; i < snapshot->pages->len; i++) {
        const struct page_run *run = &g_array_index(snapshot->pages, struct page_run, i);
        if (run->state != PAGE_RESIDENT)
            continue;
        if (!mapping || run->start >= mapping->end) {
            mapping = snapshot_mapping_at(snapshot, run->start);
            bss_end = mapping ? end_of_bss(snapshot, catalog, mapping) : 0;
        }
        struct area area = area_of(run->start, run->end - run->start);
        areas_append(areas, (struct area){area.start, MIN(area.end, bss_end), MEMORY_DATA});
        area.label = mapping ? part_of_mapping(mapping, sees_all_blocks) : MEMORY_REMAINDER;
        areas_append(areas, area);
    }
    return areas;
}

enum memory_part kind_of_mmap(const struct catalog *catalog, uint32_t node) {
    for (; node; node = CATALOG_GET(catalog->nodes, struct node, node).parent) {
        struct site site = CATALOG_GET(catalog->sites, struct site,
                                       CATALOG_GET(catalog->nodes, struct node, node).site);
        if (site.kind != SITE_RETURN)
            continue;
        struct code code = CATALOG_GET(catalog->codes, struct code, site.code);
        return patterns_match("*/libjulia-internal*", code.path) ? MEMORY_JULIA : MEMORY_MAPPINGS;
    }
    return MEMORY_MAPPINGS;
}
