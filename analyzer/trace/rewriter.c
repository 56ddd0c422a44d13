#include "trace/rewriter.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

static bool write_at(int fd, const void *bytes, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (written <= 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

static void free_slab(const struct rewriter *rewriter, uint64_t slab) {
    struct trace_keep *keep = rewriter->keep;
    uint64_t offset = slab_offset(keep, slab);
    if (!write_at(rewriter->fd, &(struct trace_slab){0}, sizeof(struct trace_slab), offset))
        return;
    if (slab >= slabs_wanted(keep))
        fallocate(rewriter->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                  (off_t)keep->slab_size);
    slab_give_back(keep, slab);
}

/* Frees the slabs that the present fold has no use for, including any that an earlier steward left.
 * If the file has outgrown its size, the tracer is asked to shorten it. */
static void sweep(const struct rewriter *rewriter) {
    struct trace_keep *keep = rewriter->keep;
    uint64_t first = rewriter_fold(rewriter).log_start / slab_capacity(keep);
    for (uint64_t slab = 0, extent = slabs_extent(keep); slab < extent; slab++) {
        struct trace_slab head;
        if (pread(rewriter->fd, &head, sizeof head, (off_t)slab_offset(keep, slab)) ==
                sizeof head &&
            slab_is_sound(&head) &&
            (head.generation ? head.generation != keep->generation : head.number < first))
            free_slab(rewriter, slab);
    }
    struct stat status = {0};
    fstat(rewriter->fd, &status);
    if ((uint64_t)status.st_size > slab_offset(keep, MAX(slabs_wanted(keep), slabs_extent(keep))))
        __atomic_store_n(&keep->trim, TRIM_ASKED, __ATOMIC_SEQ_CST);
}

/* Withdraws a request to shorten the file, or waits until that is done. */
static void forbid_trimming(const struct rewriter *rewriter) {
    enum { NAP_US = 1000 };
    for (uint64_t state = TRIM_ASKED;
         !__atomic_compare_exchange_n(&rewriter->keep->trim, &state, TRIM_NONE, false,
                                      __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) &&
         state == TRIM_BEGUN && trace_is_being_written(rewriter->fd);
         state = TRIM_ASKED)
        g_usleep(NAP_US);
}

static void *map_if_unkept(int fd, const char *path) {
    struct trace_header header;
    struct flock lock = {.l_type = F_WRLCK, .l_start = LOCK_OF_STEWARD, .l_len = 1};
    if (!trace_read_header(fd, path, &header, NULL) || header.version != TRACE_VERSION_KEPT ||
        !trace_is_being_written(fd) || fcntl(fd, F_OFD_SETLK, &lock) != 0)
        return MAP_FAILED;
    struct slabs *slabs = slabs_new(fd, 0, INT64_MAX, false);
    if (!slabs)
        return MAP_FAILED;
    slabs_free(slabs);
    return mmap(NULL, SLABS_START, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

struct rewriter *rewriter_open(const char *path) {
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    struct trace_header *header = map_if_unkept(fd, path);
    if (header == MAP_FAILED) {
        close(fd);
        return NULL;
    }
    struct rewriter *rewriter = g_new(struct rewriter, 1);
    *rewriter = (struct rewriter){g_strdup(path), fd, header, (struct trace_keep *)(header + 1)};
    forbid_trimming(rewriter);
    sweep(rewriter);
    return rewriter;
}

void rewriter_free(struct rewriter *rewriter) {
    munmap(rewriter->header, SLABS_START);
    close(rewriter->fd);
    g_free(rewriter->path);
    g_free(rewriter);
}

bool rewriter_replace(struct rewriter *rewriter, const GByteArray *base, uint64_t log_start,
                      uint64_t *extent, GError **error) {
    struct trace_keep *keep = rewriter->keep;
    uint64_t generation = keep->generation + 1, capacity = slab_capacity(keep);
    int cause = 0;
    *extent = 0;
    forbid_trimming(rewriter);
    for (uint64_t done = 0; !cause && done < base->len; done += capacity) {
        struct trace_slab head = slab_head(generation, done / capacity);
        uint64_t slab = slab_take(keep), offset = slab_offset(keep, slab);
        *extent = MAX(*extent, slab + 1);
        if (!write_at(rewriter->fd, &head, sizeof head, offset) ||
            !write_at(rewriter->fd, base->data + done, MIN(capacity, base->len - done),
                      offset + sizeof head))
            cause = errno;
    }
    if (!cause) {
        keep->folds[generation % 2] = (struct trace_fold){log_start, base->len};
        __atomic_store_n(&keep->generation, generation, __ATOMIC_SEQ_CST);
    }
    sweep(rewriter);
    return !cause || FAIL(error, "%s.", g_strerror(cause));
}

bool rewriter_read_head(const struct slabs *slabs, uint64_t *offset, struct segment *segment) {
    *segment = (struct segment){.offset = *offset + sizeof segment->chunk};
    if (!slabs_read(slabs, &segment->chunk, sizeof segment->chunk, *offset) ||
        segment->chunk.checksum != trace_chunk_checksum(&segment->chunk))
        return false;
    *offset += trace_chunk_span(&segment->chunk);
    return true;
}

/* Returns the place of the payload. */
static uint8_t *add_head(GByteArray *base, const struct trace_chunk *chunk) {
    guint start = base->len;
    g_byte_array_set_size(base, start + (guint)trace_chunk_span(chunk));
    memset(base->data + base->len - TRACE_CHUNK_ALIGNMENT, 0, TRACE_CHUNK_ALIGNMENT);
    return mempcpy(base->data + start, chunk, sizeof *chunk);
}

void base_add(GByteArray *base, struct trace_chunk chunk, const void *bytes, size_t size) {
    enum { LEVEL = 1 };
    g_autofree uint8_t *packed = g_malloc(size + 1);
    size_t stored = ZSTD_compress(packed, size, bytes, size, LEVEL);
    bool is_packed = !ZSTD_isError(stored);
    chunk.magic = TRACE_CHUNK_MAGIC;
    chunk.encoding = is_packed ? CHUNK_ZSTD : CHUNK_PLAIN;
    chunk.size = (uint32_t)size;
    chunk.stored_size = (uint32_t)(is_packed ? stored : size);
    chunk.payload_checksum = trace_checksum(is_packed ? packed : bytes, chunk.stored_size);
    chunk.checksum = trace_chunk_checksum(&chunk);
    memcpy(add_head(base, &chunk), is_packed ? packed : bytes, chunk.stored_size);
}

bool base_copy(GByteArray *base, const struct slabs *slabs, const struct segment *segment) {
    return slabs_read(slabs, add_head(base, &segment->chunk), segment->chunk.stored_size,
                      segment->offset);
}
