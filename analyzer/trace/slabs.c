#include "trace/slabs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct piece {
    uint64_t start; /* the first offset that it holds */
    uint64_t place; /* of its slab in the file */
    struct trace_slab head;
    uint8_t *copy;
    uint64_t copied;
};

static void piece_free(gpointer piece) {
    g_free(((struct piece *)piece)->copy);
    g_free(piece);
}

static bool read_file(const struct slabs *slabs, void *into, size_t size, uint64_t offset) {
    if (offset > slabs->file_size || size > slabs->file_size - offset)
        return false;
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(slabs->fd, (char *)into + done, size - done,
                            (off_t)(slabs->file_start + offset + done));
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

static uint64_t read_generation(const struct slabs *slabs) {
    uint64_t generation = 0;
    read_file(slabs, &generation, sizeof generation,
              sizeof(struct trace_header) + offsetof(struct trace_keep, generation));
    return generation;
}

/* Reads the page again if a fold ended meanwhile, so that the generation and its fold agree. */
static bool read_keep(struct slabs *slabs) {
    struct trace_keep keep;
    uint64_t generation;
    do {
        generation = read_generation(slabs);
        if (!read_file(slabs, &keep, sizeof keep, sizeof(struct trace_header)))
            return false;
    } while (read_generation(slabs) != generation);
    if (keep.slab_size < SLAB_SMALLEST || keep.slab_size > keep.size / 2 ||
        keep.size > BASE_START / 2 || keep.folds[generation % 2].log_start > BASE_START / 2 ||
        (slabs->keep.slab_size && keep.slab_size != slabs->keep.slab_size))
        return false;
    slabs->keep = keep;
    return true;
}

struct slabs *slabs_new(int fd, uint64_t file_start, uint64_t file_size, bool copies) {
    struct slabs *slabs = g_new(struct slabs, 1);
    *slabs = (struct slabs){
        fd, file_start, file_size, copies,
        .pieces = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, piece_free)};
    if (!read_keep(slabs))
        g_clear_pointer(&slabs, slabs_free);
    return slabs;
}

void slabs_free(struct slabs *slabs) {
    g_hash_table_unref(slabs->pieces);
    g_free(slabs);
}

static struct piece *piece_at(const struct slabs *slabs, uint64_t offset) {
    uint64_t start = offset - offset % BASE_START % slab_capacity(&slabs->keep);
    return g_hash_table_lookup(slabs->pieces, &start);
}

static uint64_t present_size(const struct slabs *slabs) {
    struct stat status = {0};
    fstat(slabs->fd, &status);
    uint64_t size = (uint64_t)status.st_size;
    return MIN(size - MIN(size, slabs->file_start), slabs->file_size);
}

static void find_pieces(struct slabs *slabs, uint64_t size) {
    uint64_t capacity = slab_capacity(&slabs->keep);
    for (uint64_t place = SLABS_START; place < size; place += slabs->keep.slab_size) {
        struct piece piece = {.place = place};
        if (!read_file(slabs, &piece.head, sizeof piece.head, place) ||
            !slab_is_sound(&piece.head) || piece.head.number >= BASE_START / capacity ||
            (piece.head.generation && piece.head.generation != slabs->generation))
            continue;
        piece.start = (piece.head.generation ? BASE_START : 0) + piece.head.number * capacity;
        /* Beyond the log's end there may be a slab that an exec has left, and will give back. */
        if ((piece.head.generation || piece.start < slabs->log_end) &&
            !piece_at(slabs, piece.start))
            g_hash_table_add(slabs->pieces, g_memdup2(&piece, sizeof piece));
    }
}

/* Copies what is not copied yet, oldest first, as a fold would free it. A slab's head is erased
 * before the slab is reused, so a copy is sound if the head is the same after it. Returns false if
 * some part is missing. */
static bool copy_range(struct slabs *slabs, uint64_t from, uint64_t to) {
    uint64_t capacity = slab_capacity(&slabs->keep);
    bool is_whole = true;
    for (uint64_t at = from - from % BASE_START % capacity; from < to && at < to; at += capacity) {
        struct piece *piece = piece_at(slabs, at);
        uint64_t size = MIN(capacity, to - at);
        is_whole &= piece != NULL;
        if (!piece || !slabs->copies || size <= piece->copied)
            continue;
        struct trace_slab head;
        piece->copy = g_realloc(piece->copy, size);
        if (read_file(slabs, piece->copy + piece->copied, size - piece->copied,
                      piece->place + sizeof head + piece->copied) &&
            read_file(slabs, &head, sizeof head, piece->place) &&
            memcmp(&head, &piece->head, sizeof head) == 0)
            piece->copied = size;
        else
            is_whole = false;
    }
    return is_whole;
}

/* A reader that follows the trace for long lets go of the log that lies far behind it. */
static gboolean is_folded(gpointer start, gpointer piece, gpointer limit) {
    return *(uint64_t *)start < *(uint64_t *)limit;
}

bool slabs_update(struct slabs *slabs, uint64_t from, uint64_t *end) {
    read_keep(slabs);
    uint64_t generation = slabs->keep.generation;
    struct trace_fold fold = slabs->keep.folds[generation % 2];
    read_file(slabs, end, sizeof *end, offsetof(struct trace_header, end));
    uint64_t size = present_size(slabs), capacity = slab_capacity(&slabs->keep);
    slabs->log_end = MIN(*end, fold.log_start + size + MIN(size, fold.log_start % capacity));
    bool begins = from == 0;
    if (begins) {
        g_hash_table_remove_all(slabs->pieces);
        slabs->generation = generation;
        slabs->fold = (struct trace_fold){fold.log_start, MIN(fold.base_size, size)};
        from = fold.log_start;
    }
    if (from < fold.log_start - fold.log_start % capacity)
        return false;
    g_hash_table_foreach_remove(slabs->pieces, is_folded,
                                &(uint64_t){from - MIN(from, 2 * size + capacity)});
    find_pieces(slabs, size);
    bool has_base = !begins || copy_range(slabs, BASE_START, BASE_START + slabs->fold.base_size);
    bool has_log = copy_range(slabs, from, slabs->log_end);
    /* What is missing although no fold has ended is damage, which the caller will meet. */
    return (has_base && has_log && slabs->log_end == *end) || read_generation(slabs) == generation;
}

bool slabs_read(const struct slabs *slabs, void *into, size_t size, uint64_t offset) {
    for (size_t done = 0, part; done < size; done += part) {
        const struct piece *piece = piece_at(slabs, offset + done);
        if (!piece)
            return false;
        uint64_t within = offset + done - piece->start;
        part = MIN(size - done, slab_capacity(&slabs->keep) - within);
        if (slabs->copies ? within + part > piece->copied
                          : !read_file(slabs, (char *)into + done, part,
                                       piece->place + sizeof piece->head + within))
            return false;
        if (slabs->copies)
            memcpy((char *)into + done, piece->copy + within, part);
    }
    return true;
}

bool slabs_is_locked(int fd, int byte) {
    struct flock lock = {.l_type = F_RDLCK, .l_start = byte, .l_len = 1};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
