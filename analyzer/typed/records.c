#include "typed/records.h"

#include "frames/names.h"
#include "trace/cursor.h"
#include "typed/function.h"

struct record {
    uint64_t id;
    const char *method, *symbol, *wrapper_symbol, *image;
    uint64_t offset, size;
    GBytes *terms;
    const struct typed_function *function;
    bool is_decoded;
};

struct typed_code {
    GPtrArray *unread; /* of GBytes: records that are in no index yet */
    GPtrArray *records;
    /* Each value is an array of records. Several processes may use the same symbol or id. */
    GHashTable *by_symbol, *by_id, *by_image;
    GPtrArray *owned;
    size_t damaged;
};

static void record_free(gpointer record) {
    g_bytes_unref(((struct record *)record)->terms);
    g_free(record);
}

static GHashTable *index_new(void) {
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

struct typed_code *typed_code_new(void) {
    struct typed_code *code = g_new(struct typed_code, 1);
    *code = (struct typed_code){g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                                g_ptr_array_new_with_free_func(record_free),
                                index_new(),
                                index_new(),
                                index_new(),
                                g_ptr_array_new_with_free_func(g_free)};
    return code;
}

void typed_code_free(struct typed_code *code) {
    g_ptr_array_unref(code->unread);
    g_ptr_array_unref(code->records);
    g_hash_table_unref(code->by_symbol);
    g_hash_table_unref(code->by_id);
    g_hash_table_unref(code->by_image);
    g_ptr_array_unref(code->owned);
    g_free(code);
}

void typed_code_add(struct typed_code *code, const GPtrArray *records) {
    for (guint i = 0; i < records->len; i++)
        g_ptr_array_add(code->unread, g_bytes_ref(records->pdata[i]));
}

size_t typed_code_count(const struct typed_code *code) {
    return code->unread->len + code->records->len;
}

size_t typed_code_damaged(const struct typed_code *code) { return code->damaged; }

static void index_add(GHashTable *index, const void *key, struct record *record) {
    if (!key)
        return;
    if (!g_hash_table_contains(index, key))
        g_hash_table_insert(index, (gpointer)key, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(index, key), record);
}

static const char *read_optional_text(struct cursor *fields) {
    const char *text = cursor_text(fields);
    return *text ? text : NULL;
}

/* A frame's module has no ".." in its path. */
static const char *module_name(const char *path) {
    g_autofree char *tidy = path ? g_canonicalize_filename(path, "/") : NULL;
    return intern(tidy);
}

static void read_record(struct typed_code *code, GBytes *bytes) {
    const uint8_t *start = g_bytes_get_data(bytes, NULL);
    struct cursor fields = cursor_over(start, g_bytes_get_size(bytes));
    struct record record = {.id = cursor_varint(&fields)};
    record.method = cursor_text(&fields);
    record.symbol = read_optional_text(&fields);
    record.wrapper_symbol = read_optional_text(&fields);
    record.image = module_name(read_optional_text(&fields));
    record.offset = cursor_varint(&fields);
    record.size = cursor_varint(&fields);
    struct cursor terms = cursor_block(&fields);
    code->damaged += fields.failed;
    if (fields.failed)
        return;
    record.terms = g_bytes_new_from_bytes(bytes, (size_t)(terms.at - start), cursor_left(&terms));
    struct record *added = g_memdup2(&record, sizeof record);
    g_ptr_array_add(code->records, added);
    index_add(code->by_symbol, record.symbol, added);
    index_add(code->by_symbol, record.wrapper_symbol, added);
    index_add(code->by_image, record.image, added);
    index_add(code->by_id, (const void *)record.id, added);
}

static const GPtrArray *look_up(struct typed_code *code, GHashTable *index, const void *key) {
    static const GPtrArray none;
    for (guint i = 0; i < code->unread->len; i++)
        read_record(code, code->unread->pdata[i]);
    g_ptr_array_set_size(code->unread, 0);
    const GPtrArray *found = g_hash_table_lookup(index, key);
    return found ? found : &none;
}

static const struct typed_function *function_of(struct typed_code *code, struct record *record) {
    if (record->is_decoded)
        return record->function;
    struct typed_function *function = typed_function_decode(record->terms, code->owned);
    if (function)
        function->symbol = record->symbol;
    code->damaged += !function;
    record->is_decoded = true;
    return record->function = function;
}

bool typed_functions_are_alike(const struct typed_function *a, const struct typed_function *b) {
    return a->signature->name == b->signature->name && a->method == b->method &&
           a->file == b->file && a->line == b->line && a->statement_count == b->statement_count;
}

const struct typed_function *typed_function_of(struct typed_code *code, const struct frame *frame) {
    bool is_compiled = g_strcmp0(frame->module, JIT_MODULE) == 0;
    const GPtrArray *records = is_compiled ? look_up(code, code->by_symbol, frame->symbol)
                                           : look_up(code, code->by_image, frame->module);
    const struct typed_function *found = NULL;
    for (guint i = 0; i < records->len; i++) {
        struct record *record = records->pdata[i];
        const struct typed_function *function =
            is_compiled || frame->offset - record->offset < record->size ? function_of(code, record)
                                                                         : NULL;
        /* A frame does not say which process it is from, so rivals cannot be told apart. */
        if (found && function && !typed_functions_are_alike(found, function))
            return NULL;
        found = found ? found : function;
    }
    return found;
}

const struct typed_function *typed_target_of(struct typed_code *code,
                                             const struct typed_statement *invoke) {
    const GPtrArray *records = look_up(code, code->by_id, (const void *)invoke->target_id);
    for (guint i = records->len; i-- > 0;) {
        const struct typed_function *function = function_of(code, records->pdata[i]);
        if (function && function->method == invoke->target_method &&
            function->signature->name == invoke->target_signature->name)
            return function;
    }
    return NULL;
}

static gboolean are_alike(gconstpointer a, gconstpointer b) {
    return typed_functions_are_alike(a, b);
}

GPtrArray *typed_functions_named(struct typed_code *code, const char *wanted) {
    GPtrArray *found = g_ptr_array_new();
    look_up(code, code->by_id, NULL);
    for (guint i = 0; i < code->records->len; i++) {
        struct record *record = code->records->pdata[i];
        bool is_wanted = g_strcmp0(record->symbol, wanted) == 0 ||
                         name_matches(typed_place_of(record->method, NULL, 0).function, wanted);
        const struct typed_function *function = is_wanted ? function_of(code, record) : NULL;
        if (function && !g_ptr_array_find_with_equal_func(found, function, are_alike, NULL))
            g_ptr_array_add(found, (gpointer)function);
    }
    return found;
}
