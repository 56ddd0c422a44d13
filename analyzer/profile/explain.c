#include "profile/explain.h"

#include "base/containers.h"
#include "causes/causes.h"
#include "profile/source_text.h"

struct explainer {
    const struct profile *profile;
    struct query query;
    GHashTable *files; /* by struct file_key: a GPtrArray of lines */
    struct memo *memo;
};

struct file_key {
    const char *file;
    const struct file_version *version;
};

DEFINE_KEY_FUNCTIONS(file_key)

struct explainer *explainer_new(const struct profile *profile, const struct query *query) {
    struct explainer explainer = {profile,
                                  {.places = query->places},
                                  g_hash_table_new_full(hash_file_key, equal_file_key, g_free,
                                                        (GDestroyNotify)g_ptr_array_unref),
                                  memo_new()};
    return g_memdup2(&explainer, sizeof explainer);
}

void explainer_free(struct explainer *explainer) {
    g_hash_table_unref(explainer->files);
    memo_free(explainer->memo);
    g_free(explainer);
}

static GPtrArray *read_lines(const struct explainer *explainer, struct file_key key) {
    struct source source =
        source_read(explainer->profile, &explainer->query, key.file, key.version);
    g_autofree char *text = source.text;
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    if (!text || source.has_changed)
        return lines;
    g_auto(GStrv) all =
        g_strsplit(text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0), "\n", 0);
    for (char **line = all; *line; line++)
        g_ptr_array_add(lines, g_utf8_make_valid(g_strchomp(*line), -1));
    return lines;
}

static const char *read_line(void *reader, const char *file, const struct file_version *version,
                             uint32_t line) {
    struct explainer *explainer = reader;
    struct file_key key = {file, version};
    GPtrArray *lines = g_hash_table_lookup(explainer->files, &key);
    if (!lines) {
        lines = read_lines(explainer, key);
        g_hash_table_insert(explainer->files, g_memdup2(&key, sizeof key), lines);
    }
    return line <= lines->len ? lines->pdata[line - 1] : NULL;
}

const char *profile_line_text(const struct profile *profile, const struct frame *frame) {
    return frame && frame->file && frame->line
               ? read_line(profile->explainer, frame->file, frame->version, frame->line)
               : NULL;
}

static const struct cause *find_cause(const struct profile *profile, const struct bucket *bucket) {
    const GArray *paths = profile->paths;
    uint32_t charged = path_charged(paths, bucket->path);
    size_t depth = 0, inside = 0;
    for (uint32_t at = bucket->path; at; at = path_at(paths, at)->parent) {
        bool is_kept = at == charged || !(path_at(paths, at)->frame->traits & FRAME_MACHINERY);
        depth += is_kept;
        inside += is_kept && at > charged;
    }
    g_autofree const struct frame **stack = g_new(const struct frame *, depth + 1);
    for (size_t at = bucket->path, next = depth; at; at = path_at(paths, at)->parent)
        if (at == charged || !(path_at(paths, at)->frame->traits & FRAME_MACHINERY))
            stack[--next] = path_at(paths, at)->frame;
    struct evidence evidence = {
        .stack = stack,
        .depth = depth,
        .charged = path_at(paths, charged)->frame,
        .frames = stack + depth - inside,
        .count = inside,
        .wrapper = bucket->wrapper,
        .entry = bucket->entry,
        .heap = bucket->heap,
        .type = bucket->type,
        .counts = &bucket->counts,
        .sizes = &bucket->sizes,
        .typed_code = profile->typed_code,
        .read_line = read_line,
        .reader = profile->explainer,
        .memo = profile->explainer->memo,
    };
    return causes_find(&evidence);
}

const struct cause *bucket_cause(const struct profile *profile, const struct bucket *bucket) {
    if (!bucket->is_explained && bucket->counts.allocations && bucket->phase == PHASE_PROGRAM) {
        struct bucket *memo = (struct bucket *)bucket;
        memo->cause = find_cause(profile, bucket);
        memo->is_explained = true;
    }
    return bucket->cause;
}
