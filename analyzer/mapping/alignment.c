#include "mapping/alignment.h"

#include "ir/assumptions.h"
#include "mapping/mapping.h"

enum { ALIGNMENT_BITS = 47 };
G_STATIC_ASSERT(GREATEST_ALIGNMENT < (uint64_t)1 << ALIGNMENT_BITS);

/* Returns the alignment that the code assumes of the allocator's result. If the machine call
 * matches several instructions, they must all agree; otherwise the result is 0. */
static uint64_t assumed_by_maker(const struct match *match) {
    uint64_t assumed =
        match ? assumed_of_result(match->function, match->instructions->pdata[0]) : 0;
    for (guint i = 1; assumed && i < match->instructions->len; i++)
        if (assumed_of_result(match->function, match->instructions->pdata[i]) != assumed)
            return 0;
    return assumed;
}

/* Returns the function that `function` only passes its arguments on to, as a module's entry point
 * does; or else `function` itself. */
static struct ir_function *follow_alias(const struct ir *ir, struct ir_function *function) {
    enum { LONGEST_ALIAS = 3 };
    const GArray *instructions = ir_parse(function, NULL) ? function->instructions : NULL;
    for (guint i = 0; instructions && instructions->len <= LONGEST_ALIAS && i < instructions->len;
         i++) {
        struct ir_function *target = g_hash_table_lookup(
            ir->by_symbol, g_array_index(instructions, struct ir_instruction, i).callee);
        for (; target; target = target->namesake)
            if (target->module == function->module)
                return ir_parse(target, NULL) ? target : NULL;
    }
    return instructions ? function : NULL;
}

static uint64_t assumed_at(const struct ir *ir, struct ir_function *function, uint64_t position) {
    function = follow_alias(ir, function);
    const GArray *arguments = function ? assumed_of_arguments(function) : NULL;
    for (guint i = 0; arguments && i < arguments->len; i++)
        if (g_array_index(arguments, struct assumed_argument, i).position == position)
            return g_array_index(arguments, struct assumed_argument, i).alignment;
    return 0;
}

/* Without a hash, all modules that define the kernel must agree. */
static uint64_t assumed_by_kernel(const struct ir *ir, const struct argument *argument) {
    struct ir_function *function = ir_find_exactly(ir, argument->symbol, argument->ir_hash);
    if (function)
        return assumed_at(ir, function, argument->position);
    function = g_hash_table_lookup(ir->by_symbol, argument->symbol);
    uint64_t assumed = function ? assumed_at(ir, function, argument->position) : 0;
    while (assumed && (function = function->namesake))
        if (assumed_at(ir, function, argument->position) != assumed)
            return 0;
    return assumed;
}

static uint64_t guaranteed(const struct bucket *bucket) {
    uint64_t by_heap = g_strcmp0(bucket->heap, "mmap") == 0
                           ? bucket->process->page_size
                           : MIN(bucket->alignment.size, MALLOC_ALIGNMENT);
    return MAX(bucket->alignment.requested, by_heap);
}

static void add_bucket(struct aligned_row *row, const struct bucket *bucket, uint64_t assumed,
                       uint64_t required) {
    uint64_t received = (uint64_t)1 << bucket->alignment.received_bits;
    double count = bucket->counts.allocations;
    bool is_large = bucket->alignment.size == LARGE_BUFFER;
    row->requested = bucket->alignment.requested;
    row->assumed = MAX(row->assumed, assumed);
    row->least = row->least ? MIN(row->least, received) : received;
    row->large_below_32 += is_large && received < 32 ? count : 0;
    row->large_below_64 += is_large && received < 64 ? count : 0;
    row->below_required += received < required ? count : 0;
    row->below_assumed |= received < assumed;
    enum fulfilment fulfilment = received < required             ? MISSED
                                 : guaranteed(bucket) < required ? BY_LUCK
                                                                 : GUARANTEED;
    row->fulfilment = MAX(row->fulfilment, fulfilment);
}

static uint64_t median(const double histogram[ALIGNMENT_BITS], double total) {
    int bits = 0;
    for (double seen = histogram[0]; seen < total / 2 && bits + 1 < ALIGNMENT_BITS;)
        seen += histogram[++bits];
    return (uint64_t)1 << bits;
}

static int urgency(const struct aligned_row *row) {
    return (int)row->fulfilment << 2 | row->below_assumed << 1 |
           (row->requested || row->assumed || row->large_below_64);
}

static int compare_rows(gconstpointer left, gconstpointer right, gpointer metric) {
    const struct aligned_row *a = left, *b = right;
    return urgency(a) != urgency(b)
               ? urgency(b) - urgency(a)
               : counts_compare(&a->row.counts, &b->row.counts, *(const enum metric *)metric);
}

GArray *alignment_rows(const struct profile *profile, const struct query *query,
                       const struct ir *ir, uint64_t required, GError **error) {
    struct mapping mapping;
    if (!mapping_init(&mapping, ir, profile, NULL, error)) {
        mapping_deinit(&mapping);
        return NULL;
    }
    enum metric metric = query->show.has_metric ? profile->metric : METRIC_BYTES;
    g_autofree guint *row_of_bucket = g_new(guint, profile->buckets->len + 1);
    g_autoptr(GArray) plain = rows_gather(profile, query->show.keys, metric, row_of_bucket);
    g_autofree struct aligned_row *all = g_new0(struct aligned_row, plain->len + 1);
    g_autofree double *histograms = g_new0(double, (size_t)plain->len *ALIGNMENT_BITS + 1);
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        uint64_t assumed = assumed_by_maker(g_hash_table_lookup(mapping.allocators, bucket));
        for (const GSList *use = bucket->uses; use; use = use->next) {
            uint64_t by_kernel = assumed_by_kernel(ir, use->data);
            assumed = MAX(assumed, by_kernel);
        }
        add_bucket(&all[row_of_bucket[i]], bucket, assumed, required);
        histograms[(size_t)row_of_bucket[i] * ALIGNMENT_BITS + bucket->alignment.received_bits] +=
            bucket->counts.allocations;
    }
    mapping_deinit(&mapping);
    GArray *rows = g_array_new(false, false, sizeof *all);
    for (guint i = 0; i < plain->len; i++) {
        all[i].row = g_array_index(plain, struct row, i);
        all[i].usual =
            median(histograms + (size_t)i * ALIGNMENT_BITS, all[i].row.counts.allocations);
        if (!required || all[i].fulfilment != GUARANTEED)
            g_array_append_val(rows, all[i]);
    }
    g_array_sort_with_data(rows, compare_rows, &metric);
    return rows;
}
