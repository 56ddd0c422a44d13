#include "symbols/symbolizer.h"

#include "intern.h"
#include "runtimes/runtimes.h"
#include "symbols/names.h"
#include "symbols/object.h"

/* One file, however often and in however many processes it was loaded. */
struct module {
    struct object *object; /* NULL if it cannot be used */
    GHashTable *frames;    /* by the offset of an instruction */
};

struct symbolizer {
    char *const *debug_dirs;
    GPtrArray *notes;
    GHashTable *modules; /* by path and identity */
    GHashTable *cuts;    /* frames by the reason */
    GHashTable *keys;    /* a set of frames */
    GArray *scratch;
};

static guint hash_key(gconstpointer pointer) {
    const struct frame *key = pointer;
    return (guint)(((uintptr_t)key->function * 31 + (uintptr_t)key->file) * 31 + key->line +
                   key->offset);
}

static gboolean keys_equal(gconstpointer left, gconstpointer right) {
    const struct frame *a = left, *b = right;
    return a->function == b->function && a->file == b->file && a->line == b->line &&
           a->module == b->module && a->offset == b->offset;
}

static void module_free(gpointer pointer) {
    struct module *module = pointer;
    g_clear_pointer(&module->object, object_close);
    g_hash_table_unref(module->frames);
    g_free(module);
}

struct symbolizer *symbolizer_new(char *const *debug_dirs, GPtrArray *notes) {
    struct symbolizer *symbolizer = g_new(struct symbolizer, 1);
    *symbolizer = (struct symbolizer){
        .debug_dirs = debug_dirs,
        .notes = notes,
        .modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, module_free),
        .cuts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .keys = g_hash_table_new_full(hash_key, keys_equal, g_free, NULL),
        .scratch = g_array_new(false, false, sizeof(struct frame)),
    };
    return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer) {
    g_hash_table_unref(symbolizer->modules);
    g_hash_table_unref(symbolizer->cuts);
    g_hash_table_unref(symbolizer->keys);
    g_array_unref(symbolizer->scratch);
    g_free(symbolizer);
}

static struct object *open_object(struct symbolizer *symbolizer, const struct code *code) {
    /* The vDSO has a name and no file. */
    if (!code->path || !strchr(code->path, '/') || code->flags & MODULE_TRACER)
        return NULL;
    g_autoptr(GError) error = NULL;
    struct object *object = object_open(code, symbolizer->debug_dirs, &error);
    if (!object) {
        const char *note = intern_printf(
            "%s Its frames are shown as addresses. Pass the old binary's folder with --debug-dir.",
            error->message);
        g_ptr_array_add(symbolizer->notes, (gpointer)note);
    }
    return object;
}

static struct module *module_of(struct symbolizer *symbolizer, const struct code *code) {
    g_autofree char *identity =
        g_strdup_printf("%p %p %" G_GUINT64_FORMAT, code->path, code->build_id, code->fingerprint);
    struct module *module = g_hash_table_lookup(symbolizer->modules, identity);
    if (!module) {
        module = g_new(struct module, 1);
        *module = (struct module){open_object(symbolizer, code),
                                  g_hash_table_new_full(NULL, NULL, NULL, g_free)};
        g_hash_table_insert(symbolizer->modules, g_steal_pointer(&identity), module);
    }
    return module;
}

static const struct frame *key_for(struct symbolizer *symbolizer, struct frame frame) {
    frame.column = frame.discriminator = 0;
    if (frame.function)
        frame.offset = 0;
    struct frame *key = g_hash_table_lookup(symbolizer->keys, &frame);
    if (!key) {
        key = g_memdup2(&frame, sizeof frame);
        g_hash_table_add(symbolizer->keys, key);
    }
    return key;
}

/* Completes the frames in `scratch`, and moves them to memory of their own. */
static struct frames *finish(struct symbolizer *symbolizer, const struct code *code,
                             uint64_t offset) {
    GArray *scratch = symbolizer->scratch;
    struct frames *frames = g_malloc(sizeof *frames + scratch->len * sizeof(struct frame));
    frames->count = scratch->len;
    for (guint i = 0; i < scratch->len; i++) {
        struct frame frame = g_array_index(scratch, struct frame, i);
        frame.module = code->path;
        frame.offset = offset;
        if (frame.function && !frame.name)
            frame.name = name_shorten(frame.function);
        runtimes_classify(&frame, code);
        struct frame whole_function = frame;
        whole_function.line = 0;
        frame.line_key = key_for(symbolizer, frame);
        frame.function_key = key_for(symbolizer, whole_function);
        frames->at[i] = frame;
    }
    g_array_set_size(scratch, 0);
    return frames;
}

static const struct frames *cut_frames(struct symbolizer *symbolizer, uint64_t reason) {
    static const char *const texts[CUT_REASONS + 1] = {
        [CUT_NO_RULE] = "[cut: no unwind table]",
        [CUT_BAD_RULE] = "[cut: wrong unwind table]",
        [CUT_TOO_DEEP] = "[cut: too deep]",
        [CUT_BUSY] = "[cut: a signal interrupted the tracer]",
        [CUT_REASONS] = "[unknown stack]",
    };
    const char *text = intern(texts[MIN(reason, CUT_REASONS)]);
    struct frames *frames = g_hash_table_lookup(symbolizer->cuts, text);
    if (!frames) {
        struct frame frame = {.function = text, .name = text, .traits = FRAME_CUT | FRAME_LIBRARY};
        g_array_append_val(symbolizer->scratch, frame);
        frames = finish(symbolizer, &(struct code){0}, 0);
        g_hash_table_insert(symbolizer->cuts, (gpointer)text, frames);
    }
    return frames;
}

const struct frames *symbolizer_frames(struct symbolizer *symbolizer, const struct catalog *catalog,
                                       uint32_t site_id) {
    struct site site = CATALOG_ENTRY(catalog->sites, struct site, site_id);
    if (!site.known || site.kind == SITE_CUT)
        return cut_frames(symbolizer, site.known ? site.offset : CUT_REASONS);
    struct code code = CATALOG_ENTRY(catalog->codes, struct code, site.code);
    struct module *module = module_of(symbolizer, &code);
    uint64_t instruction = site.offset - (site.kind == SITE_RETURN);
    struct frames *frames = g_hash_table_lookup(module->frames, GSIZE_TO_POINTER(instruction));
    if (frames)
        return frames;
    if (module->object)
        object_frames(module->object, instruction, symbolizer->scratch);
    else
        g_array_append_vals(symbolizer->scratch, &(struct frame){0}, 1);
    frames = finish(symbolizer, &code, instruction);
    g_hash_table_insert(module->frames, GSIZE_TO_POINTER(instruction), frames);
    return frames;
}

GHashTable *symbolizer_list_functions(struct symbolizer *symbolizer) {
    GHashTable *names = g_hash_table_new(NULL, NULL);
    GHashTableIter each;
    gpointer value;
    for (g_hash_table_iter_init(&each, symbolizer->modules);
         g_hash_table_iter_next(&each, NULL, &value);)
        if (((struct module *)value)->object)
            object_list_functions(((struct module *)value)->object, names);
    for (g_hash_table_iter_init(&each, symbolizer->keys);
         g_hash_table_iter_next(&each, &value, NULL);)
        if (((struct frame *)value)->function && !(((struct frame *)value)->traits & FRAME_CUT))
            g_hash_table_add(names, (gpointer)((struct frame *)value)->function);
    return names;
}
