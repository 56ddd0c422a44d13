#include "page/stacks.h"

#include "analyses/changes.h"
#include "base/containers.h"
#include "base/intern.h"
#include "page/causes.h"
#include "runtimes/runtimes.h"
#include "views/text.h"

/* What is known of a node besides its line. outline.js has the same bits. */
enum { MARK_OWN = 1, MARK_DYNAMIC = 2, MARK_BITS = 2 };

struct tree {
    bool joins;
    GHashTable *by_name; /* the frame that stands for each name, in a comparison */
    GHashTable *function_numbers, *line_numbers, *node_numbers;
    GPtrArray *functions, *lines;
    GPtrArray *nodes; /* each is (parent << 32 | line << MARK_BITS | marks), except the root */
    GHashTable *type_numbers;
    GPtrArray *types;
};

static const struct frame *line_of(struct tree *tree, const struct frame *frame) {
    if (!tree->joins)
        return frame->line_key;
    const struct frame *first = g_hash_table_lookup(tree->by_name, frame->function_key);
    if (!first) {
        gpointer name = (gpointer)changes_name(frame);
        first = g_hash_table_lookup(tree->by_name, name);
        first = first ? first : frame->function_key;
        g_hash_table_insert(tree->by_name, name, (gpointer)first);
        g_hash_table_insert(tree->by_name, (gpointer)frame->function_key, (gpointer)first);
    }
    return first;
}

/* True if the frame that ends the path was called through a runtime's dispatch. Calls from Julia's
 * interpreter of top-level statements do not count, since it makes all its calls that way. */
static bool is_called_dynamically(const GArray *paths, const struct path *path) {
    bool dispatches = false;
    if (path->frame->traits & FRAME_MACHINERY)
        return false;
    while ((path = path_at(paths, path->parent))->frame && path->frame->traits & FRAME_MACHINERY) {
        if (path->frame->traits & FRAME_PROGRAM)
            return false;
        dispatches |= path->frame->traits & FRAME_WRAPPER ||
                      runtimes_call(path->frame->symbol)->kind == CALL_DISPATCHES;
    }
    return dispatches;
}

/* Adds each path that a bucket's stack passes through to the tree. Returns the nodes by path. */
static uint32_t *add_paths(struct tree *tree, const struct profile *profile) {
    const GArray *paths = profile->paths;
    uint32_t *nodes = g_new0(uint32_t, paths->len);
    for (guint i = 0; i < profile->buckets->len; i++)
        for (uint32_t at = g_array_index(profile->buckets, struct bucket, i).path; at && !nodes[at];
             at = path_at(paths, at)->parent)
            nodes[at] = 1;
    for (guint i = 1; i < paths->len; i++) {
        const struct path *path = path_at(paths, i);
        if (!nodes[i])
            continue;
        nodes[i] = nodes[path->parent];
        if (path->frame->traits & profile->unshown)
            continue;
        const struct path *outer = path_at(paths, path->parent);
        if (outer->frame && outer->frame->traits & FRAME_STAND_IN &&
            outer->frame->function == path->frame->function)
            nodes[i] = nodes[outer->parent];
        uint64_t line = intern_index(tree->line_numbers, tree->lines, line_of(tree, path->frame));
        unsigned marks = (path->own == i ? MARK_OWN : 0) |
                         (is_called_dynamically(paths, path) ? MARK_DYNAMIC : 0);
        nodes[i] =
            intern_index(tree->node_numbers, tree->nodes,
                         GSIZE_TO_POINTER((uint64_t)nodes[i] << 32 | line << MARK_BITS | marks));
    }
    return nodes;
}

/* Writes each bucket's type, and whether it is a result that was boxed for a dynamic call. */
static void put_types(struct json *json, struct tree *tree, const struct profile *profile) {
    const struct bucket *buckets = (const void *)profile->buckets->data;
    json_array(json, "types");
    for (guint i = 0; i < profile->buckets->len; i++)
        json_number_if(
            json, NULL, buckets[i].type,
            buckets[i].type ? intern_index(tree->type_numbers, tree->types, buckets[i].type) : 0);
    json_end_array(json);
    json_array(json, "boxed");
    for (guint i = 0; i < profile->buckets->len; i++)
        json_number(json, NULL, buckets[i].wrapper && buckets[i].wrapper->traits & FRAME_MACHINERY);
    json_end_array(json);
}

static void put_counts(struct json *json, const struct profile *profile, const uint32_t *nodes) {
    json_array(json, "nodes");
    for (guint i = 0; i < profile->buckets->len; i++)
        json_number(json, NULL, nodes[g_array_index(profile->buckets, struct bucket, i).path]);
    json_end_array(json);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (!profile_knows(profile, metric))
            continue;
        json_array(json, metrics[metric].name);
        for (guint i = 0; i < profile->buckets->len; i++) {
            double value =
                counts_get(&g_array_index(profile->buckets, struct bucket, i).counts, metric);
            json_amount(json, NULL, true, value);
        }
        json_end_array(json);
    }
}

const char *page_source_key(const struct frame *frame) {
    uint64_t version = file_version_key(frame->version);
    return version ? intern_printf("%s %" G_GUINT64_FORMAT, frame->file, version) : frame->file;
}

/* Writes one field of each node: the bits of `mask`, after a shift. */
static void put_node_column(struct json *json, const char *key, const GPtrArray *nodes, int shift,
                            uint32_t mask) {
    json_array(json, key);
    for (guint i = 0; i < nodes->len; i++)
        json_number(json, NULL, GPOINTER_TO_SIZE(nodes->pdata[i]) >> shift & mask);
    json_end_array(json);
}

static void put_tables(struct json *json, struct tree *tree) {
    put_node_column(json, "node_parents", tree->nodes, 32, UINT32_MAX);
    put_node_column(json, "node_lines", tree->nodes, MARK_BITS, UINT32_MAX >> MARK_BITS);
    put_node_column(json, "node_marks", tree->nodes, 0, MARK_OWN | MARK_DYNAMIC);
    json_array(json, "types");
    for (guint i = 0; i < tree->types->len; i++)
        json_text(json, NULL, tree->types->pdata[i]);
    json_end_array(json);
    json_array(json, "lines");
    for (guint i = 0; i < tree->lines->len; i++) {
        const struct frame *line = tree->lines->pdata[i];
        json_array(json, NULL);
        json_number(json, NULL,
                    intern_index(tree->function_numbers, tree->functions, line->function_key));
        json_number(json, NULL, line->line);
        json_bool(json, NULL, line->inlined);
        json_end_array(json);
    }
    json_end_array(json);
    json_array(json, "functions");
    for (guint i = 0; i < tree->functions->len; i++) {
        const struct frame *function = tree->functions->pdata[i];
        g_autofree char *name = text_function(function), *place = text_position(function);
        json_object(json, NULL);
        json_text(json, "name", name);
        json_text(json, "function", function->function);
        json_text(json, "place", function->label ? function->label : place);
        json_text(json, "file", function->file);
        json_text(json, "source", page_source_key(function));
        json_number(json, "first_line", function->function_line);
        json_end_object(json);
    }
    json_end_array(json);
}

GPtrArray *page_put_stacks(struct json *json, const struct profile *const *profiles, size_t count) {
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) function_numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) line_numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) node_numbers = g_hash_table_new(hash_number, NULL);
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GHashTable) type_numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) types = g_ptr_array_new();
    struct tree tree = {
        count > 1, by_name, function_numbers, line_numbers, node_numbers, g_ptr_array_new(),
        lines,     nodes,   type_numbers,     types};
    g_ptr_array_add(nodes, NULL);
    json_array(json, "sides");
    for (size_t i = 0; i < count; i++) {
        g_autofree uint32_t *node_of_path = add_paths(&tree, profiles[i]);
        json_object(json, NULL);
        put_counts(json, profiles[i], node_of_path);
        put_types(json, &tree, profiles[i]);
        if (!tree.joins)
            page_put_causes(json, profiles[i]);
        json_end_object(json);
    }
    json_end_array(json);
    put_tables(json, &tree);
    return tree.functions;
}
