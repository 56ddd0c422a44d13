#include "resident/footprint.h"

#include "base/containers.h"

void footprint_init(struct footprint *footprint, uint64_t page_size) {
    *footprint = (struct footprint){g_tree_new_with_data(compare_numbers, NULL), page_size};
}

void footprint_deinit(struct footprint *footprint) { g_tree_unref(footprint->runs); }

/* Returns the last run that starts at or below the address. Its end is 0 if there is none. */
static struct area run_from(const struct footprint *footprint, uint64_t address) {
    GTreeNode *after = g_tree_upper_bound(footprint->runs, GSIZE_TO_POINTER(address));
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(footprint->runs);
    return node ? (struct area){GPOINTER_TO_SIZE(g_tree_node_key(node)),
                                GPOINTER_TO_SIZE(g_tree_node_value(node))}
                : (struct area){0};
}

static void put_run(struct footprint *footprint, uint64_t start, uint64_t end) {
    if (start < end)
        g_tree_insert(footprint->runs, GSIZE_TO_POINTER(start), GSIZE_TO_POINTER(end));
}

void footprint_add(struct footprint *footprint, uint64_t address, uint64_t size) {
    struct area pages = area_pages(area_of(address, size), footprint->page_size);
    if (pages.start >= footprint->recent.start && pages.end <= footprint->recent.end)
        return;
    struct area run = run_from(footprint, pages.end);
    if (run.start <= pages.start && run.end >= pages.end) {
        footprint->recent = run;
        return;
    }
    for (; run.end && run.end >= pages.start; run = run_from(footprint, pages.end)) {
        g_tree_remove(footprint->runs, GSIZE_TO_POINTER(run.start));
        pages = (struct area){MIN(pages.start, run.start), MAX(pages.end, run.end)};
    }
    put_run(footprint, pages.start, pages.end);
    footprint->recent = pages;
}

void footprint_remove(struct footprint *footprint, uint64_t address, uint64_t size) {
    struct area pages = area_pages(area_of(address, size), footprint->page_size), run;
    footprint->recent = (struct area){0};
    while (pages.start < pages.end &&
           (run = run_from(footprint, pages.end - 1)).end > pages.start) {
        g_tree_remove(footprint->runs, GSIZE_TO_POINTER(run.start));
        put_run(footprint, run.start, pages.start);
        put_run(footprint, pages.end, run.end);
    }
}

bool footprint_has(const struct footprint *footprint, uint64_t address) {
    return run_from(footprint, address).end > address;
}

static gboolean append_run(gpointer start, gpointer end, gpointer areas) {
    g_array_append_vals(areas, &(struct area){GPOINTER_TO_SIZE(start), GPOINTER_TO_SIZE(end)}, 1);
    return false;
}

GArray *footprint_areas(const struct footprint *footprint) {
    GArray *areas = areas_new();
    g_tree_foreach(footprint->runs, append_run, areas);
    return areas;
}
