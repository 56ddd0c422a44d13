#include "replay/saved.h"

#include "base/bytes.h"
#include "base/containers.h"

static void put_texts(GByteArray *bytes, char *const *texts) {
    bytes_put_varint(bytes, texts ? 1 + g_strv_length((char **)texts) : 0);
    for (; texts && *texts; texts++)
        bytes_put_text(bytes, *texts);
}

void saved_describe(GByteArray *bytes, const struct query *query, const GArray *schedule) {
    enum { KEYS_OF_CELLS = BY_SIZE | BY_THREAD | BY_ALIGNMENT | BY_REGION | BY_JOB | BY_TIMED };
    const struct filters *filter = &query->filter;
    const double window[] = {filter->from, filter->to};
    const uint64_t numbers[] = {query->show.keys & KEYS_OF_CELLS,
                                query->show.per_entry,
                                query->show.is_inline,
                                filter->has_to,
                                filter->region != NULL,
                                filter->region_entry,
                                filter->takes_all_threads,
                                filter->timed.file != NULL,
                                schedule ? 1 + schedule->len : 0};
    bytes_put_block(bytes, window, sizeof window);
    bytes_put_block(bytes, numbers, sizeof numbers);
    bytes_put_text(bytes, filter->region);
    put_texts(bytes, filter->heaps);
    put_texts(bytes, filter->threads);
    for (guint i = 0; schedule && i < schedule->len; i++) {
        struct period period = g_array_index(schedule, struct period, i);
        bytes_put_varint(bytes, period.stamp);
        bytes_put_varint(bytes, (uint64_t)period.nest << 1 | period.is_chosen);
    }
}

bool saved_write(GByteArray *bytes, const struct replay_result *result,
                 const struct catalog *catalog) {
    if (result->census || result->folded.refusal || g_hash_table_size(result->uses))
        return false;
    const struct regions *regions = &result->regions;
    bytes_put_block(bytes, result, sizeof *result);
    bytes_put_block(bytes, result->heaps, catalog->heaps->len * sizeof *result->heaps);
    bytes_put_block(bytes, regions->all, (regions->count + 1) * sizeof *regions->all);
    bytes_put_block(bytes, regions->others, (regions->thread_count + 1) * sizeof *regions->others);
    bytes_put_block(bytes, result->cells->data, result->cells->len * sizeof(struct cell));
    bytes_put_block(bytes, result->trends.all->data,
                    result->trends.all->len * sizeof(struct trend));
    GHashTableIter each;
    g_hash_table_iter_init(&each, result->mappings);
    for (gpointer usage; g_hash_table_iter_next(&each, NULL, &usage);)
        g_byte_array_append(bytes, usage, sizeof(struct mmap_usage));
    return true;
}

/* Returns a copy of the next block, which must have that size; or NULL. */
static void *take_copy(struct cursor *bytes, size_t size) {
    struct cursor block = cursor_block(bytes);
    if (cursor_left(&block) != size)
        cursor_fail(bytes);
    return bytes->failed ? NULL : g_memdup2(block.at, size);
}

static GArray *array_of(struct cursor block, guint element_size) {
    return g_array_append_vals(g_array_new(false, true, element_size), block.at,
                               (guint)(cursor_left(&block) / element_size));
}

bool saved_read(struct replay_result *result, struct cursor bytes, const struct trace *trace,
                const struct catalog *catalog, const struct query *query) {
    g_autofree struct replay_result *saved = take_copy(&bytes, sizeof *saved);
    g_autofree struct heap_totals *heaps = take_copy(&bytes, catalog->heaps->len * sizeof *heaps);
    g_autofree struct region_state *states =
        take_copy(&bytes, (catalog->contexts->len + 1) * sizeof *states);
    g_autofree uint64_t *others = take_copy(&bytes, (catalog->threads->len + 1) * sizeof *others);
    struct cursor cells = cursor_block(&bytes), trends = cursor_block(&bytes);
    if (bytes.failed || !saved || saved->regions.count != catalog->contexts->len ||
        saved->regions.thread_count != catalog->threads->len)
        return false;
    /* Each pointer in what was saved is replaced. */
    *result = *saved;
    saved->regions.all = states;
    saved->regions.others = others;
    regions_init_from(&result->regions, &saved->regions, trace, catalog, &query->filter);
    result->heaps = g_steal_pointer(&heaps);
    result->cells = array_of(cells, sizeof(struct cell));
    result->trends.all = array_of(trends, sizeof(struct trend));
    result->uses = g_hash_table_new(hash_number, NULL);
    result->mappings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    while (cursor_left(&bytes) >= sizeof(struct mmap_usage)) {
        struct mmap_usage *usage = g_memdup2(cursor_take(&bytes, sizeof *usage).at, sizeof *usage);
        g_hash_table_insert(result->mappings, GUINT_TO_POINTER(usage->node), usage);
    }
    return true;
}
