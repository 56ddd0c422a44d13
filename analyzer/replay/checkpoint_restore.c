#include "base/intern.h"
#include "replay/checkpoint.h"
#include "replay/checkpoint_format.h"
#include "replay/collected.h"
#include "replay/nesting.h"
#include "replay/playback.h"
#include "replay/ranges.h"
#include "replay/refusals.h"

#define NO_CELL UINT32_MAX

/* How much of the checkpoint a query takes. */
enum share {
    WHOLE_RUN,   /* all of it */
    LIVE_BLOCKS, /* the query begins later, and the blocks that are live count as made before it */
    PLACE_ONLY,  /* the query is of a region's entry, which follows no earlier block */
};

struct saved_cell {
    uint32_t node;
    uint32_t cell; /* in the replayer, or NO_CELL */
};

struct restorer {
    struct playback *playback;
    struct replayer *replayer;
    enum share share;
    GArray *cells;         /* of struct saved_cell */
    unsigned *saved_flags; /* by heap */
    struct chronicle *chronicle;
    struct checkpoint_contents contents;
    bool has_blocks; /* the replayer's nesting knows of all blocks */
};

static uint32_t read_id(struct cursor *fields) {
    uint64_t id = cursor_varint(fields);
    return (uint32_t)(id > UINT32_MAX ? cursor_fail(fields) : id);
}

static uint64_t read_signed(struct cursor *fields) {
    uint64_t zigzag = cursor_varint(fields);
    return zigzag >> 1 ^ -(zigzag & 1);
}

static double read_real(struct cursor *fields) {
    uint64_t bits = cursor_varint(fields);
    double real;
    memcpy(&real, &bits, sizeof real);
    return real >= 0 && real < 1e60 ? real : (double)cursor_fail(fields);
}

static struct level read_level(struct cursor *fields) {
    struct level level = {cursor_varint(fields)};
    level.peak = cursor_varint(fields);
    return level;
}

static void read_run(struct restorer *restorer, struct cursor *fields) {
    struct playback *playback = restorer->playback;
    struct replayer *replayer = restorer->replayer;
    struct bookmark *bookmark = &playback->bookmark;
    if (cursor_varint(fields) != CHECKPOINT_VERSION)
        cursor_fail(fields);
    replayer->last_stamp = playback->folded.stamp = bookmark->last.stamp = cursor_varint(fields);
    bookmark->last.stream = read_id(fields);
    bookmark->events = cursor_varint(fields);
    bookmark->surprises = cursor_varint(fields);
    bookmark->stand_ins = read_id(fields);
    playback->timeline.next_image = read_id(fields);
    playback->merged_below = read_id(fields);
    uint64_t tracer_ns = cursor_varint(fields);
    bool has_teardown = cursor_varint(fields);
    struct level wanted = read_level(fields), usual = read_level(fields);
    struct level on_request = read_level(fields);
    bool takes_blocks = replayer->watcher && replayer->watcher->takes_blocks;
    restorer->share = replayer->regions.chosen         ? PLACE_ONLY
                      : replayer->from || takes_blocks ? LIVE_BLOCKS
                                                       : WHOLE_RUN;
    replayer->has_teardown = has_teardown;
    if (restorer->share != PLACE_ONLY) {
        replayer->usual = usual;
        replayer->on_request = on_request;
    }
    if (restorer->share == WHOLE_RUN) {
        replayer->wanted = wanted;
        replayer->tracer_ns = tracer_ns;
        playback->timeline.begun = true;
    }
}

static void read_stream(struct restorer *restorer, struct cursor *fields) {
    struct stream_place *place = bookmark_place(&restorer->playback->bookmark, read_id(fields));
    place->sequence = read_id(fields);
    place->events = read_id(fields);
    place->fingerprint = read_id(fields);
    place->thread = read_id(fields);
    place->awaiting = read_id(fields);
    place->stand_in = read_id(fields);
    place->types = read_id(fields);
}

static void read_thread(struct replayer *replayer, struct cursor *fields) {
    uint32_t id = read_id(fields);
    struct thread_state *thread = &replayer->threads[MIN(id, replayer->thread_count)];
    thread->last_address = cursor_varint(fields);
    thread->resized_from = cursor_varint(fields);
    thread->freed_range = cursor_varint(fields);
}

/* It is not known on which threads the open entries are, nor whether a pause fell into one. */
static void read_region(struct regions *regions, struct cursor *fields) {
    struct region_state *region = regions_at(regions, read_id(fields));
    region->entry_count = cursor_varint(fields);
    region->open = cursor_varint(fields);
    if (!region->named)
        return;
    regions->seen += region->entry_count;
    regions->all_others += region->open;
    regions->others[regions->thread_count] += region->open;
    regions->was_paused |= !regions->chosen;
}

static void read_heap(struct restorer *restorer, struct cursor *fields) {
    uint32_t id = read_id(fields);
    id = MIN(id, restorer->replayer->heap_count);
    struct heap_state *heap = &restorer->replayer->heaps[id];
    restorer->saved_flags[id] = read_id(fields);
    uint64_t passed_over = cursor_varint(fields), countable = cursor_varint(fields);
    if (passed_over && heap->wanted)
        restorer->contents.has_other_heaps = true;
    if (restorer->share != PLACE_ONLY)
        heap->totals = (struct heap_totals){heap->wanted ? 0 : passed_over, countable};
}

static void read_mapping(struct restorer *restorer, struct cursor *fields) {
    struct mmap_usage usage = {read_id(fields)};
    usage.live = cursor_varint(fields);
    usage.most = cursor_varint(fields);
    usage.has_arenas = cursor_varint(fields);
    if (restorer->share != PLACE_ONLY)
        g_hash_table_insert(restorer->replayer->mappings, GUINT_TO_POINTER(usage.node),
                            g_memdup2(&usage, sizeof usage));
}

static struct cell parse_cell(struct cursor *fields) {
    struct cell cell = {.key.node = read_id(fields)};
    cell.key.heap = read_id(fields);
    cell.key.type = read_id(fields);
    cell.key.thread = read_id(fields);
    cell.key.contexts[CONTEXT_REGION] = read_id(fields);
    cell.key.contexts[CONTEXT_JOB] = read_id(fields);
    cell.key.size = cursor_varint(fields);
    uint64_t phase = cursor_varint(fields), flags = cursor_varint(fields);
    cell.key.phase = (uint8_t)(phase < PHASE_COUNT ? phase : cursor_fail(fields));
    cell.key.is_cpu_sample = (flags & SAVED_CPU_SAMPLE) != 0;
    cell.tally.frees_unknown = flags & SAVED_FREES_UNKNOWN;
    cell.tally.is_collected = flags & SAVED_COLLECTED;
#define SUM(member) cell.member = cursor_varint(fields);
#define REAL(member) cell.member = read_real(fields);
    SAVED_CELL_SUMS(SUM)
    SAVED_CELL_REALS(REAL)
#undef SUM
#undef REAL
    cell.tally.sizes.least = cursor_varint(fields);
    cell.tally.sizes.greatest = cursor_varint(fields);
    cell.tally.sizes.most_live = cursor_varint(fields);
    return cell;
}

static uint32_t add_cell(struct replayer *replayer, const struct cell *cell) {
    uint32_t index = cells_merge(replayer->cells, replayer->cell_numbers, cell);
    cell_at(replayer, index)->is_listed = true;
    replayer->recent_cells[MIN(cell->key.node, replayer->node_count)] = index + 1;
    return index;
}

/* True if the heap was declared again since the checkpoint, with its frees unknown. */
static bool has_lost_frees(const struct restorer *restorer, uint32_t heap) {
    return restorer->saved_flags[heap] & ~restorer->replayer->heaps[heap].flags & HEAP_FREES_KNOWN;
}

static void forget_frees(struct replayer *replayer, struct cell *cell) {
    replayer->wanted.live -= cell->tally.live_bytes;
    cell->tally.frees = cell->tally.temporary = cell->tally.peak_bytes = cell->tally.live_bytes = 0;
    cell->tally.frees_unknown = true;
    cell->tally.is_collected = false;
    cell->estimate.frees = 0;
}

/* Gives the cell the key that the query would have given its events, and returns its index. */
static uint32_t take_cell(struct restorer *restorer, struct cell cell, uint32_t heap) {
    struct replayer *replayer = restorer->replayer;
    struct cell_key *key = &cell.key;
    bool is_wanted = regions_at(&replayer->regions, key->contexts[CONTEXT_REGION])->wanted &&
                     replayer->threads[MIN(key->thread, replayer->thread_count)].wanted;
    g_hash_table_add(restorer->contents.threads, GUINT_TO_POINTER(key->thread));
    if (key->is_cpu_sample && !is_wanted)
        return NO_CELL;
    if (!key->is_cpu_sample && has_lost_frees(restorer, heap))
        forget_frees(replayer, &cell);
    restorer->contents.lacks_sizes |=
        !key->is_cpu_sample && !key->size && cell.tally.sizes.greatest;
    key->excluded = is_wanted ? INCLUDED : FILTERED_OUT;
    key->thread = replayer->query->show.keys & BY_THREAD ? key->thread : 0;
    for (int kind = 0; kind < CONTEXT_KINDS; kind++)
        key->contexts[kind] &= replayer->context_masks[kind];
    return add_cell(replayer, &cell);
}

static void read_cell(struct restorer *restorer, struct cursor *fields) {
    struct cell cell = parse_cell(fields);
    uint32_t id = MIN(cell.key.heap, restorer->replayer->heap_count);
    struct heap_state *heap = &restorer->replayer->heaps[id];
    struct saved_cell saved = {cell.key.node, NO_CELL};
    if (!heap->wanted && !cell.key.is_cpu_sample) {
        restorer->contents.has_other_heaps = true;
        if (restorer->share != PLACE_ONLY)
            heap->totals.passed_over += cell.estimate.allocations
                                            ? estimate_round(cell.estimate.allocations)
                                            : cell.tally.allocations;
    } else if (restorer->share == WHOLE_RUN) {
        saved.cell = take_cell(restorer, cell, id);
    }
    g_array_append_val(restorer->cells, saved);
}

static struct saved_cell saved_cell_at(const struct restorer *restorer, uint64_t number,
                                       struct cursor *fields) {
    if (number < restorer->cells->len)
        return g_array_index(restorer->cells, struct saved_cell, number);
    cursor_fail(fields);
    return (struct saved_cell){0, NO_CELL};
}

static void show_block(struct replayer *replayer, uint32_t heap, const struct block *block) {
    double weight = replayer->heaps[heap].sample_bytes ? block->weight : 1;
    struct event event = {.stamp = replayer->last_stamp,
                          .address = block->address,
                          .size = estimate_round((double)block->size / weight),
                          .heap = heap};
    replayer->event = &event;
    play_show(replayer, (struct occurrence){NULL, block->address, block->size, weight},
              block->cell);
    replayer->event = NULL;
}

/* Returns the cell for a block from before the window. `is_live` is false for a second mention. */
static uint32_t earlier_cell(struct replayer *replayer, uint32_t heap, uint32_t node, uint64_t size,
                             bool is_live) {
    struct cell cell = {.key = {.node = node, .heap = heap, .excluded = BEFORE_WINDOW},
                        .tally = {.allocations = is_live, .live_bytes = is_live ? size : 0}};
    return add_cell(replayer, &cell);
}

/* Puts the replayer's cell, or the node if the heap is not wanted, in place of the saved one. */
static void place_block(struct restorer *restorer, uint32_t heap, enum saved_list list,
                        struct block *block, struct cursor *fields) {
    struct replayer *replayer = restorer->replayer;
    bool is_live = list != SAVED_RECENT && list != SAVED_UNDECIDED && list != SAVED_ROUNDED;
    struct saved_cell saved = restorer->saved_flags[heap] & HEAP_ON_REQUEST
                                  ? (struct saved_cell){block->cell, NO_CELL}
                                  : saved_cell_at(restorer, block->cell, fields);
    if (replayer->heaps[heap].sample_bytes && list != SAVED_ROUNDED &&
        !(block->weight >= 1 && block->weight < 1e30F))
        cursor_fail(fields);
    if (fields->failed)
        return;
    block->cell = !replayer->heaps[heap].wanted ? saved.node
                  : saved.cell != NO_CELL
                      ? saved.cell
                      : earlier_cell(replayer, heap, saved.node, block->size, is_live);
    if (is_live && list != SAVED_RANGES && replayer->heaps[heap].wanted && replayer->watcher &&
        replayer->watcher->takes_blocks)
        show_block(replayer, heap, block);
}

static bool store_block(struct replayer *replayer, struct heap_state *heap, enum saved_list list,
                        struct listed_range range) {
    struct collected *collected = heap->collected;
    if (list == SAVED_RANGES)
        return heap->ranges && ranges_restore(heap->ranges, range);
    if (list >= SAVED_NURSERY && !collected)
        return false;
    if (list == SAVED_NURSERY)
        collected_add_pooled(collected, range.block);
    else if (list == SAVED_FINALIZED)
        g_array_append_val(collected->finalized, range.block);
    else
        blocks_put(list == SAVED_LIVE        ? &heap->blocks
                   : list == SAVED_ROUNDED   ? &replayer->rounded
                   : list == SAVED_SURVIVORS ? &collected->survivors
                   : list == SAVED_RECENT    ? &collected->recent
                                             : &collected->undecided,
                   range.block);
    return true;
}

static void read_blocks(struct restorer *restorer, struct cursor *fields) {
    struct replayer *replayer = restorer->replayer;
    uint32_t id = read_id(fields), list = read_id(fields);
    /* A heap is unknown only if the catalog is damaged, and that is reported. */
    if (id >= replayer->heap_count || list > SAVED_FINALIZED || restorer->share == PLACE_ONLY ||
        has_lost_frees(restorer, id))
        return;
    struct heap_state *heap = &replayer->heaps[id];
    if (list == SAVED_FINALIZED && heap->collected)
        heap->collected->is_finalizing = true;
    for (uint64_t address = 0; cursor_left(fields);) {
        struct block block = {address += read_signed(fields)};
        block.size = cursor_varint(fields);
        block.cell = read_id(fields);
        block.thread = read_id(fields);
        uint64_t first = list == SAVED_RANGES ? address - cursor_varint(fields) : 0;
        if (list != SAVED_SURVIVORS)
            place_block(restorer, id, list, &block, fields);
        if (fields->failed || !address ||
            !store_block(replayer, heap, list, (struct listed_range){block, first}))
            cursor_fail(fields);
    }
}

/* Finds the hosts among the blocks. If the cells were made from the blocks, their hosts have lent
 * nothing yet, and so the guests are added anew. */
static void nest_blocks(struct restorer *restorer) {
    struct replayer *replayer = restorer->replayer;
    restorer->has_blocks = true;
    g_clear_pointer(&replayer->nesting, nesting_free);
    nesting_grow(replayer);
    if (replayer->nesting && restorer->share == LIVE_BLOCKS)
        nesting_add_guests(replayer);
}

static void read_loan(struct restorer *restorer, struct cursor *fields) {
    struct loan loan = {read_id(fields)};
    loan.host.address = cursor_varint(fields);
    loan.host.size = cursor_varint(fields);
    loan.host.cell = saved_cell_at(restorer, cursor_varint(fields), fields).cell;
    loan.most_lent = cursor_varint(fields);
    loan.guest_heap = read_id(fields);
    loan.guest_address = cursor_varint(fields);
    loan.guest_bytes = cursor_varint(fields);
    /* A loan does not fit if the query wants other heaps, and then the query is refused. */
    if (loan.host.cell != NO_CELL)
        nesting_restore(restorer->replayer, &loan);
}

static void read_chronicle(struct chronicle *chronicle, struct cursor *fields) {
    uint64_t shift = cursor_varint(fields);
    if (shift < CHRONICLE_FIRST_SHIFT || shift > CHRONICLE_LAST_SHIFT)
        cursor_fail(fields);
    else
        chronicle->shift = (unsigned)shift;
    chronicle->peak_step = read_id(fields);
}

static void read_step(struct restorer *restorer, struct cursor *fields) {
    if (restorer->chronicle->steps->len >= CHRONICLE_MOST_STEPS) {
        cursor_fail(fields);
        return;
    }
    GArray *changes = g_array_new(false, false, sizeof(struct cell_change));
    for (uint64_t number = 0; cursor_left(fields);) {
        number += cursor_varint(fields);
        struct cell_change change = {saved_cell_at(restorer, number, fields).cell};
        change.live_bytes = read_signed(fields);
        change.uncollected_bytes = read_signed(fields);
        change.allocations = read_signed(fields);
        change.bytes = read_signed(fields);
        if (change.cell != NO_CELL)
            g_array_append_val(changes, change);
    }
    changes_join(changes);
    chronicle_add_step(restorer->chronicle, changes);
}

static void read_record(struct restorer *restorer, enum saved_kind kind, struct cursor *fields) {
    if (kind > SAVED_BLOCKS && !restorer->has_blocks)
        nest_blocks(restorer);
    switch (kind) {
    case SAVED_RUN:
        return read_run(restorer, fields);
    case SAVED_STREAM:
        return read_stream(restorer, fields);
    case SAVED_THREAD:
        return read_thread(restorer->replayer, fields);
    case SAVED_REGION:
        return read_region(&restorer->replayer->regions, fields);
    case SAVED_HEAP:
        return read_heap(restorer, fields);
    case SAVED_MAPPING:
        return read_mapping(restorer, fields);
    case SAVED_CELL:
        return read_cell(restorer, fields);
    case SAVED_BLOCKS:
        return read_blocks(restorer, fields);
    case SAVED_LOAN:
        return read_loan(restorer, fields);
    case SAVED_CHRONICLE:
        return read_chronicle(restorer->chronicle, fields);
    case SAVED_STEP:
        return read_step(restorer, fields);
    case SAVED_END:
        return;
    }
}

static bool read_records(struct restorer *restorer, GBytes *bytes) {
    struct cursor cursor = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    uint64_t last = 0;
    while (cursor_left(&cursor)) {
        uint64_t kind = cursor_varint(&cursor);
        struct cursor fields = cursor_block(&cursor);
        if (kind > SAVED_END)
            continue;
        if (last ? kind < MAX(last, SAVED_STREAM) : kind != SAVED_RUN)
            return false;
        read_record(restorer, (enum saved_kind)(last = kind), &fields);
        if (fields.failed)
            return false;
    }
    return !cursor.failed && last == SAVED_END;
}

static void take_chronicle(struct restorer *restorer) {
    struct replayer *replayer = restorer->replayer;
    struct timeline *timeline = &restorer->playback->timeline;
    if (timeline->chronicle) {
        chronicle_free(timeline->chronicle);
        timeline->chronicle = g_steal_pointer(&restorer->chronicle);
        return;
    }
    chronicle_fill_trends(restorer->chronicle, &timeline->trends, replayer->cells,
                          replayer->last_stamp);
    if (replayer->watcher)
        chronicle_show(restorer->chronicle, replayer);
}

uint64_t checkpoint_stamp(struct trace *trace) {
    g_autoptr(GBytes) bytes = trace_load_checkpoint(trace);
    if (!bytes)
        return 0;
    struct cursor cursor = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    uint64_t kind = cursor_varint(&cursor);
    struct cursor fields = cursor_block(&cursor);
    return kind == SAVED_RUN && cursor_varint(&fields) == CHECKPOINT_VERSION
               ? cursor_varint(&fields)
               : 0;
}

bool checkpoint_restore(struct playback *playback, struct trace *trace) {
    g_autoptr(GBytes) bytes = trace_load_checkpoint(trace);
    if (!bytes)
        return false;
    struct replayer *replayer = &playback->replayer;
    g_autoptr(GArray) cells = g_array_new(false, false, sizeof(struct saved_cell));
    g_autofree unsigned *saved_flags = g_new0(unsigned, replayer->heap_count + 1);
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    struct restorer restorer = {playback,
                                replayer,
                                .cells = cells,
                                .saved_flags = saved_flags,
                                .chronicle = chronicle_new(replayer->catalog->start_stamp),
                                .contents.threads = threads};
    bool is_sound = read_records(&restorer, bytes);
    restorer.contents.is_whole = restorer.share == WHOLE_RUN;
    playback->folded.has_merged_threads = playback->merged_below && restorer.share == WHOLE_RUN;
    playback->folded.refusal =
        is_sound ? refusal_for(playback, trace, &restorer.contents)
                 : intern_printf("the checkpoint in %s is damaged, or is from a newer alloctrace. "
                                 "Copy the trace again, or upgrade alloctrace.",
                                 trace->path);
    if (!playback->folded.refusal && restorer.share == WHOLE_RUN)
        take_chronicle(&restorer);
    g_clear_pointer(&restorer.chronicle, chronicle_free);
    return true;
}
