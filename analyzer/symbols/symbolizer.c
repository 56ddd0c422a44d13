#include "symbols/symbolizer.h"

#include "base/intern.h"
#include "frames/names.h"
#include "runtimes/runtimes.h"
#include "symbols/jit_symbol.h"
#include "symbols/modules.h"
#include "symbols/provenance.h"
#include "symbols/spans.h"

struct symbolizer {
    struct modules modules;
    GPtrArray *unnamed;
    GHashTable *marks;    /* frames by their text */
    GHashTable *keys;     /* a set of frames */
    GArray *late_symbols; /* spans of this trace's struct code */
    GArray *scratch;
    GHashTable *labels;   /* by file: the name to show for typed source */
    GPtrArray *histories; /* each trace's table of file versions, which frames point into */
};

static guint hash_key(gconstpointer pointer) {
    const struct frame *key = pointer;
    return (guint)(((uintptr_t)key->function * 31 + (uintptr_t)key->file) * 31 + key->line +
                   key->offset);
}

static gboolean keys_equal(gconstpointer left, gconstpointer right) {
    const struct frame *a = left, *b = right;
    return a->function == b->function && a->file == b->file && a->line == b->line &&
           a->module == b->module && a->offset == b->offset &&
           file_version_key(a->version) == file_version_key(b->version);
}

struct symbolizer *symbolizer_new(char *const *debug_dirs, GPtrArray *notes) {
    struct symbolizer *symbolizer = g_new(struct symbolizer, 1);
    *symbolizer = (struct symbolizer){
        .unnamed = g_ptr_array_new(),
        .marks = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .keys = g_hash_table_new_full(hash_key, keys_equal, g_free, NULL),
        .labels = g_hash_table_new(NULL, NULL),
        .histories = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref),
        .late_symbols = spans_new(),
        .scratch = g_array_new(false, false, sizeof(struct frame)),
    };
    modules_init(&symbolizer->modules, debug_dirs, notes);
    return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer) {
    modules_deinit(&symbolizer->modules);
    g_hash_table_unref(symbolizer->marks);
    g_hash_table_unref(symbolizer->keys);
    g_ptr_array_unref(symbolizer->unnamed);
    g_array_unref(symbolizer->late_symbols);
    g_array_unref(symbolizer->scratch);
    g_hash_table_unref(symbolizer->labels);
    g_ptr_array_unref(symbolizer->histories);
    g_free(symbolizer);
}

void symbolizer_pack(struct symbolizer *symbolizer, GByteArray *records) {
    modules_pack(&symbolizer->modules, records);
}

unsigned symbolizer_allocators(struct symbolizer *symbolizer, const struct code *code) {
    return modules_allocators(&symbolizer->modules, code);
}

void symbolizer_begin_trace(struct symbolizer *symbolizer, const struct catalog *catalog,
                            const struct bundle *bundle) {
    symbolizer->modules.bundle = bundle;
    if (!g_ptr_array_find(symbolizer->histories, catalog->origins.histories, NULL))
        g_ptr_array_add(symbolizer->histories, g_hash_table_ref(catalog->origins.histories));
    for (guint i = 0; i < catalog->typed->len; i++) {
        struct typed_source source = g_array_index(catalog->typed, struct typed_source, i);
        g_hash_table_insert(symbolizer->labels, (gpointer)source.file, (gpointer)source.label);
    }
    g_array_set_size(symbolizer->late_symbols, 0);
    for (guint i = 0; i < catalog->codes->len; i++) {
        const struct code *code = &g_array_index(catalog->codes, struct code, i);
        const char *folder =
            runtimes_library_folder(modules_find(&symbolizer->modules, code)->name);
        if (folder && !g_ptr_array_find(symbolizer->modules.library_folders, folder, NULL))
            g_ptr_array_add(symbolizer->modules.library_folders, (gpointer)folder);
        if (code->kind == CODE_SYMBOL)
            spans_add(symbolizer->late_symbols, code->start, code->start + code->size, code, 0);
    }
    spans_sort(symbolizer->late_symbols);
}

static const struct frame *key_for(struct symbolizer *symbolizer, struct frame frame) {
    frame.column = frame.discriminator = 0;
    if (frame.function)
        frame.offset = 0;
    struct frame *key = g_hash_table_lookup(symbolizer->keys, &frame);
    if (!key) {
        key = g_memdup2(&frame, sizeof frame);
        key->function_key = frame.function_key ? frame.function_key : key;
        g_hash_table_add(symbolizer->keys, key);
    }
    return key;
}

/* Completes the frames in `scratch`, and moves them to memory of their own. */
static struct frames *finish(struct symbolizer *symbolizer, struct module *module,
                             uint64_t offset) {
    GArray *scratch = symbolizer->scratch;
    struct frames *frames = g_malloc(sizeof *frames + scratch->len * sizeof(struct frame));
    frames->count = scratch->len;
    for (guint i = 0; i < scratch->len; i++) {
        struct frame frame = g_array_index(scratch, struct frame, i);
        frame.module = module->name;
        frame.traits |= modules_came_with_runtime(&symbolizer->modules, module->name)
                            ? FRAME_LIBRARY | FRAME_HOST
                            : 0;
        frame.offset = offset;
        frame.ir_hash = module->code.ir_hash;
        if (frame.function && !frame.name)
            frame.name = name_shorten(frame.function);
        runtimes_classify(&frame, module->code.flags);
        frame.label = g_hash_table_lookup(symbolizer->labels, frame.file);
        module->has_own |= !(frame.traits & FRAME_LIBRARY);
        struct frame whole_function = frame;
        whole_function.line = 0;
        frame.function_key = key_for(symbolizer, whole_function);
        frame.line_key = key_for(symbolizer, frame);
        frames->at[i] = frame;
    }
    g_array_set_size(scratch, 0);
    return frames;
}

const struct frames *symbolizer_mark(struct symbolizer *symbolizer, const char *text,
                                     unsigned traits) {
    struct frames *frames = g_hash_table_lookup(symbolizer->marks, text);
    if (!frames) {
        const char *name = intern(text);
        struct frame frame = {.function = name, .name = name, .traits = traits | FRAME_LIBRARY};
        g_array_append_val(symbolizer->scratch, frame);
        frames = finish(symbolizer, &(struct module){0}, 0);
        g_hash_table_insert(symbolizer->marks, (gpointer)text, frames);
    }
    return frames;
}

static const char *cut_text(uint64_t reason) {
    static const char *const texts[CUT_REASONS + 1] = {
        [CUT_NO_RULE] = "[cut: no unwind table]",
        [CUT_BAD_RULE] = "[cut: wrong unwind table]",
        [CUT_TOO_DEEP] = "[cut: too deep]",
        [CUT_BUSY] = "[cut: a signal interrupted the tracer]",
        [CUT_COMPILER] = "[the compiler]",
        [CUT_REASONS] = "[unknown stack]",
    };
    return texts[MIN(reason, CUT_REASONS)];
}

/* Says why a module with no object cannot name its frames. NULL if it can, or if no name
 * matters. */
static const char *why_unnamed(const struct module *module) {
    if (module->code.kind == CODE_UNKNOWN)
        return intern("Some frames are in code that was made at run time, and that nothing named. "
                      "They are shown as addresses. Have the JIT write a perf map or a jitdump, or "
                      "turn its support for GDB on.");
    if (module->code.kind == CODE_OBJECT)
        return intern("An object that a JIT registered cannot be read, so its frames are shown as "
                      "addresses. Have the JIT write a perf map or a jitdump instead.");
    return module->problem;
}

GPtrArray *symbolizer_take_unnamed(struct symbolizer *symbolizer) {
    GPtrArray *texts = symbolizer->unnamed;
    symbolizer->unnamed = g_ptr_array_new();
    return texts;
}

static void look_up(struct symbolizer *symbolizer, struct module *module, uint64_t offset) {
    const struct code *code = &module->code;
    struct frame frame = {0};
    if (modules_object(&symbolizer->modules, module))
        return object_frames(module->object, offset, symbolizer->scratch);
    gpointer why = (gpointer)why_unnamed(module);
    frame.traits = why ? FRAME_UNNAMED : 0;
    if (why && !g_hash_table_size(module->frames))
        g_ptr_array_add(symbolizer->unnamed, why);
    if (code->kind == CODE_SYMBOL)
        frame = jit_symbol_frame(code, offset);
    if (code->kind == CODE_SCRIPT)
        frame = (struct frame){code->name,
                               code->name,
                               .file = code->path,
                               .line = (uint32_t)offset,
                               .function_line = code->first_line,
                               .traits = FRAME_SCRIPT};
    g_array_append_val(symbolizer->scratch, frame);
}

const struct frames *symbolizer_frames(struct symbolizer *symbolizer, const struct catalog *catalog,
                                       uint32_t site_id) {
    struct site site = CATALOG_GET(catalog->sites, struct site, site_id);
    if (!site.known || site.kind == SITE_CUT)
        return symbolizer_mark(symbolizer, cut_text(site.known ? site.offset : CUT_REASONS),
                               site.known && site.offset == CUT_COMPILER ? FRAME_COMPILER
                                                                         : FRAME_CUT);
    if (site.kind == SITE_ENTRY || site.kind == SITE_BORROWED)
        return symbolizer_mark(symbolizer, "[entry]", FRAME_FOLDED);
    if (site.kind == SITE_SPAWN)
        return symbolizer_mark(symbolizer, site.is_inferred ? INFERRED_WORKER : "[task]",
                               FRAME_SPAWN);
    uint64_t instruction = site.offset - (site.kind == SITE_RETURN);
    struct code code = CATALOG_GET(catalog->codes, struct code, site.code);
    /* A JIT may name its code only after it has run. The late name is used if no other code lay
     * there. */
    const struct code *late =
        site.code ? NULL : spans_find_only(symbolizer->late_symbols, instruction);
    struct module *module = modules_find(&symbolizer->modules, late ? late : &code);
    struct frames *frames = g_hash_table_lookup(module->frames, GSIZE_TO_POINTER(instruction));
    if (!frames) {
        look_up(symbolizer, module, instruction);
        provenance_apply(&catalog->origins, &module->code, symbolizer->scratch);
        frames = finish(symbolizer, module, instruction);
        g_hash_table_insert(module->frames, GSIZE_TO_POINTER(instruction), frames);
    }
    return frames;
}

struct passing symbolizer_passing(struct symbolizer *symbolizer, const struct frame *frame) {
    for (guint i = 0; i < symbolizer->modules.files->len; i++) {
        struct module *module = symbolizer->modules.files->pdata[i];
        /* Several builds of a file may have one name. */
        const struct frames *site =
            module->name == frame->module
                ? g_hash_table_lookup(module->frames, GSIZE_TO_POINTER(frame->offset))
                : NULL;
        if (site && (uintptr_t)frame - (uintptr_t)site->at < site->count * sizeof *frame &&
            modules_object(&symbolizer->modules, module))
            return object_passing(module->object, frame->offset);
    }
    return (struct passing){0};
}

GHashTable *symbolizer_list_functions(struct symbolizer *symbolizer) {
    modules_open_own_files(&symbolizer->modules);
    g_autoptr(GHashTable) symbols = g_hash_table_new(NULL, NULL);
    GHashTable *names = g_hash_table_new(NULL, NULL);
    GHashTableIter each;
    gpointer value;
    g_hash_table_iter_init(&each, symbolizer->modules.by_identity);
    while (g_hash_table_iter_next(&each, NULL, &value)) {
        struct module *module = value;
        if (module->code.kind == CODE_SYMBOL || module->code.kind == CODE_SCRIPT)
            g_hash_table_add(symbols, (gpointer)module->code.name);
        else if (module->code.kind == CODE_OBJECT
                     ? modules_object(&symbolizer->modules, module)
                     : modules_object_if_used(&symbolizer->modules, module))
            object_list_symbols(module->object, module->has_own || module->code.kind == CODE_OBJECT,
                                symbols);
    }
    g_hash_table_iter_init(&each, symbols);
    while (g_hash_table_iter_next(&each, &value, NULL))
        g_hash_table_add(names, (gpointer)runtimes_function_of(value));
    return names;
}

struct modules *symbolizer_modules(struct symbolizer *symbolizer) {
    return &symbolizer->modules;
}

const char *symbolizer_symbol_at(struct symbolizer *symbolizer, uint64_t address) {
    for (guint i = 0; i < symbolizer->modules.files->len; i++) {
        struct module *module = symbolizer->modules.files->pdata[i];
        if (address - module->code.start < module->code.size &&
            modules_object_if_used(&symbolizer->modules, module))
            return object_symbol_at(module->object, address - module->code.bias);
    }
    return NULL;
}

GPtrArray *symbolizer_list_binaries(struct symbolizer *symbolizer) {
    GPtrArray *paths = g_ptr_array_new();
    for (guint i = 0; i < symbolizer->modules.files->len; i++) {
        struct module *module = symbolizer->modules.files->pdata[i];
        if (modules_object_if_used(&symbolizer->modules, module) && object_path(module->object))
            g_ptr_array_add(paths, (gpointer)object_path(module->object));
    }
    return paths;
}

const struct file_history *symbolizer_history(const struct symbolizer *symbolizer,
                                              const char *file) {
    const struct file_history *history = NULL;
    for (guint i = 0; i < symbolizer->histories->len && !history; i++)
        history = g_hash_table_lookup(symbolizer->histories->pdata[i], file);
    return history;
}
