#include "trace/origins.h"

static void history_free(gpointer pointer) {
    struct file_history *history = pointer;
    g_ptr_array_unref(history->versions);
    g_array_unref(history->extents);
    g_free(history);
}

void origins_init(struct origins *origins, uint64_t start_unix_ns) {
    *origins = (struct origins){g_hash_table_new_full(NULL, NULL, NULL, history_free),
                                .start_unix_ns = start_unix_ns};
}

void origins_deinit(struct origins *origins) { g_hash_table_unref(origins->histories); }

static struct file_history *history_for(struct origins *origins, const char *file) {
    struct file_history *history = g_hash_table_lookup(origins->histories, file);
    if (!history) {
        history = g_new(struct file_history, 1);
        *history = (struct file_history){g_ptr_array_new_with_free_func(g_free),
                                         g_array_new(false, false, sizeof(struct extent))};
        g_hash_table_insert(origins->histories, (gpointer)file, history);
    }
    return history;
}

static struct file_version *latest_of(const struct file_history *history) {
    return history && history->versions->len ? history->versions->pdata[history->versions->len - 1]
                                             : NULL;
}

const struct file_version *origins_latest(const struct origins *origins, const char *file) {
    return latest_of(g_hash_table_lookup(origins->histories, file));
}

void origins_read_version(struct origins *origins, struct cursor *fields) {
    const char *file = cursor_text(fields);
    uint64_t changed_unix_ns = cursor_varint(fields), hash = cursor_varint(fields);
    uint32_t lines = (uint32_t)cursor_varint(fields);
    const char *text = cursor_text(fields);
    if (fields->failed)
        return;
    struct file_history *history = history_for(origins, file);
    struct file_version *version = latest_of(history);
    if (!version || version->hash != hash) {
        version = g_memdup2(&(struct file_version){.hash = hash, .lines = lines}, sizeof *version);
        g_ptr_array_add(history->versions, version);
    }
    version->is_original |=
        history->versions->len == 1 && changed_unix_ns <= origins->start_unix_ns;
    if (*text)
        version->text = text;
}

void origins_read_extent(struct origins *origins, struct cursor *fields) {
    uint64_t kind = cursor_varint(fields);
    const char *file = cursor_text(fields);
    struct extent extent = {.first_line = (uint32_t)cursor_varint(fields)};
    extent.last_line = (uint32_t)cursor_varint(fields);
    extent.name = cursor_text(fields);
    if (fields->failed || kind > EXTENT_METHOD)
        return;
    struct file_history *history = history_for(origins, file);
    extent.kind = (enum extent_kind)kind;
    extent.serial = origins->extent_count++;
    extent.version = latest_of(history);
    g_array_append_val(history->extents, extent);
}
