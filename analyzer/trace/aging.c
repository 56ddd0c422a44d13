#include "trace/aging.h"

#include "base/bytes.h"
#include "trace/catalog.h"

enum { PERIODS = 512, PROCESSES_OF_A_KIND = 4096, LARGE_SEGMENT = 256 << 10 };

struct aging {
    uint64_t start_stamp;
    GArray *memory, *collections; /* of all the segments, in their order */
    GByteArray *stays;            /* a flag for each memory reading */
    guint memory_seen, collections_seen;
    uint64_t processes_left[PROCESS_UNTRACED + 1];
    GHashTable *notes;
};

/* Reads the next record. `whole` is all of its bytes. */
static bool next_record(struct cursor *cursor, uint64_t *kind, struct cursor *fields,
                        struct cursor *whole) {
    if (!cursor_left(cursor))
        return false;
    const uint8_t *start = cursor->at;
    *kind = cursor_varint(cursor);
    *fields = cursor_block(cursor);
    *whole = cursor_over(start, (size_t)(cursor->at - start));
    return true;
}

static uint64_t *processes_left(struct aging *aging, struct cursor fields) {
    cursor_varint(&fields);
    uint64_t event = cursor_varint(&fields);
    return &aging->processes_left[MIN(event, PROCESS_UNTRACED)];
}

static void survey(struct aging *aging, GBytes *bytes) {
    struct cursor cursor = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    struct cursor fields, whole;
    for (uint64_t kind; next_record(&cursor, &kind, &fields, &whole);) {
        if (kind == RECORD_MEMORY) {
            struct memory_usage usage = memory_usage_read(&fields);
            g_array_append_val(aging->memory, usage);
        } else if (kind == RECORD_COLLECTION) {
            struct collection collection = collection_read(&fields);
            g_array_append_val(aging->collections, collection);
        } else if (kind == RECORD_PROCESS) {
            ++*processes_left(aging, fields);
        }
    }
}

/* A period's length is a power of two, so that those of a later fold are made of whole ones. */
static uint64_t period_of(const struct aging *aging, uint64_t stamp, uint64_t last_stamp) {
    uint64_t span = last_stamp - MIN(last_stamp, aging->start_stamp);
    return (stamp - MIN(stamp, aging->start_stamp)) >> g_bit_storage(span / PERIODS);
}

/* The anonymous memory that a rise of the kernel's high-water mark shows, or 0. */
static uint64_t hidden_peak(const struct memory_usage *all, guint i) {
    if (!i || all[i].peak <= all[i - 1].peak)
        return 0;
    return all[i].peak - MIN(all[i].peak, MAX(all[i].file, all[i - 1].file));
}

static void choose_readings(struct aging *aging) {
    const struct memory_usage *all = (const void *)aging->memory->data;
    guint count = aging->memory->len;
    g_byte_array_set_size(aging->stays, count);
    uint8_t *stays = aging->stays->data;
    for (guint first = 0, end; first < count; first = end) {
        uint64_t last = all[count - 1].stamp, period = period_of(aging, all[first].stamp, last);
        guint anonymous = first, file = first, hidden = first;
        for (end = first; end < count && period_of(aging, all[end].stamp, last) == period; end++) {
            stays[end] = end == 0;
            anonymous = all[end].anonymous > all[anonymous].anonymous ? end : anonymous;
            file = all[end].file > all[file].file ? end : file;
            hidden = hidden_peak(all, end) > hidden_peak(all, hidden) ? end : hidden;
        }
        stays[anonymous] = stays[file] = stays[end - 1] = true;
        if (hidden_peak(all, hidden))
            stays[hidden] = stays[hidden - 1] = true;
    }
}

/* Adds each collection to the next, if that is of the same heap and period. Its count is then 0. */
static void join_collections(struct aging *aging) {
    struct collection *all = (struct collection *)aging->collections->data;
    for (guint i = 1, count = aging->collections->len; i < count; i++) {
        struct collection *earlier = &all[i - 1], *later = &all[i];
        uint64_t last = all[count - 1].stamp;
        if (earlier->heap != later->heap ||
            period_of(aging, earlier->stamp, last) != period_of(aging, later->stamp, last))
            continue;
        later->pause_ns += earlier->pause_ns;
        later->tracer_ns += earlier->tracer_ns;
        later->count += earlier->count;
        later->full_count += earlier->full_count;
        earlier->count = 0;
    }
}

static void put_collection(GByteArray *records, const struct collection *each) {
    const uint64_t numbers[] = {
        each->heap,
        each->stamp,
        each->end_stamp,
        each->pause_ns,
        each->tracer_ns,
        (each->is_full ? COLLECTION_FULL : 0) | (each->sees_old ? COLLECTION_SEES_OLD : 0),
        each->count - 1,
        each->full_count - each->is_full};
    g_autoptr(GByteArray) fields = g_byte_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        bytes_put_varint(fields, numbers[i]);
    bytes_put_varint(records, RECORD_COLLECTION);
    bytes_put_block(records, fields->data, fields->len);
}

static bool record_stays(struct aging *aging, uint64_t kind, struct cursor fields) {
    switch (kind) {
    case RECORD_MEMORY:
        return aging->stays->data[aging->memory_seen++];
    case RECORD_COUNTER:
        cursor_block(&fields);
        return cursor_varint(&fields) == 0;
    case RECORD_PROCESS:
        return (*processes_left(aging, fields))-- <= PROCESSES_OF_A_KIND;
    case RECORD_NOTE:
        return g_hash_table_add(aging->notes, g_bytes_new(fields.at, cursor_left(&fields)));
    default:
        return true;
    }
}

static void put_survivors(struct aging *aging, GBytes *bytes, GByteArray *records) {
    struct cursor cursor = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    struct cursor fields, whole;
    for (uint64_t kind; next_record(&cursor, &kind, &fields, &whole);) {
        if (kind == RECORD_COLLECTION) {
            const struct collection *each =
                &g_array_index(aging->collections, struct collection, aging->collections_seen++);
            if (each->count)
                put_collection(records, each);
        } else if (record_stays(aging, kind, fields)) {
            g_byte_array_append(records, whole.at, (guint)cursor_left(&whole));
        }
    }
}

/* Small segments of a stream are joined, under the last one's number. A large one that is left
 * unchanged is not compressed again. */
static bool put_segments(struct aging *aging, GByteArray *base, const struct trace *trace,
                         const GArray *segments, const GPtrArray *contents) {
    const struct segment *all = (const void *)segments->data;
    g_autoptr(GByteArray) records = g_byte_array_new();
    for (guint i = 0; i < segments->len; i++) {
        GBytes *bytes = contents->pdata[i];
        put_survivors(aging, bytes, records);
        if (!records->len || (records->len < LARGE_SEGMENT && i + 1 < segments->len &&
                              all[i + 1].chunk.stream == all[i].chunk.stream &&
                              all[i + 1].chunk.size < LARGE_SEGMENT))
            continue;
        if (records->len != g_bytes_get_size(bytes) ||
            memcmp(records->data, g_bytes_get_data(bytes, NULL), records->len) != 0)
            base_add(base, all[i].chunk, records->data, records->len);
        else if (!base_copy(base, trace->slabs, &all[i]))
            return false;
        g_byte_array_set_size(records, 0);
    }
    return true;
}

bool aging_add_catalog(GByteArray *base, struct trace *trace, const GArray *segments) {
    g_autoptr(GPtrArray) contents = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autoptr(GArray) memory = g_array_new(false, false, sizeof(struct memory_usage));
    g_autoptr(GArray) collections = g_array_new(false, false, sizeof(struct collection));
    g_autoptr(GByteArray) stays = g_byte_array_new();
    g_autoptr(GHashTable) notes =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    struct aging aging = {trace->header.start_stamp, memory, collections, stays, .notes = notes};
    for (guint i = 0; i < segments->len; i++) {
        GBytes *bytes = trace_load(trace, &g_array_index(segments, struct segment, i));
        if (!bytes)
            return false;
        g_ptr_array_add(contents, bytes);
        survey(&aging, bytes);
    }
    choose_readings(&aging);
    join_collections(&aging);
    return put_segments(&aging, base, trace, segments, contents);
}
