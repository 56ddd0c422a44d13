#include "loading/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "replay/saved.h"

enum {
    FEWEST_EVENT_BYTES = 16 << 20, /* unpacked; fewer are replayed in about a tenth of a second */
    MOST_ENTRY_BYTES = 64 << 20,
    MOST_BYTES = 256 << 20,
    MOST_ENTRIES = 256,
};

static uint64_t event_bytes(const struct trace *trace) {
    uint64_t sum = 0;
    for (guint i = 0; i < trace->event_segments->len; i++)
        sum += g_array_index(trace->event_segments, struct segment, i).chunk.size;
    return sum;
}

static bool describe_file(GByteArray *bytes, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    const uint64_t numbers[] = {status.st_dev, status.st_ino, (uint64_t)status.st_size};
    const struct timespec times[] = {status.st_mtim, status.st_ctim};
    bytes_put_block(bytes, numbers, sizeof numbers);
    bytes_put_block(bytes, times, sizeof times);
    return true;
}

/* A chunk's header has the checksum of its payload. A ring has none, and is taken whole. */
static void describe_segments(GByteArray *bytes, const GArray *segments) {
    bytes_put_varint(bytes, segments->len);
    for (guint i = 0; i < segments->len; i++) {
        const struct segment *segment = &g_array_index(segments, struct segment, i);
        bytes_put_block(bytes, &segment->chunk, sizeof segment->chunk);
        if (segment->ring)
            bytes_put_varint(bytes, trace_checksum(g_bytes_get_data(segment->ring, NULL),
                                                   g_bytes_get_size(segment->ring)));
    }
}

bool cache_is_on(void) { return g_strcmp0(g_getenv("ALLOCTRACE_CACHE"), "0") != 0; }

char *cache_entry_for(const struct replayed_trace *replayed, const struct query *query) {
    const struct trace *trace = replayed->trace;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (!cache_is_on() || trace->running || trace->damaged_parts ||
        event_bytes(trace) < FEWEST_EVENT_BYTES || !describe_file(bytes, "/proc/self/exe") ||
        !describe_file(bytes, trace->path))
        return NULL;
    bytes_put_varint(bytes, trace->base);
    bytes_put_block(bytes, &trace->header, sizeof trace->header);
    describe_segments(bytes, trace->event_segments);
    describe_segments(bytes, trace->catalog_segments);
    describe_segments(bytes, trace->checkpoint_segments);
    saved_describe(bytes, query, replayed->schedule);
    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, bytes->data, bytes->len);
}

/* Under sudo, $HOME may still be the user's. Folders that root made there would lock them out. */
static bool lies_in_own_folder(const char *path) {
    struct stat status;
    g_autofree char *parent = g_path_get_dirname(path);
    if (stat(path, &status) == 0)
        return status.st_uid == geteuid() || status.st_mode & S_ISVTX;
    return strcmp(parent, path) != 0 && lies_in_own_folder(parent);
}

/* Returns a descriptor of the cache's folder, or -1 unless only this user can reach into it. */
static int open_folder(bool creates) {
    g_autofree char *path = g_build_filename(g_get_user_cache_dir(), "alloctrace", "replays", NULL);
    if (!g_path_is_absolute(path))
        return -1;
    if (creates && lies_in_own_folder(path))
        g_mkdir_with_parents(path, S_IRWXU);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (folder < 0 || (fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
                       !(status.st_mode & (S_IRWXG | S_IRWXO))))
        return folder;
    close(folder);
    return -1;
}

/* An entry ends in this, which also ties it to its name. */
static uint64_t seal_of(const char *entry, const void *bytes, size_t size) {
    return XXH3_64bits_withSeed(bytes, size, XXH3_64bits(entry, strlen(entry)));
}

bool cache_read(const char *entry, struct replayed_trace *replayed, const struct query *query) {
    int folder = open_folder(false);
    if (folder < 0)
        return false;
    int fd = openat(folder, entry, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    close(folder);
    if (fd < 0)
        return false;
    struct stat status;
    uint64_t seal;
    size_t size = fstat(fd, &status) == 0 ? (size_t)status.st_size - sizeof seal : SIZE_MAX;
    g_autofree uint8_t *bytes = size <= MOST_ENTRY_BYTES ? g_try_malloc(size) : NULL;
    bool is_read = bytes && read(fd, bytes, size) == (ssize_t)size &&
                   read(fd, &seal, sizeof seal) == sizeof seal &&
                   seal == seal_of(entry, bytes, size) &&
                   saved_read(&replayed->result, cursor_over(bytes, size), replayed->trace,
                              &replayed->catalog, query);
    if (is_read)
        futimens(fd, NULL);
    close(fd);
    return is_read;
}

struct stored {
    char name[NAME_MAX + 1];
    uint64_t size;
    time_t used;
};

static int compare_latest_first(gconstpointer left, gconstpointer right) {
    const struct stored *a = left, *b = right;
    return (a->used < b->used) - (a->used > b->used);
}

static void make_room(int folder, uint64_t size) {
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct stored));
    struct dirent **names = NULL;
    int count = scandirat(folder, ".", &names, NULL, NULL);
    for (int i = 0; i < count; free(names[i++])) {
        struct stat status;
        if (fstatat(folder, names[i]->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        struct stored stored = {.size = (uint64_t)status.st_size, .used = status.st_mtime};
        g_strlcpy(stored.name, names[i]->d_name, sizeof stored.name);
        g_array_append_val(all, stored);
    }
    free(names);
    g_array_sort(all, compare_latest_first);
    for (guint i = 0; i < all->len; i++) {
        const struct stored *stored = &g_array_index(all, struct stored, i);
        size += stored->size;
        if (size > MOST_BYTES || i + 1 >= MOST_ENTRIES)
            unlinkat(folder, stored->name, 0);
    }
}

/* A write past the limit on a file's size would end the process. */
static bool may_write(uint64_t size) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

/* An entry is written in place. A reader that finds it unfinished sees that by its seal. */
void cache_write(const char *entry, const struct replayed_trace *replayed) {
    /* With nearly as many cells as events, the entry would save too little. */
    uint64_t most = MIN(MOST_ENTRY_BYTES, event_bytes(replayed->trace) / 2);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (replayed->trace->damaged_parts ||
        replayed->result.cells->len * sizeof(struct cell) > most ||
        !saved_write(bytes, &replayed->result, &replayed->catalog) || bytes->len > most)
        return;
    uint64_t seal = seal_of(entry, bytes->data, bytes->len);
    g_byte_array_append(bytes, (const uint8_t *)&seal, sizeof seal);
    int folder = may_write(bytes->len) ? open_folder(true) : -1;
    if (folder < 0)
        return;
    unlinkat(folder, entry, 0);
    make_room(folder, bytes->len);
    int fd = openat(folder, entry, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd >= 0 && write(fd, bytes->data, bytes->len) != (ssize_t)bytes->len)
        unlinkat(folder, entry, 0);
    if (fd >= 0)
        close(fd);
    close(folder);
}
