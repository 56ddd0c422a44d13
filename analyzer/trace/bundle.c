#include "trace/bundle.h"

#include <alloctrace/format.h>
#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "trace/input.h"
#include "trace/trace.h"

#define BUNDLE_MAGIC "ALLOCPAK"

enum { BUNDLE_VERSION = 1, MOST_RECORD_BYTES = 1 << 30, LEVEL = 9 };

/* Followed by the records as one zstd frame, and then by the members. */
struct bundle_header {
    char magic[8];
    uint32_t version, checksum; /* of the stored bytes */
    uint32_t stored_size, size;
};

static bool read_header(int fd, struct bundle_header *header) {
    *header = (struct bundle_header){0};
    return pread(fd, header, sizeof *header, 0) >= (ssize_t)sizeof header->magic &&
           memcmp(header->magic, BUNDLE_MAGIC, sizeof header->magic) == 0;
}

bool bundle_recognize(const char *path) {
    char magic[sizeof BUNDLE_MAGIC] = "";
    return input_peek(path, magic, sizeof magic - 1) && strcmp(magic, BUNDLE_MAGIC) == 0;
}

static uint8_t *read_records(int fd, const struct bundle_header *header) {
    if (header->size > MOST_RECORD_BYTES || header->stored_size > MOST_RECORD_BYTES ||
        !trace_growth_is_plausible(header->size, header->stored_size))
        return NULL;
    g_autofree uint8_t *stored = g_try_malloc(header->stored_size + 1);
    if (!stored || pread(fd, stored, header->stored_size, sizeof *header) != header->stored_size ||
        trace_checksum(stored, header->stored_size) != header->checksum)
        return NULL;
    g_autofree uint8_t *records = g_try_malloc(header->size + 1);
    return records && ZSTD_decompress(records, header->size, stored, header->stored_size) ==
                          header->size
               ? g_steal_pointer(&records)
               : NULL;
}

static bool index_records(struct bundle *bundle, const struct bundle_header *header,
                          uint64_t file_size) {
    uint64_t offset = sizeof *header + header->stored_size;
    struct cursor records = cursor_over(bundle->records, header->size);
    while (cursor_left(&records)) {
        uint64_t kind = cursor_varint(&records);
        struct cursor fields = cursor_block(&records);
        if (kind == BUNDLE_MEMBER) {
            struct bundle_member member = {offset, cursor_varint(&fields)};
            member.named = cursor_varint(&fields);
            if (member.size > file_size - offset)
                return false;
            g_array_append_val(bundle->members, member);
            offset += member.size;
        } else if (kind == BUNDLE_MODULE || kind == BUNDLE_SOURCE) {
            gpointer name = (gpointer)cursor_text(&fields);
            g_hash_table_insert(kind == BUNDLE_MODULE ? bundle->modules : bundle->sources, name,
                                g_memdup2(&fields, sizeof fields));
        } else if (kind == BUNDLE_IR) {
            g_array_append_val(bundle->ir, fields);
        }
    }
    return !records.failed && bundle->members->len &&
           g_array_index(bundle->members, struct bundle_member, 0).named;
}

struct bundle *bundle_open(const char *path, GError **error) {
    int fd = input_open(path, error);
    if (fd < 0)
        return NULL;
    struct stat status = {0};
    struct bundle_header header = {0};
    bool is_bundle = fstat(fd, &status) == 0 && read_header(fd, &header);
    struct bundle *bundle = g_new(struct bundle, 1);
    *bundle = (struct bundle){
        is_bundle && header.version <= BUNDLE_VERSION ? read_records(fd, &header) : NULL,
        g_array_new(false, false, sizeof(struct bundle_member)),
        g_hash_table_new_full(NULL, NULL, NULL, g_free),
        g_hash_table_new_full(NULL, NULL, NULL, g_free),
        g_array_new(false, false, sizeof(struct cursor))};
    close(fd);
    if (bundle->records && index_records(bundle, &header, (uint64_t)status.st_size))
        return bundle;
    bundle_free(bundle);
    if (header.version > BUNDLE_VERSION)
        g_set_error(error, ALLOCTRACE_ERROR, 0,
                    "%s is a bundle of version %u, which is newer than this alloctrace reads (%d). "
                    "Upgrade alloctrace.",
                    path, header.version, BUNDLE_VERSION);
    else
        g_set_error(error, ALLOCTRACE_ERROR, 0,
                    "the bundle %s is cut short or damaged. Copy it again, whole.", path);
    return NULL;
}

void bundle_free(struct bundle *bundle) {
    g_free(bundle->records);
    g_array_unref(bundle->members);
    g_hash_table_unref(bundle->modules);
    g_hash_table_unref(bundle->sources);
    g_array_unref(bundle->ir);
    g_free(bundle);
}

void bundle_add_record(GByteArray *records, enum bundle_record kind, const GByteArray *fields) {
    bytes_put_varint(records, kind);
    bytes_put_block(records, fields->data, fields->len);
}

/* The size of the file's content, which may be gzipped; negative if it cannot be read. */
static off_t content_size(const char *path) {
    int fd = input_open(path, NULL);
    off_t size = lseek(fd, 0, SEEK_END);
    close(fd);
    return size;
}

static bool copy_file(FILE *to, const char *path, uint64_t size) {
    gzFile from = gzopen(path, "rbe");
    uint8_t block[64 << 10];
    for (size_t got; from && size && (got = gzfread(block, 1, MIN(size, sizeof block), from));
         size -= got)
        if (fwrite(block, 1, got, to) != got)
            break;
    return from && gzclose(from) == Z_OK && size == 0;
}

static bool write_all(FILE *file, GByteArray *records, const GPtrArray *traces,
                      char *const *named) {
    g_autofree uint64_t *sizes = g_new(uint64_t, traces->len);
    for (guint i = 0; i < traces->len; i++) {
        off_t size = content_size(traces->pdata[i]);
        if (size < 0)
            return false;
        g_autoptr(GByteArray) fields = g_byte_array_new();
        bytes_put_varint(fields, sizes[i] = (uint64_t)size);
        bytes_put_varint(fields, g_strv_contains((const char *const *)named, traces->pdata[i]));
        bundle_add_record(records, BUNDLE_MEMBER, fields);
    }
    errno = EFBIG;
    size_t room = ZSTD_compressBound(records->len);
    g_autofree uint8_t *stored = g_malloc(room);
    size_t size = ZSTD_compress(stored, room, records->data, records->len, LEVEL);
    if (records->len > MOST_RECORD_BYTES || ZSTD_isError(size))
        return false;
    struct bundle_header header = {BUNDLE_MAGIC, BUNDLE_VERSION, trace_checksum(stored, size),
                                   (uint32_t)size, records->len};
    bool written =
        fwrite(&header, sizeof header, 1, file) == 1 && fwrite(stored, 1, size, file) == size;
    for (guint i = 0; written && i < traces->len; i++)
        written = copy_file(file, traces->pdata[i], sizes[i]);
    return written;
}

bool bundle_write(const char *path, GByteArray *records, const GPtrArray *traces,
                  char *const *named, GError **error) {
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    int fd = g_mkstemp(draft);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "wb");
    bool written = file && write_all(file, records, traces, named);
    int cause = errno;
    if (file && fclose(file) == 0 && written && g_rename(draft, path) == 0)
        return true;
    cause = written ? errno : cause;
    if (fd >= 0)
        g_unlink(draft);
    return FAIL(error, "cannot write %s: %s. Name another place with -o.", path, g_strerror(cause));
}
