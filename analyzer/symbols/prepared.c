#include "symbols/prepared.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include "symbols/modules.h"

struct entry {
    struct object *object; /* NULL if it cannot be used, or has been taken */
    struct stat status;    /* of its file, when it was opened */
};

struct prepared {
    char *const *debug_dirs;
    GHashTable *files;  /* struct entry, by modules_identity */
    GHashTable *jits;   /* struct entry, by the object's bytes */
    GBytes *last_bytes; /* the last JIT object that was asked for, which saves hashing it again */
    struct entry *last_jit;
    int64_t start_us;
    guint most_files;
};

static void entry_free(gpointer pointer) {
    struct entry *entry = pointer;
    g_clear_pointer(&entry->object, object_close);
    g_free(entry);
}

static guint hash_bytes(gconstpointer bytes) {
    return trace_checksum(g_bytes_get_data((GBytes *)bytes, NULL),
                          g_bytes_get_size((GBytes *)bytes));
}

struct prepared *prepared_new(char *const *debug_dirs) {
    enum { DESCRIPTORS_PER_FILE = 32, MOST_FILES = 128 }; /* most are left to the symbolizer */
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    struct prepared prepared = {
        .debug_dirs = debug_dirs,
        .files = g_hash_table_new_full(NULL, NULL, NULL, entry_free),
        .jits = g_hash_table_new_full(hash_bytes, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                      entry_free),
        .start_us = g_get_real_time(),
        .most_files = (guint)MIN(limit.rlim_cur / DESCRIPTORS_PER_FILE, MOST_FILES)};
    return g_memdup2(&prepared, sizeof prepared);
}

void prepared_free(struct prepared *prepared) {
    g_hash_table_unref(prepared->files);
    g_hash_table_unref(prepared->jits);
    g_bytes_unref(prepared->last_bytes);
    g_free(prepared);
}

static int64_t changed_us(const struct stat *status) {
    return status->st_ctim.tv_sec * G_USEC_PER_SEC + status->st_ctim.tv_nsec / 1000;
}

static bool is_unchanged(const struct entry *entry, const struct code *code) {
    struct stat now;
    return stat(code->path, &now) == 0 && now.st_dev == entry->status.st_dev &&
           now.st_ino == entry->status.st_ino && now.st_size == entry->status.st_size &&
           changed_us(&now) == changed_us(&entry->status);
}

static struct object *file_object(struct prepared *prepared, const struct code *code) {
    gpointer identity = (gpointer)modules_identity(code);
    struct entry *entry = g_hash_table_lookup(prepared->files, identity);
    if (!entry && g_hash_table_size(prepared->files) < prepared->most_files) {
        entry = g_new0(struct entry, 1);
        g_hash_table_insert(prepared->files, identity, entry);
        if (stat(code->path, &entry->status) == 0 &&
            changed_us(&entry->status) <= prepared->start_us)
            entry->object = object_open(code, prepared->debug_dirs, NULL);
    }
    return entry && entry->object && is_unchanged(entry, code) ? entry->object : NULL;
}

static struct object *jit_object(struct prepared *prepared, GBytes *bytes) {
    if (bytes != prepared->last_bytes) {
        g_bytes_unref(prepared->last_bytes);
        prepared->last_bytes = g_bytes_ref(bytes);
        prepared->last_jit = g_hash_table_lookup(prepared->jits, bytes);
    }
    if (!prepared->last_jit) {
        prepared->last_jit = g_new0(struct entry, 1);
        prepared->last_jit->object = object_open_jit(bytes);
        g_hash_table_insert(prepared->jits, g_bytes_ref(bytes), prepared->last_jit);
    }
    return prepared->last_jit->object;
}

static bool is_file(const struct code *code) {
    return code->kind == CODE_MODULE && strchr(code->path, '/') && !(code->flags & MODULE_TRACER);
}

void prepared_add(struct prepared *prepared, const struct catalog *catalog, uint32_t id) {
    struct site site = CATALOG_GET(catalog->sites, struct site, id);
    struct code code = CATALOG_GET(catalog->codes, struct code, site.code);
    if (!site.known || site.kind == SITE_CUT || site.kind == SITE_ENTRY || site.kind == SITE_SPAWN)
        return;
    struct object *object = is_file(&code) ? file_object(prepared, &code)
                            : code.kind == CODE_OBJECT && code.bytes
                                ? jit_object(prepared, code.bytes)
                                : NULL;
    if (object)
        object_prepare(object, site.offset - (site.kind == SITE_RETURN));
}

struct object *prepared_take(struct prepared *prepared, const struct code *code) {
    struct entry *entry = is_file(code)
                              ? g_hash_table_lookup(prepared->files, modules_identity(code))
                          : code->kind == CODE_OBJECT && code->bytes
                              ? g_hash_table_lookup(prepared->jits, code->bytes)
                              : NULL;
    return entry && (!is_file(code) || is_unchanged(entry, code)) ? g_steal_pointer(&entry->object)
                                                                  : NULL;
}
