#include "trace/snapshot.h"

#include "trace/cursor.h"

#define ARRAY_OF(type) g_array_new(false, true, sizeof(type))
#define LAST(array, type) (&g_array_index(array, type, (array)->len - 1))

static void thread_deinit(gpointer element) {
    struct snapshot_thread *thread = element;
    g_array_unref(thread->registers);
    g_array_unref(thread->frames);
}

static void snapshot_free(gpointer element) {
    struct snapshot *snapshot = element;
    g_array_unref(snapshot->mappings);
    g_array_unref(snapshot->pages);
    g_array_unref(snapshot->threads);
    g_array_unref(snapshot->roots);
    g_array_unref(snapshot->locals);
    g_free(snapshot);
}

static uint64_t read_below(struct cursor *fields, uint64_t limit) {
    uint64_t value = cursor_varint(fields);
    return value < limit ? value : cursor_fail(fields);
}

static void read_range(struct cursor *fields, uint64_t *start, uint64_t *end) {
    *start = cursor_varint(fields);
    if (__builtin_add_overflow(*start, cursor_varint(fields), end))
        *start = *end = cursor_fail(fields);
}

static void read_mapping(GArray *mappings, struct cursor *fields) {
    struct snapshot_mapping mapping;
    read_range(fields, &mapping.start, &mapping.end);
    mapping.flags = (unsigned)cursor_varint(fields);
    mapping.kind = (enum mapping_kind)read_below(fields, MAPPING_KINDS);
    mapping.file_offset = cursor_varint(fields);
    mapping.resident_bytes = cursor_varint(fields);
    mapping.swapped_bytes = cursor_varint(fields);
    mapping.path = cursor_text(fields);
    if (MAX(mapping.resident_bytes, mapping.swapped_bytes) > mapping.end - mapping.start ||
        (mappings->len && mapping.start < LAST(mappings, struct snapshot_mapping)->end))
        cursor_fail(fields);
    g_array_append_val(mappings, mapping);
}

static void read_pages(GArray *pages, struct cursor *fields) {
    struct page_run run;
    read_range(fields, &run.start, &run.end);
    run.state = (enum page_state)read_below(fields, PAGE_STATES);
    if (run.state == PAGE_ABSENT || (pages->len && run.start < LAST(pages, struct page_run)->end))
        cursor_fail(fields);
    g_array_append_val(pages, run);
}

static void read_thread(GArray *threads, struct cursor *fields) {
    struct snapshot_thread thread = {.registers = ARRAY_OF(struct snapshot_register),
                                     .frames = ARRAY_OF(struct snapshot_frame)};
    thread.id = (uint32_t)read_below(fields, TRACE_MAX_ID);
    thread.tid = (uint32_t)cursor_varint(fields);
    thread.stop = (enum thread_stop)read_below(fields, THREAD_STOPS);
    thread.stack_pointer = cursor_varint(fields);
    read_range(fields, &thread.stack_start, &thread.stack_end);
    thread.thread_pointer = cursor_varint(fields);
    read_range(fields, &thread.locals_start, &thread.locals_end);
    thread.node = (uint32_t)read_below(fields, TRACE_MAX_ID);
    g_array_append_val(threads, thread);
}

static void read_register(struct snapshot_thread *thread, struct cursor *fields) {
    struct snapshot_register held = {.name = cursor_text(fields)};
    held.value = cursor_varint(fields);
    g_array_append_val(thread->registers, held);
}

static void read_frame(struct snapshot_thread *thread, struct cursor *fields) {
    struct snapshot_frame frame;
    read_range(fields, &frame.start, &frame.end);
    frame.node = (uint32_t)read_below(fields, TRACE_MAX_ID);
    g_array_append_val(thread->frames, frame);
}

static void read_root(GArray *roots, struct cursor *fields) {
    struct snapshot_root root;
    read_range(fields, &root.start, &root.end);
    root.module = cursor_text(fields);
    root.name = cursor_text(fields);
    root.file = cursor_text(fields);
    g_array_append_val(roots, root);
}

static void read_locals(GArray *all, struct cursor *fields) {
    struct snapshot_locals locals = {.module = cursor_varint(fields)};
    locals.distance = cursor_varint(fields);
    locals.size = cursor_varint(fields);
    g_array_append_val(all, locals);
}

static void read_record(struct snapshot *snapshot, uint64_t kind, struct cursor *fields) {
    GArray *threads = snapshot->threads;
    switch (kind) {
    case SNAPSHOT_BEGIN:
        snapshot->stamp = cursor_varint(fields);
        snapshot->moment = (enum snapshot_moment)read_below(fields, SNAPSHOT_AT_TEARDOWN + 1);
        snapshot->at_exit = snapshot->moment != SNAPSHOT_ON_REQUEST;
        return;
    case SNAPSHOT_MAPPING:
        return read_mapping(snapshot->mappings, fields);
    case SNAPSHOT_PAGES:
        return read_pages(snapshot->pages, fields);
    case SNAPSHOT_THREAD:
        return read_thread(threads, fields);
    case SNAPSHOT_REGISTER:
        return threads->len ? read_register(LAST(threads, struct snapshot_thread), fields)
                            : (void)cursor_fail(fields);
    case SNAPSHOT_FRAME:
        return threads->len ? read_frame(LAST(threads, struct snapshot_thread), fields)
                            : (void)cursor_fail(fields);
    case SNAPSHOT_ROOT:
        return read_root(snapshot->roots, fields);
    case SNAPSHOT_LOCALS:
        return read_locals(snapshot->locals, fields);
    case SNAPSHOT_END:
        snapshot->end_stamp = cursor_varint(fields);
        /* A pointer takes two bytes at least, so a reader may size its arrays by this count. */
        snapshot->pointer_count =
            read_below(fields, (uint64_t)snapshot->segment_count * SNAPSHOT_MAX_SEGMENT / 2);
        snapshot->unread_bytes = cursor_varint(fields);
        snapshot->knows_pages = !(cursor_varint(fields) & SNAPSHOT_PAGES_UNKNOWN);
        return;
    default:
        return;
    }
}

static const struct segment *segment_at(const struct trace *trace, guint index) {
    return &g_array_index(trace->snapshot_segments, struct segment, index);
}

static bool read_records(struct snapshot *snapshot, struct trace *trace,
                         const struct segment *segment) {
    g_autoptr(GBytes) bytes = trace_load(trace, segment);
    if (!bytes)
        return false;
    struct cursor cursor = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    while (cursor_left(&cursor)) {
        uint64_t kind = cursor_varint(&cursor);
        struct cursor fields = cursor_block(&cursor);
        read_record(snapshot, kind, &fields);
        if (fields.failed) {
            trace_count_damage(trace, segment->offset);
            return false;
        }
    }
    return true;
}

/* Returns NULL unless the segments are a whole snapshot. */
static struct snapshot *read_snapshot(struct trace *trace, guint first, guint count) {
    struct snapshot *snapshot = g_new(struct snapshot, 1);
    *snapshot = (struct snapshot){.mappings = ARRAY_OF(struct snapshot_mapping),
                                  .pages = ARRAY_OF(struct page_run),
                                  .threads = ARRAY_OF(struct snapshot_thread),
                                  .roots = ARRAY_OF(struct snapshot_root),
                                  .locals = ARRAY_OF(struct snapshot_locals),
                                  .first_segment = first,
                                  .segment_count = count};
    g_array_set_clear_func(snapshot->threads, thread_deinit);
    bool is_sound = true;
    for (guint i = 0; i < count && is_sound; i++) {
        const struct segment *segment = segment_at(trace, first + i);
        is_sound = segment->chunk.sequence == i && (segment->chunk.kind == CHUNK_POINTERS ||
                                                    read_records(snapshot, trace, segment));
    }
    if (is_sound && snapshot->stamp && snapshot->end_stamp >= snapshot->stamp)
        return snapshot;
    snapshot_free(snapshot);
    return NULL;
}

static int compare_stamps(gconstpointer left, gconstpointer right) {
    const struct snapshot *a = *(struct snapshot *const *)left;
    const struct snapshot *b = *(struct snapshot *const *)right;
    return (a->stamp > b->stamp) - (a->stamp < b->stamp);
}

GPtrArray *snapshots_read(struct trace *trace, unsigned *partial) {
    GPtrArray *snapshots = g_ptr_array_new_with_free_func(snapshot_free);
    unsigned left_out = 0;
    for (guint first = 0, end = 0; first < trace->snapshot_segments->len; first = end) {
        while (end < trace->snapshot_segments->len &&
               segment_at(trace, end)->chunk.stream == segment_at(trace, first)->chunk.stream)
            end++;
        struct snapshot *snapshot = read_snapshot(trace, first, end - first);
        if (snapshot)
            g_ptr_array_add(snapshots, snapshot);
        else
            left_out++;
    }
    if (partial)
        *partial = left_out;
    g_ptr_array_sort(snapshots, compare_stamps);
    return snapshots;
}

/* The index of the first range that ends above the address. Each element of `ranges` begins with
 * its start and its end. */
static guint first_ending_above(GArray *ranges, uint64_t address) {
    size_t stride = g_array_get_element_size(ranges);
    guint low = 0, high = ranges->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        const uint64_t *bounds = (const void *)(ranges->data + middle * stride);
        if (bounds[1] > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const struct snapshot_mapping *snapshot_mapping_at(const struct snapshot *snapshot,
                                                   uint64_t address) {
    const struct snapshot_mapping *all = (const void *)snapshot->mappings->data;
    guint index = first_ending_above(snapshot->mappings, address);
    return index < snapshot->mappings->len && all[index].start <= address ? &all[index] : NULL;
}

uint64_t snapshot_bytes_in_state(const struct snapshot *snapshot, uint64_t start, uint64_t end,
                                 enum page_state state) {
    if (end <= start)
        return 0;
    const struct page_run *runs = (const void *)snapshot->pages->data;
    uint64_t bytes = 0;
    for (guint i = first_ending_above(snapshot->pages, start);
         i < snapshot->pages->len && runs[i].start < end; i++)
        if (state == PAGE_ABSENT || runs[i].state == state)
            bytes += MIN(end, runs[i].end) - MAX(start, runs[i].start);
    return state == PAGE_ABSENT ? end - start - bytes : bytes;
}

bool snapshot_is_exact(const struct snapshot *snapshot) {
    for (guint i = 0; i < snapshot->threads->len; i++)
        if (g_array_index(snapshot->threads, struct snapshot_thread, i).stop != THREAD_STOPPED)
            return false;
    return !snapshot->unread_bytes;
}

/* Returns how many pointers it decoded, or -1 if the bytes are damaged. Each place must be above
 * `*last_place`, which it advances. */
static ssize_t decode_pointers(GBytes *bytes, struct pointer *batch, uint64_t *last_place) {
    struct cursor cursor = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    struct pointer pointer = {0};
    ssize_t count = 0;
    while (cursor_left(&cursor)) {
        pointer.place += cursor_varint(&cursor) * SNAPSHOT_WORD;
        uint64_t zigzag = cursor_varint(&cursor);
        pointer.target += zigzag >> 1 ^ -(zigzag & 1);
        if (cursor.failed || pointer.place <= *last_place)
            return -1;
        *last_place = pointer.place;
        batch[count++] = pointer;
    }
    return count;
}

bool snapshot_each_pointer(const struct snapshot *snapshot, struct trace *trace,
                           pointer_visitor *visit, void *context) {
    g_autofree struct pointer *batch = g_new(struct pointer, SNAPSHOT_MAX_SEGMENT / 2);
    uint64_t last_place = 0, left = snapshot->pointer_count;
    for (guint i = 0; i < snapshot->segment_count; i++) {
        const struct segment *segment = segment_at(trace, snapshot->first_segment + i);
        if (segment->chunk.kind != CHUNK_POINTERS)
            continue;
        g_autoptr(GBytes) bytes = trace_load(trace, segment);
        if (!bytes)
            return false;
        ssize_t count = decode_pointers(bytes, batch, &last_place);
        if (count < 0 || (uint64_t)count > left) {
            trace_count_damage(trace, segment->offset);
            return false;
        }
        left -= (uint64_t)count;
        visit(batch, (size_t)count, context);
    }
    return left == 0;
}
