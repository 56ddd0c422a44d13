#include "profile/source_text.h"

#include <sys/stat.h>

enum { LARGEST_SOURCE = 64 << 20 };

char *source_mapped_path(char *const *maps, const char *file) {
    for (; maps && *maps; maps++) {
        const char *new = strchr(*maps, '=');
        size_t length = (size_t)(new - *maps);
        length -= (*maps)[length - 1] == '/';
        if (strncmp(file, *maps, length) == 0 && (file[length] == '/' || !file[length]))
            return g_strconcat(new[1] ? new + 1 : ".", file + length, NULL);
    }
    return NULL;
}

/* Reads a source file. A file that is newer than the run has changed, unless it is a copy, whose
 * date says nothing of its text. */
static struct source read_file(const struct profile *profile, const char *path, bool is_copy) {
    const struct process *process = profile->processes->pdata[0];
    struct source source = {0};
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
        status.st_size > LARGEST_SOURCE ||
        !g_file_get_contents(path, &source.text, &source.size, NULL))
        return (struct source){0};
    source.has_changed = !is_copy && (uint64_t)status.st_mtim.tv_sec * 1000000000 +
                                             (uint64_t)status.st_mtim.tv_nsec >
                                         process->start_unix_ns;
    return source;
}

static struct source read_packed(struct cursor fields) {
    struct source source = {.has_changed = cursor_varint(&fields)};
    struct cursor text = cursor_block(&fields);
    source.size = cursor_left(&text);
    source.text =
        g_string_free(g_string_new_len((const char *)text.at, (gssize)source.size), false);
    return source;
}

const struct typed_source *source_typed(const struct profile *profile, const char *file) {
    /* A compiler may have taken "<input-3>" for a file in the current folder. */
    const char *bare = file ? strstr(file, "/<") : NULL;
    file = bare ? intern(bare + 1) : file;
    for (guint i = profile->typed->len; i-- > 0;)
        if (g_array_index(profile->typed, struct typed_source, i).file == file)
            return &g_array_index(profile->typed, struct typed_source, i);
    return NULL;
}

static struct source read_present(const struct profile *profile, const struct query *query,
                                  const char *file) {
    const struct typed_source *typed = source_typed(profile, file);
    if (typed)
        return (struct source){g_strdup(typed->text), strlen(typed->text)};
    g_autofree char *mapped = file ? source_mapped_path(query->places.source_maps, file) : NULL;
    struct source source = mapped ? read_file(profile, mapped, true) : (struct source){0};
    for (guint i = 0; !source.text && i < profile->bundles->len; i++) {
        const struct cursor *fields =
            g_hash_table_lookup(((const struct bundle *)profile->bundles->pdata[i])->sources, file);
        if (fields)
            source = read_packed(*fields);
    }
    return source.text || !file ? source : read_file(profile, file, false);
}

struct source source_read(const struct profile *profile, const struct query *query,
                          const char *file, const struct file_version *version) {
    struct source source = read_present(profile, query, file);
    if (!version)
        return source;
    source.has_changed = source.text && trace_text_hash(source.text, source.size) != version->hash;
    if (!version->text || (source.text && !source.has_changed))
        return source;
    g_free(source.text);
    return (struct source){g_strdup(version->text), strlen(version->text),
                           .is_earlier = source.has_changed};
}

void sources_pack(const struct profile *profile, const struct query *query, GByteArray *records) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 1; i < profile->paths->len; i++) {
        const char *file = path_at(profile->paths, i)->frame->file;
        struct source source = g_hash_table_add(seen, (gpointer)file)
                                   ? read_present(profile, query, file)
                                   : (struct source){0};
        if (!source.text)
            continue;
        g_autoptr(GByteArray) fields = g_byte_array_new();
        bytes_put_text(fields, file);
        bytes_put_varint(fields, source.has_changed);
        bytes_put_block(fields, source.text, source.size);
        bundle_add_record(records, BUNDLE_SOURCE, fields);
        g_free(source.text);
    }
}
