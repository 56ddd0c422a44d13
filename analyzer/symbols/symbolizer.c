#include "symbols/symbolizer.h"

#include <sys/resource.h>

#include "base/intern.h"
#include "frames/names.h"
#include "runtimes/runtimes.h"
#include "symbols/allocators.h"
#include "symbols/jit_symbol.h"
#include "symbols/object.h"
#include "symbols/provenance.h"
#include "symbols/spans.h"

/* A JIT's object or symbol; or one file, however often and in however many processes it was loaded.
 */
struct module {
    struct code code;
    const struct bundle *bundle; /* each has its own share of a file's frames */
    const char *name;
    bool opened, is_usable, has_own, knows_allocators;
    unsigned allocators;
    struct object *object; /* NULL while it is closed; see object_of */
    const char *problem;   /* why it cannot be used, if the user should know */
    GList open_link;       /* its place in the symbolizer's open_files; the data is NULL if none */
    GHashTable *frames;    /* by the offset of an instruction */
};

struct symbolizer {
    char *const *debug_dirs;
    GPtrArray *notes, *unnamed;
    GPtrArray *files;  /* the modules that are files */
    GQueue open_files; /* those that hold descriptors, the most recently used first */
    guint most_open_files;
    GHashTable *modules; /* by path and identity */
    GHashTable *marks;   /* frames by their text */
    GHashTable *keys;    /* a set of frames */
    GPtrArray *library_folders;
    const struct bundle *bundle; /* that this trace is from, or NULL */
    GArray *late_symbols;        /* spans of this trace's struct code */
    GArray *scratch;
    GHashTable *labels;   /* by file */
    GPtrArray *histories; /* of each trace's files, whose versions the frames point at */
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

static void module_free(gpointer pointer) {
    struct module *module = pointer;
    g_clear_pointer(&module->object, object_close);
    g_bytes_unref(module->code.bytes);
    g_hash_table_unref(module->frames);
    g_free(module);
}

/* libdw keeps several descriptors for a module: its file, its debug data, the data that it shares
 * with others, and a debuginfod client's. The traces need some too. */
static guint most_open_files(void) {
    enum { DESCRIPTORS_PER_FILE = 8, MOST = 1024 };
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (guint)CLAMP(limit.rlim_cur / DESCRIPTORS_PER_FILE, 1, MOST);
}

struct symbolizer *symbolizer_new(char *const *debug_dirs, GPtrArray *notes) {
    struct symbolizer *symbolizer = g_new(struct symbolizer, 1);
    *symbolizer = (struct symbolizer){
        .debug_dirs = debug_dirs,
        .notes = notes,
        .unnamed = g_ptr_array_new(),
        .modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, module_free),
        .marks = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .keys = g_hash_table_new_full(hash_key, keys_equal, g_free, NULL),
        .labels = g_hash_table_new(NULL, NULL),
        .most_open_files = most_open_files(),
        .histories = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref),
        .files = g_ptr_array_new(),
        .library_folders = g_ptr_array_new(),
        .late_symbols = spans_new(),
        .scratch = g_array_new(false, false, sizeof(struct frame)),
    };
    return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer) {
    g_hash_table_unref(symbolizer->modules);
    g_hash_table_unref(symbolizer->marks);
    g_hash_table_unref(symbolizer->keys);
    g_ptr_array_unref(symbolizer->files);
    g_ptr_array_unref(symbolizer->unnamed);
    g_ptr_array_unref(symbolizer->library_folders);
    g_array_unref(symbolizer->late_symbols);
    g_array_unref(symbolizer->scratch);
    g_hash_table_unref(symbolizer->labels);
    g_ptr_array_unref(symbolizer->histories);
    g_free(symbolizer);
}

static const char *identity_of(const struct code *code) {
    return intern_printf("%s %s %" G_GUINT64_FORMAT, code->path, code->build_id, code->fingerprint);
}

/* A bundle has a module's allocators in a record of their own, under this name. */
static const char *allocators_key(const struct code *code) {
    return intern_printf("allocators in %s", identity_of(code));
}

static bool open_packed(struct module *module) {
    const struct bundle *bundle = module->bundle;
    const struct cursor *found =
        bundle ? g_hash_table_lookup(bundle->modules, identity_of(&module->code)) : NULL;
    if (!found)
        return false;
    struct cursor fields = *found;
    const char *problem = cursor_text(&fields);
    module->problem = *problem ? problem : NULL;
    module->object = *problem ? NULL : object_unpack(fields);
    return true;
}

static void open_module(struct symbolizer *symbolizer, struct module *module) {
    const struct code *code = &module->code;
    if (code->kind == CODE_OBJECT)
        module->object = object_open_jit(code->bytes);
    /* The vDSO has a name and no file. */
    if (code->kind != CODE_MODULE || !strchr(code->path, '/') || code->flags & MODULE_TRACER)
        return;
    g_autoptr(GError) error = NULL;
    if (!open_packed(module) &&
        !(module->object = object_open(code, symbolizer->debug_dirs, &error)))
        module->problem = intern_printf(
            "%s Its frames are shown as addresses. Pass the old binary's folder with --debug-dir.",
            error->message);
    if (module->problem && !g_ptr_array_find(symbolizer->notes, module->problem, NULL))
        g_ptr_array_add(symbolizer->notes, (gpointer)module->problem);
}

/* Puts the module first among the open files, and closes the last if there are too many. */
static void keep_open(struct symbolizer *symbolizer, struct module *module) {
    GQueue *open_files = &symbolizer->open_files;
    if (module->open_link.data)
        g_queue_unlink(open_files, &module->open_link);
    module->open_link.data = module;
    g_queue_push_head_link(open_files, &module->open_link);
    if (open_files->length > symbolizer->most_open_files) {
        struct module *oldest = g_steal_pointer(&g_queue_pop_tail_link(open_files)->data);
        g_clear_pointer(&oldest->object, object_close);
    }
}

/* NULL if the module cannot be used. The object lasts until another module's is asked for. */
static struct object *object_of(struct symbolizer *symbolizer, struct module *module) {
    if (!module->opened || (module->is_usable && !module->object))
        open_module(symbolizer, module);
    module->opened = true;
    module->is_usable = module->object;
    if (module->object && object_path(module->object))
        keep_open(symbolizer, module);
    return module->object;
}

/* The same, but NULL for a module that nothing has needed so far. */
static struct object *object_if_used(struct symbolizer *symbolizer, struct module *module) {
    return module->opened ? object_of(symbolizer, module) : NULL;
}

static bool came_with_runtime(const struct symbolizer *symbolizer, const char *module) {
    for (guint i = 0; module && i < symbolizer->library_folders->len; i++)
        if (g_str_has_prefix(module, symbolizer->library_folders->pdata[i]))
            return true;
    return false;
}

/* Also those that no stack passes through. */
static void open_own_files(struct symbolizer *symbolizer) {
    for (guint i = 0; i < symbolizer->files->len; i++) {
        struct module *module = symbolizer->files->pdata[i];
        struct frame frame = {.module = module->name};
        runtimes_classify(&frame, module->code.flags);
        if (!module->opened && !(frame.traits & FRAME_LIBRARY) &&
            !came_with_runtime(symbolizer, module->name))
            module->has_own = object_of(symbolizer, module);
    }
}

static void pack_allocators(const struct module *module, GByteArray *records) {
    g_autoptr(GByteArray) fields = g_byte_array_new();
    bytes_put_text(fields, allocators_key(&module->code));
    bytes_put_varint(fields, module->allocators);
    bundle_add_record(records, BUNDLE_MODULE, fields);
}

void symbolizer_pack(struct symbolizer *symbolizer, GByteArray *records) {
    open_own_files(symbolizer);
    for (guint i = 0; i < symbolizer->files->len; i++) {
        struct module *module = symbolizer->files->pdata[i];
        if (module->allocators)
            pack_allocators(module, records);
        if (!object_if_used(symbolizer, module) && !module->problem)
            continue;
        g_autoptr(GByteArray) fields = g_byte_array_new();
        g_autoptr(GList) offsets = g_hash_table_get_keys(module->frames);
        bytes_put_text(fields, identity_of(&module->code));
        bytes_put_text(fields, module->problem);
        if (module->object)
            object_pack(module->object, offsets, module->has_own, fields);
        bundle_add_record(records, BUNDLE_MODULE, fields);
    }
}

static struct module *module_of(struct symbolizer *symbolizer, const struct code *code) {
    g_autofree char *identity =
        g_strdup_printf("%p %p %p %p %p %" G_GUINT64_FORMAT, (const void *)symbolizer->bundle,
                        code->path, code->build_id, code->name, (void *)code->bytes,
                        code->fingerprint ^ code->first_line ^ file_version_key(code->version));
    struct module *module = g_hash_table_lookup(symbolizer->modules, identity);
    if (module)
        return module;
    module = g_new(struct module, 1);
    *module = (struct module){*code, symbolizer->bundle,
                              .frames = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    if (code->bytes)
        g_bytes_ref(code->bytes);
    if (code->kind == CODE_MODULE && g_path_is_absolute(code->path)) {
        g_autofree char *tidy = g_canonicalize_filename(code->path, NULL);
        module->name = intern(tidy);
        g_ptr_array_add(symbolizer->files, module);
    } else if (code->kind != CODE_SCRIPT) {
        module->name = code->bytes ? intern(JIT_MODULE) : code->path;
    }
    g_hash_table_insert(symbolizer->modules, g_steal_pointer(&identity), module);
    return module;
}

unsigned symbolizer_allocators(struct symbolizer *symbolizer, const struct code *code) {
    struct module *module = module_of(symbolizer, code);
    if (!module->knows_allocators && module->bundle) {
        const struct cursor *found =
            g_hash_table_lookup(module->bundle->modules, allocators_key(code));
        struct cursor fields = found ? *found : cursor_over("", 0);
        module->allocators = cursor_varint(&fields) & ((1U << ALLOCATOR_KINDS) - 1);
    } else if (!module->knows_allocators) {
        module->allocators = object_file_allocators(code, symbolizer->debug_dirs);
    }
    module->knows_allocators = true;
    return module->allocators;
}

void symbolizer_begin_trace(struct symbolizer *symbolizer, const struct catalog *catalog,
                            const struct bundle *bundle) {
    symbolizer->bundle = bundle;
    g_ptr_array_add(symbolizer->histories, g_hash_table_ref(catalog->origins.histories));
    for (guint i = 0; i < catalog->typed->len; i++) {
        struct typed_source source = g_array_index(catalog->typed, struct typed_source, i);
        g_hash_table_insert(symbolizer->labels, (gpointer)source.file, (gpointer)source.label);
    }
    g_array_set_size(symbolizer->late_symbols, 0);
    for (guint i = 0; i < catalog->codes->len; i++) {
        const struct code *code = &g_array_index(catalog->codes, struct code, i);
        const char *folder = runtimes_library_folder(module_of(symbolizer, code)->name);
        if (folder && !g_ptr_array_find(symbolizer->library_folders, folder, NULL))
            g_ptr_array_add(symbolizer->library_folders, (gpointer)folder);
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
        frame.traits |=
            came_with_runtime(symbolizer, module->name) ? FRAME_LIBRARY | FRAME_HOST : 0;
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

/* Why a module with no object cannot name its frames; NULL if it can, or has none that matter. */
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
    if (object_of(symbolizer, module))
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
    struct site site = CATALOG_ENTRY(catalog->sites, struct site, site_id);
    if (!site.known || site.kind == SITE_CUT)
        return symbolizer_mark(symbolizer, cut_text(site.known ? site.offset : CUT_REASONS),
                               site.known && site.offset == CUT_COMPILER ? FRAME_COMPILER
                                                                         : FRAME_CUT);
    if (site.kind == SITE_ENTRY)
        return symbolizer_mark(symbolizer, "[entry]", FRAME_FOLDED);
    if (site.kind == SITE_SPAWN)
        return symbolizer_mark(symbolizer, "[task]", FRAME_SPAWN);
    uint64_t instruction = site.offset - (site.kind == SITE_RETURN);
    struct code code = CATALOG_ENTRY(catalog->codes, struct code, site.code);
    /* A JIT may name its code only after it has run. That holds if no other code lay there. */
    const struct code *late =
        site.code ? NULL : spans_find_only(symbolizer->late_symbols, instruction);
    struct module *module = module_of(symbolizer, late ? late : &code);
    struct frames *frames = g_hash_table_lookup(module->frames, GSIZE_TO_POINTER(instruction));
    if (!frames) {
        look_up(symbolizer, module, instruction);
        provenance_apply(&catalog->origins, &module->code, symbolizer->scratch);
        frames = finish(symbolizer, module, instruction);
        g_hash_table_insert(module->frames, GSIZE_TO_POINTER(instruction), frames);
    }
    return frames;
}

GHashTable *symbolizer_list_functions(struct symbolizer *symbolizer) {
    open_own_files(symbolizer);
    g_autoptr(GHashTable) symbols = g_hash_table_new(NULL, NULL);
    GHashTable *names = g_hash_table_new(NULL, NULL);
    GHashTableIter each;
    gpointer value;
    g_hash_table_iter_init(&each, symbolizer->modules);
    while (g_hash_table_iter_next(&each, NULL, &value)) {
        struct module *module = value;
        if (module->code.kind == CODE_SYMBOL || module->code.kind == CODE_SCRIPT)
            g_hash_table_add(symbols, (gpointer)module->code.name);
        else if (module->code.kind == CODE_OBJECT ? object_of(symbolizer, module)
                                                  : object_if_used(symbolizer, module))
            object_list_symbols(module->object, module->has_own || module->code.kind == CODE_OBJECT,
                                symbols);
    }
    g_hash_table_iter_init(&each, symbols);
    while (g_hash_table_iter_next(&each, &value, NULL))
        g_hash_table_add(names, (gpointer)runtimes_function_of(value));
    return names;
}

const char *symbolizer_symbol_at(struct symbolizer *symbolizer, uint64_t address) {
    for (guint i = 0; i < symbolizer->files->len; i++) {
        struct module *module = symbolizer->files->pdata[i];
        if (address - module->code.start < module->code.size && object_if_used(symbolizer, module))
            return object_symbol_at(module->object, address - module->code.bias);
    }
    return NULL;
}

GPtrArray *symbolizer_list_binaries(struct symbolizer *symbolizer) {
    GPtrArray *paths = g_ptr_array_new();
    for (guint i = 0; i < symbolizer->files->len; i++) {
        struct module *module = symbolizer->files->pdata[i];
        if (object_if_used(symbolizer, module) && object_path(module->object))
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
