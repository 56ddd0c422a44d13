#include "mapping/measuring.h"

#include "base/containers.h"

DEFINE_KEY_FUNCTIONS(mapping_key)

static void match_free(gpointer match) {
    g_ptr_array_unref(((struct match *)match)->instructions);
    g_free(match);
}

static void measurement_free(gpointer pointer) {
    struct measurement *measurement = pointer;
    g_ptr_array_unref(measurement->targets);
    g_array_unref(measurement->offsets);
    g_free(measurement);
}

static void add_stray(struct mapped_function *function, const struct bucket *bucket,
                      const struct call *call) {
    guint index = 0;
    const struct stray *all = (const void *)function->strays->data;
    while (index < function->strays->len &&
           (all[index].call.frames != call->frames || !all[index].call.target != !call->target))
        index++;
    if (index == function->strays->len)
        g_array_append_vals(function->strays, &(struct stray){*call}, 1);
    struct stray *stray = &g_array_index(function->strays, struct stray, index);
    bucket_count_once(&stray->counts, &stray->last, bucket);
}

static struct measurement *measurement_at(struct mapped_function *function, gpointer instruction) {
    struct measurement *measurement = g_hash_table_lookup(function->measurements, instruction);
    if (!measurement) {
        measurement = g_new(struct measurement, 1);
        *measurement = (struct measurement){.targets = g_ptr_array_new(),
                                            .offsets = g_array_new(false, false, sizeof(uint64_t))};
        g_hash_table_insert(function->measurements, instruction, measurement);
    }
    return measurement;
}

static const struct match *match_for(struct mapping *mapping, struct mapped_function *function,
                                     const struct call *call, uint64_t size) {
    struct mapping_key key = {&call->frames[call->count - 1],
                              call->callee ? call->callee->function_key : NULL, size};
    struct match *match = g_hash_table_lookup(mapping->matches, &key);
    if (match)
        return match;
    match = g_new(struct match, 1);
    *match = matcher_match(mapping->graph, function->ir, call, size);
    g_hash_table_insert(mapping->matches, g_memdup2(&key, sizeof key), match);
    for (guint i = 0; i < match->instructions->len; i++) {
        struct measurement *measurement = measurement_at(function, match->instructions->pdata[i]);
        measurement->ambiguous |= match->instructions->len > 1;
        measurement->tail_call |= match->tail_call;
        const uint64_t *offsets = (const void *)measurement->offsets->data;
        if (!measurement->offsets->len ||
            offsets[measurement->offsets->len - 1] != call->frames->offset)
            g_array_append_val(measurement->offsets, call->frames->offset);
    }
    return match;
}

static void measure(struct measurement *measurement, const struct bucket *bucket,
                    const struct call *call) {
    bucket_count_once(&measurement->counts, &measurement->last, bucket);
    gpointer target = call->target ? (gpointer)call_target_name(call->target) : NULL;
    if (target && !g_ptr_array_find(measurement->targets, target, NULL))
        g_ptr_array_add(measurement->targets, target);
    measurement->several_types |= measurement->leader && measurement->leader->type != bucket->type;
    if (!measurement->leader ||
        counts_compare(&bucket->counts, &measurement->leader->counts, METRIC_ALLOCATIONS) < 0) {
        measurement->leader = bucket;
        measurement->leader_path = call->path;
    }
}

static void add_share(struct match_share *share, const struct bucket *bucket, bool exact) {
    share->all += bucket->counts.allocations;
    share->exact += exact ? bucket->counts.allocations : 0;
}

GHashTable *mapping_table_new(GDestroyNotify free_value) {
    return g_hash_table_new_full(hash_mapping_key, equal_mapping_key, g_free, free_value);
}

GHashTable *matches_new(void) { return mapping_table_new(match_free); }

GHashTable *measurements_new(void) {
    return g_hash_table_new_full(NULL, NULL, NULL, measurement_free);
}

const struct match *measuring_add_call(struct mapping *mapping, struct mapped_function *function,
                                       const struct bucket *bucket, const struct call *call,
                                       bool innermost) {
    bucket_count_once(&function->total, &function->last, bucket);
    const struct match *match = function->ir && !function->mismatch
                                    ? match_for(mapping, function, call, bucket->size)
                                    : NULL;
    guint count = match ? match->instructions->len : 0;
    if (count)
        measure(measurement_at(function, match->instructions->pdata[0]), bucket, call);
    else
        add_stray(function, bucket, call);
    if (count && !call->target)
        g_hash_table_insert(mapping->allocators, (gpointer)bucket, (gpointer)match);
    add_share(&mapping->all_frames, bucket, count == 1);
    if (innermost)
        add_share(&mapping->innermost, bucket, count == 1);
    return count ? match : NULL;
}

void measuring_add_other_call(struct mapping *mapping, struct mapped_function *host,
                              const struct bucket *bucket, const struct call *call) {
    const struct match *match = match_for(mapping, host, call, bucket->size);
    if (!match->instructions->len)
        return;
    measure(measurement_at(host, match->instructions->pdata[0]), bucket, call);
    bucket_count_once(&host->others, &host->last_other, bucket);
}
