#include "ir/throws.h"

#include "ir/scan.h"
#include "runtimes/runtimes.h"

struct basic_block {
    guint first, end;
    guint open_exits; /* the successors that are not known to throw */
    guint first_edge; /* 1 + the index of the first edge that leads here, or 0 */
    bool throws;
};

struct edge {
    guint from, next;
};

static guint hash_label(gconstpointer label) {
    guint hash = 0;
    for (const char *at = label, *end = scan_name(at); at < end; at++)
        hash = hash * 33 + (guchar)*at;
    return hash;
}

static gboolean labels_equal(gconstpointer a, gconstpointer b) {
    size_t length = (size_t)(scan_name(a) - (const char *)a);
    return scan_name(b) == (const char *)b + length && memcmp(a, b, length) == 0;
}

static bool ends_in_throw(const struct ir_instruction *all, const struct basic_block *block) {
    if (block->end == block->first)
        return false;
    const struct ir_instruction *last = &all[block->end - 1];
    if (STARTS(last->text.at, "resume "))
        return true;
    if (last->kind != IR_CALL && !STARTS(last->text.at, "unreachable"))
        return false;
    /* A call that never returns may be one of exit, so the callee must be known to throw. */
    for (guint i = block->end; i-- > block->first;)
        if (all[i].kind == IR_CALL && all[i].callee && !STARTS(all[i].callee, "llvm."))
            return runtimes_call(all[i].callee)->kind == CALL_THROWS;
    return false;
}

static void add_edges(GArray *blocks, guint from, const struct ir_instruction *all,
                      GHashTable *labels, GArray *edges) {
    struct basic_block *source = &g_array_index(blocks, struct basic_block, from);
    for (guint i = source->first; i < source->end; i++) {
        struct slice rest = all[i].text;
        for (const char *name; (name = scan_after(rest, "label %"));) {
            rest = slice_from(rest, name);
            struct basic_block *target = &g_array_index(
                blocks, struct basic_block, GPOINTER_TO_UINT(g_hash_table_lookup(labels, name)));
            source->open_exits++;
            g_array_append_vals(edges, &(struct edge){from, target->first_edge}, 1);
            target->first_edge = edges->len;
        }
    }
}

void throws_mark(GArray *instructions) {
    struct ir_instruction *all = (struct ir_instruction *)instructions->data;
    g_autoptr(GArray) blocks =
        g_array_set_size(g_array_new(false, true, sizeof(struct basic_block)), 1);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(guint));
    for (guint i = 0; i < instructions->len; i++) {
        if (all[i].kind == IR_LABEL)
            g_array_append_vals(blocks, &(struct basic_block){.first = i}, 1);
        g_array_index(blocks, struct basic_block, blocks->len - 1).end = i + 1;
    }
    struct basic_block *each = (struct basic_block *)blocks->data;
    for (guint i = 0; i < blocks->len; i++)
        if ((each[i].throws = ends_in_throw(all, &each[i])))
            g_array_append_val(pending, i);
    if (pending->len == 0)
        return;

    g_autoptr(GHashTable) labels = g_hash_table_new(hash_label, labels_equal);
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(struct edge));
    for (guint i = 1; i < blocks->len; i++)
        g_hash_table_insert(labels, (gpointer)all[each[i].first].text.at, GUINT_TO_POINTER(i));
    for (guint i = 0; i < blocks->len; i++)
        add_edges(blocks, i, all, labels, edges);
    for (guint done = 0; done < pending->len; done++) {
        const struct basic_block *block = &each[g_array_index(pending, guint, done)];
        for (guint i = block->first; i < block->end; i++)
            all[i].leads_to_throw = true;
        for (guint next = block->first_edge; next;) {
            struct edge edge = g_array_index(edges, struct edge, next - 1);
            if (--each[edge.from].open_exits == 0 && !each[edge.from].throws) {
                each[edge.from].throws = true;
                g_array_append_val(pending, edge.from);
            }
            next = edge.next;
        }
    }
}
