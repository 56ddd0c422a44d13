#include "trace/trace.h"

#include <alloctrace/snapshot_format.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "trace/input.h"
#include "trace/slabs.h"
#include "trace/spool.h"

struct indexer {
    struct trace *trace;
    uint64_t position;
    GArray *rings;           /* of struct segment: found, and not read yet */
    GHashTable *ring_number; /* stream to 1 + the sequence number that its ring was read at */
    bool events_settled;
};

static bool read_file(const struct trace *trace, int fd, void *into, size_t size, uint64_t offset) {
    if (offset > trace->size || size > trace->size - offset)
        return false;
    for (size_t done = 0; done < size;) {
        ssize_t got =
            pread(fd, (char *)into + done, size - done, (off_t)(trace->base + offset + done));
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

/* The file that the writer has mapped, and so has the current header and rings. */
static int working_file(const struct trace *trace) {
    return trace->spool >= 0 ? trace->spool : trace->fd;
}

static bool read_mapped(const struct trace *trace, void *into, size_t size, uint64_t offset) {
    return read_file(trace, working_file(trace), into, size, offset);
}

/* Reads from a chunk that never changes. The writer may ship it and free it in the spool at any
 * moment, so what was read there counts only if it is still unshipped afterwards. */
static bool read_exactly(const struct trace *trace, void *into, size_t size, uint64_t offset) {
    if (trace->slabs)
        return slabs_read(trace->slabs, into, size, offset);
    uint64_t shipped;
    if (trace->spool >= 0 && offset >= trace->header.shipped &&
        read_mapped(trace, into, size, offset) &&
        read_mapped(trace, &shipped, sizeof shipped, offsetof(struct trace_header, shipped)) &&
        offset >= shipped)
        return true;
    return read_file(trace, trace->fd, into, size, offset);
}

static bool read_header_at(int fd, uint64_t base, const char *path, struct trace_header *header,
                           GError **error) {
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return FAIL(error, "%s is not a regular file. Name a trace file.", path);
    *header = (struct trace_header){0};
    ssize_t size = pread(fd, header, sizeof *header, (off_t)base);
    if (size < 0)
        return FAIL(error, "cannot read %s: %s.", path, g_strerror(errno));
    if (size == 0)
        return FAIL(error, "%s is empty. Record a trace with: alloctrace record -o FILE -- CMD",
                    path);
    if (memcmp(header->magic, TRACE_MAGIC, MIN((size_t)size, sizeof header->magic)) != 0)
        return FAIL(error,
                    "%s is not an alloctrace trace. To trace a program: alloctrace run -- CMD",
                    path);
    if (header->version > TRACE_VERSION)
        return FAIL(error,
                    "%s has format version %u, which is newer than this alloctrace reads (%d). "
                    "Upgrade alloctrace.",
                    path, header->version, TRACE_VERSION);
    if ((size_t)size < sizeof *header)
        return FAIL(error, "%s is cut short within its header, at %zd bytes. Copy it again, whole.",
                    path, size);
    if (header->checksum != trace_header_checksum(header) || header->size < sizeof *header)
        return FAIL(
            error, "the header of %s is damaged. Copy the trace again, or record a new one.", path);
    header->host[sizeof header->host - 1] = header->spool[sizeof header->spool - 1] = '\0';
    return true;
}

bool trace_read_header(int fd, const char *path, struct trace_header *header, GError **error) {
    return read_header_at(fd, 0, path, header, error);
}

bool trace_peek_header(const char *path, struct trace_header *header) {
    bool is_sound = input_peek(path, header, sizeof *header) &&
                    memcmp(header->magic, TRACE_MAGIC, sizeof header->magic) == 0 &&
                    header->version <= TRACE_VERSION &&
                    header->checksum == trace_header_checksum(header);
    header->host[sizeof header->host - 1] = '\0';
    return is_sound;
}

void trace_count_damage(struct trace *trace, uint64_t offset) {
    if (trace->damaged_parts++ == 0)
        trace->first_damage = offset % BASE_START;
}

static bool is_of_snapshot(const struct trace_chunk *chunk) {
    return chunk->kind == CHUNK_SNAPSHOT || chunk->kind == CHUNK_POINTERS;
}

static uint32_t greatest_size(const struct trace_chunk *chunk) {
    if (chunk->kind == CHUNK_EVENTS || chunk->kind == CHUNK_RING)
        return TRACE_MAX_EVENT_SEGMENT;
    return is_of_snapshot(chunk) ? SNAPSHOT_MAX_SEGMENT : TRACE_MAX_SEGMENT;
}

static bool chunk_is_sound(const struct trace_chunk *chunk) {
    return chunk->magic == TRACE_CHUNK_MAGIC && chunk->checksum == trace_chunk_checksum(chunk) &&
           MAX(chunk->size, chunk->stored_size) <= greatest_size(chunk);
}

/* The offset of the next word that looks like the start of a chunk, or `end`. */
static uint64_t skip_damage(const struct trace *trace, uint64_t offset, uint64_t end) {
    uint64_t words[512];
    for (offset += TRACE_CHUNK_ALIGNMENT; offset < end; offset += sizeof words) {
        size_t size = MIN(sizeof words, end - offset);
        if (!read_exactly(trace, words, size, offset))
            continue;
        for (size_t i = 0; i < size / sizeof *words; i++)
            if ((uint32_t)words[i] == TRACE_CHUNK_MAGIC)
                return offset + (uint64_t)i * sizeof *words;
    }
    return end;
}

static void add_segment(struct indexer *indexer, struct segment segment) {
    const struct trace_chunk *chunk = &segment.chunk;
    gpointer stream = GUINT_TO_POINTER(chunk->stream);
    if (chunk->kind == CHUNK_RING)
        g_array_append_val(indexer->rings, segment);
    else if (chunk->kind == CHUNK_CHECKPOINT &&
             (!indexer->trace->slabs || segment.offset > BASE_START))
        g_array_append_val(indexer->trace->checkpoint_segments, segment);
    else if (chunk->kind == CHUNK_CATALOG)
        g_array_append_val(indexer->trace->catalog_segments, segment);
    else if (is_of_snapshot(chunk) && !indexer->events_settled)
        g_array_append_val(indexer->trace->snapshot_segments, segment);
    else if (chunk->kind == CHUNK_EVENTS &&
             (!indexer->events_settled ||
              chunk->sequence + 1 <
                  GPOINTER_TO_UINT(g_hash_table_lookup(indexer->ring_number, stream))))
        g_array_append_val(indexer->trace->event_segments, segment);
    else if (segment.ring)
        g_bytes_unref(segment.ring);
}

static void index_up_to(struct indexer *indexer, uint64_t end) {
    struct trace *trace = indexer->trace;
    while (indexer->position < end) {
        struct segment segment = {.offset = indexer->position + sizeof segment.chunk};
        bool whole = read_exactly(trace, &segment.chunk, sizeof segment.chunk, indexer->position);
        if (whole ? !chunk_is_sound(&segment.chunk) : trace->slabs != NULL) {
            trace_count_damage(trace, indexer->position);
            indexer->position = skip_damage(trace, indexer->position, end);
        } else if (whole && trace_chunk_span(&segment.chunk) <= end - indexer->position) {
            indexer->position += trace_chunk_span(&segment.chunk);
            add_segment(indexer, segment);
        } else {
            break;
        }
    }
}

/* Returns the offset up to which there are chunks to read. */
static uint64_t find_end(struct indexer *indexer) {
    struct trace *trace = indexer->trace;
    if (trace->slabs) {
        trace->has_lost_place |= !slabs_update(trace->slabs, indexer->position, &trace->header.end);
        return trace->has_lost_place ? indexer->position : trace->slabs->log_end;
    }
    struct stat status = {0};
    read_mapped(trace, &trace->header.end, sizeof trace->header.end,
                offsetof(struct trace_header, end));
    fstat(working_file(trace), &status);
    return MIN(trace->header.end, trace->base ? trace->size : (uint64_t)status.st_size);
}

static void index_chunks(struct indexer *indexer) {
    struct trace *trace = indexer->trace;
    uint64_t end = find_end(indexer);
    trace->missing_bytes = trace->has_lost_place ? 0 : trace->header.end - end;
    index_up_to(indexer, end);
    /* After a normal end, the header accounts for every byte. */
    if (!trace->missing_bytes && !trace->running && !trace->has_lost_place &&
        (indexer->position != end ||
         (trace->header.ending == TRACE_EXITED && end == trace->header.size)))
        trace_count_damage(trace, indexer->position);
}

/* Indexes the base of a trace that has slabs, and goes on to the start of the log. */
static void index_base(struct indexer *indexer) {
    struct trace *trace = indexer->trace;
    trace->has_lost_place = !slabs_update(trace->slabs, 0, &trace->header.end);
    uint64_t end = BASE_START + trace->slabs->fold.base_size;
    indexer->position = BASE_START;
    index_up_to(indexer, end);
    if (indexer->position != end || (trace->slabs->generation && !trace->checkpoint_segments->len))
        trace_count_damage(trace, indexer->position);
    indexer->position = trace->slabs->fold.log_start;
}

/* Among slabs, rings are found by their chain. They are listed oldest first. */
static void index_chained_rings(struct trace *trace) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct segment));
    uint64_t at = 0;
    read_mapped(trace, &at, sizeof at, offsetof(struct trace_header, last_ring));
    for (struct segment ring = {0}; at; at = ring.chunk.previous_ring) {
        ring.offset = at + sizeof ring.chunk;
        if (!g_hash_table_add(seen, GSIZE_TO_POINTER(at)) ||
            !read_mapped(trace, &ring.chunk, sizeof ring.chunk, at) ||
            !chunk_is_sound(&ring.chunk) || ring.chunk.kind != CHUNK_RING) {
            trace_count_damage(trace, at);
            break;
        }
        g_array_append_val(found, ring);
    }
    g_array_set_size(trace->rings, 0);
    for (guint i = found->len; i-- > 0;)
        g_array_append_val(trace->rings, g_array_index(found, struct segment, i));
}

/* A spool has only the rings that were made since it was. */
static bool read_ring(const struct trace *trace, const struct segment *segment, void *into,
                      size_t size, uint64_t offset) {
    struct trace_chunk chunk;
    bool is_in_spool = trace->spool >= 0 &&
                       read_mapped(trace, &chunk, sizeof chunk, segment->offset - sizeof chunk) &&
                       chunk.magic == TRACE_CHUNK_MAGIC;
    return read_file(trace, is_in_spool ? trace->spool : trace->fd, into, size, offset);
}

/* Copies what the ring holds. It tries again if a live writer begins a new segment meanwhile. */
static GBytes *copy_ring(const struct trace *trace, const struct segment *segment,
                         struct trace_ring *ring) {
    enum { ATTEMPTS = 100 };
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        struct trace_ring before, after;
        if (!read_ring(trace, segment, &before, sizeof before, segment->offset) ||
            !read_ring(trace, segment, ring, sizeof *ring, segment->offset) ||
            sizeof *ring + ring->used > segment->chunk.stored_size)
            return NULL;
        g_autofree uint8_t *bytes = g_malloc(ring->used + 1);
        if (!read_ring(trace, segment, bytes, ring->used, segment->offset + sizeof *ring) ||
            !read_ring(trace, segment, &after, sizeof after, segment->offset))
            return NULL;
        if (after.sequence == before.sequence)
            return g_bytes_new_take(g_steal_pointer(&bytes), ring->used);
    }
    return NULL;
}

static void read_rings(struct indexer *indexer, enum chunk_kind kind) {
    for (guint i = 0; i < indexer->rings->len; i++) {
        struct segment segment = g_array_index(indexer->rings, struct segment, i);
        struct trace_ring ring = {0};
        segment.ring = copy_ring(indexer->trace, &segment, &ring);
        if (!segment.ring && kind == CHUNK_EVENTS)
            trace_count_damage(indexer->trace, segment.offset);
        if (!segment.ring || ring.kind != kind) {
            g_bytes_unref(segment.ring);
            continue;
        }
        g_hash_table_insert(indexer->ring_number, GUINT_TO_POINTER(segment.chunk.stream),
                            GUINT_TO_POINTER(ring.sequence + 1));
        segment.chunk = (struct trace_chunk){.kind = kind,
                                             .size = ring.used,
                                             .stream = segment.chunk.stream,
                                             .sequence = ring.sequence,
                                             .thread = ring.thread,
                                             .first_stamp = ring.first_stamp};
        if (ring.used)
            add_segment(indexer, segment);
        else
            g_bytes_unref(segment.ring);
    }
}

static int compare_segments(gconstpointer left, gconstpointer right) {
    const struct segment *a = left, *b = right;
    if (a->chunk.stream != b->chunk.stream)
        return a->chunk.stream < b->chunk.stream ? -1 : 1;
    if (a->chunk.sequence != b->chunk.sequence)
        return a->chunk.sequence < b->chunk.sequence ? -1 : 1;
    return (a->ring != NULL) - (b->ring != NULL);
}

/* A kill may leave a segment both in a chunk and in its ring. The copy in the ring is dropped. */
static void sort_and_drop_copies(GArray *segments) {
    g_array_sort(segments, compare_segments);
    struct segment *all = (struct segment *)segments->data;
    guint remaining = 0;
    for (guint i = 0; i < segments->len; i++) {
        struct segment segment = all[i];
        if (remaining && all[remaining - 1].chunk.stream == segment.chunk.stream &&
            all[remaining - 1].chunk.sequence == segment.chunk.sequence)
            continue;
        all[i] = all[remaining]; /* the copies gather at the end */
        all[remaining++] = segment;
    }
    g_array_set_size(segments, remaining);
}

/* Indexes the events first and the catalog last, so that the catalog covers all the events even in
 * a file that is still growing. */
static void build_index(struct trace *trace) {
    g_autoptr(GHashTable) ring_number = g_hash_table_new(NULL, NULL);
    struct indexer indexer = {trace, MAX(trace->indexed, trace->header.size), trace->rings,
                              ring_number, false};
    if (trace->slabs && !trace->indexed)
        index_base(&indexer);
    index_chunks(&indexer);
    trace->indexed = indexer.position;
    if (trace->slabs)
        index_chained_rings(trace);
    guint ring_count = trace->rings->len;
    read_rings(&indexer, CHUNK_EVENTS);
    indexer.events_settled = true;
    read_rings(&indexer, CHUNK_CATALOG);
    if (trace->running)
        index_chunks(&indexer);
    g_array_set_size(trace->rings, ring_count);
    sort_and_drop_copies(trace->event_segments);
    sort_and_drop_copies(trace->catalog_segments);
    sort_and_drop_copies(trace->snapshot_segments);
}

static void drop_ring_segments(GArray *segments) {
    for (guint i = segments->len; i-- > 0;)
        if (g_array_index(segments, struct segment, i).ring)
            g_array_remove_index_fast(segments, i);
}

void trace_refresh(struct trace *trace) {
    struct trace_header header;
    trace->running = trace_is_being_written(working_file(trace));
    if (read_header_at(working_file(trace), trace->base, trace->path, &header, NULL))
        trace->header = header;
    drop_ring_segments(trace->event_segments);
    drop_ring_segments(trace->catalog_segments);
    build_index(trace);
}

GBytes *trace_load_checkpoint(struct trace *trace) {
    const GArray *pieces = trace->checkpoint_segments;
    g_autoptr(GByteArray) whole = g_byte_array_new();
    for (guint i = 0; i < pieces->len; i++) {
        g_autoptr(GBytes) piece = trace_load(trace, &g_array_index(pieces, struct segment, i));
        if (!piece || g_bytes_get_size(piece) > G_MAXINT - whole->len)
            return NULL;
        g_byte_array_append(whole, g_bytes_get_data(piece, NULL), (guint)g_bytes_get_size(piece));
    }
    return pieces->len ? g_byte_array_free_to_bytes(g_steal_pointer(&whole)) : NULL;
}

static void segment_deinit(gpointer segment) { g_bytes_unref(((struct segment *)segment)->ring); }

static GArray *segments_new(void) {
    GArray *segments = g_array_new(false, false, sizeof(struct segment));
    g_array_set_clear_func(segments, segment_deinit);
    return segments;
}

bool trace_is_being_written(int fd) { return slabs_is_locked(fd, LOCK_OF_TRACER); }

static bool is_plausible(const struct trace *trace) {
    uint64_t size = 0, stored = 0;
    for (guint i = 0; i < trace->catalog_segments->len; i++) {
        size += g_array_index(trace->catalog_segments, struct segment, i).chunk.size;
        stored += g_array_index(trace->catalog_segments, struct segment, i).chunk.stored_size;
    }
    for (guint i = 0; i < trace->snapshot_segments->len; i++) {
        const struct segment *segment = &g_array_index(trace->snapshot_segments, struct segment, i);
        size += segment->chunk.kind == CHUNK_SNAPSHOT ? segment->chunk.size : 0;
        stored += segment->chunk.stored_size;
    }
    return trace_growth_is_plausible(size, stored);
}

struct trace *trace_open(const char *path, GError **error) {
    return trace_open_part(path, 0, INT64_MAX, error);
}

static bool open_slabs(struct trace *trace, bool is_steward, GError **error) {
    bool may_change =
        !is_steward && (trace->running || slabs_is_locked(trace->fd, LOCK_OF_STEWARD));
    trace->slabs = slabs_new(trace->fd, trace->base, trace->size, may_change);
    return trace->slabs ||
           FAIL(error, "the header of %s is damaged. Copy the trace again, or record a new one.",
                trace->path);
}

/* Takes the descriptor over. */
static struct trace *open_file(int fd, const char *path, uint64_t base, uint64_t size,
                               bool is_steward, GError **error) {
    struct trace *trace = g_new(struct trace, 1);
    *trace = (struct trace){.path = g_strdup(path),
                            .fd = fd,
                            .spool = base ? -1 : spool_open_of(fd, O_RDONLY),
                            .base = base,
                            .size = size,
                            .event_segments = segments_new(),
                            .catalog_segments = segments_new(),
                            .snapshot_segments = segments_new(),
                            .checkpoint_segments = segments_new(),
                            .rings = g_array_new(false, false, sizeof(struct segment)),
                            .decompressor = ZSTD_createDCtx()};
    trace->running = trace_is_being_written(working_file(trace));
    if (!read_header_at(working_file(trace), base, path, &trace->header, error) ||
        (trace->header.version == TRACE_VERSION_KEPT && !open_slabs(trace, is_steward, error))) {
        trace_close(trace);
        return NULL;
    }
    build_index(trace);
    if (is_plausible(trace))
        return trace;
    g_set_error(error, ALLOCTRACE_ERROR, 0,
                "%s is refused: its catalog would unpack to more than %d times its size, which no "
                "run writes. Record it again.",
                path, MOST_GROWTH);
    trace_close(trace);
    return NULL;
}

struct trace *trace_open_part(const char *path, uint64_t base, uint64_t size, GError **error) {
    enum { ATTEMPTS = 100 };
    if (!base)
        spool_collect(path);
    /* A fold may take a part away before it has been copied. */
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        int fd = input_open(path, error);
        struct trace *trace = fd < 0 ? NULL : open_file(fd, path, base, size, false, error);
        if (!trace || !trace->has_lost_place)
            return trace;
        trace_close(trace);
    }
    g_set_error(error, ALLOCTRACE_ERROR, 0,
                "%s is folded faster than it can be read. Pause it, or give a greater --keep.",
                path);
    return NULL;
}

struct trace *trace_open_as_steward(int fd, const char *path, GError **error) {
    return open_file(fcntl(fd, F_DUPFD_CLOEXEC, 0), path, 0, INT64_MAX, true, error);
}

void trace_close(struct trace *trace) {
    g_clear_pointer(&trace->slabs, slabs_free);
    g_array_unref(trace->checkpoint_segments);
    ZSTD_freeDCtx(trace->decompressor);
    g_array_unref(trace->event_segments);
    g_array_unref(trace->catalog_segments);
    g_array_unref(trace->snapshot_segments);
    g_array_unref(trace->rings);
    close(trace->fd);
    if (trace->spool >= 0)
        close(trace->spool);
    g_free(trace->path);
    g_free(trace);
}

GBytes *trace_load(struct trace *trace, const struct segment *segment) {
    if (segment->ring)
        return g_bytes_ref(segment->ring);
    const struct trace_chunk *chunk = &segment->chunk;
    g_autofree uint8_t *stored = g_malloc(chunk->stored_size + 1);
    if (read_exactly(trace, stored, chunk->stored_size, segment->offset) &&
        trace_checksum(stored, chunk->stored_size) == chunk->payload_checksum) {
        if (chunk->encoding == CHUNK_PLAIN)
            return g_bytes_new_take(g_steal_pointer(&stored), chunk->stored_size);
        g_autofree uint8_t *bytes = g_try_malloc(chunk->size + 1);
        if (bytes && chunk->encoding == CHUNK_ZSTD &&
            ZSTD_decompressDCtx(trace->decompressor, bytes, chunk->size, stored,
                                chunk->stored_size) == chunk->size)
            return g_bytes_new_take(g_steal_pointer(&bytes), chunk->size);
    }
    trace_count_damage(trace, segment->offset);
    return NULL;
}
