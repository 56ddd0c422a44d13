#include "symbols/modules.h"

#include <sys/resource.h>

#include "base/intern.h"
#include "runtimes/runtimes.h"
#include "symbols/allocators.h"
#include "symbols/prepared.h"

static void module_free(gpointer pointer) {
    struct module *module = pointer;
    g_clear_pointer(&module->object, object_close);
    g_bytes_unref(module->code.bytes);
    g_hash_table_unref(module->frames);
    g_clear_pointer(&module->variables, g_array_unref);
    g_clear_pointer(&module->locals, g_hash_table_unref);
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

void modules_init(struct modules *modules, char *const *debug_dirs, GPtrArray *notes) {
    *modules = (struct modules){
        .debug_dirs = debug_dirs,
        .notes = notes,
        .by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, module_free),
        .files = g_ptr_array_new(),
        .most_open_files = most_open_files(),
        .library_folders = g_ptr_array_new()};
}

void modules_deinit(struct modules *modules) {
    g_hash_table_unref(modules->by_identity);
    g_ptr_array_unref(modules->files);
    g_ptr_array_unref(modules->library_folders);
}

const char *modules_identity(const struct code *code) {
    return intern_printf("%s %s %" G_GUINT64_FORMAT, code->path, code->build_id, code->fingerprint);
}

/* A bundle has a module's allocators in a record of their own, under this name. */
static const char *allocators_key(const struct code *code) {
    return intern_printf("allocators in %s", modules_identity(code));
}

static bool open_packed(struct module *module) {
    const struct bundle *bundle = module->bundle;
    const struct cursor *found =
        bundle ? g_hash_table_lookup(bundle->modules, modules_identity(&module->code)) : NULL;
    if (!found)
        return false;
    struct cursor fields = *found;
    const char *problem = cursor_text(&fields);
    module->problem = *problem ? problem : NULL;
    module->object = *problem ? NULL : object_unpack(fields);
    return true;
}

static void open_module(struct modules *modules, struct module *module) {
    const struct code *code = &module->code;
    if (modules->prepared && !module->bundle &&
        (module->object = prepared_take(modules->prepared, code)))
        return;
    if (code->kind == CODE_OBJECT)
        module->object = object_open_jit(code->bytes);
    /* The vDSO has a name and no file. */
    if (code->kind != CODE_MODULE || !strchr(code->path, '/') || code->flags & MODULE_TRACER)
        return;
    g_autoptr(GError) error = NULL;
    if (!open_packed(module) && !(module->object = object_open(code, modules->debug_dirs, &error)))
        module->problem = intern_printf(
            "%s Its frames are shown as addresses. Pass the old binary's folder with --debug-dir.",
            error->message);
    if (module->problem && !g_ptr_array_find(modules->notes, module->problem, NULL))
        g_ptr_array_add(modules->notes, (gpointer)module->problem);
}

/* Puts the module first among the open files, and closes the last if there are too many. */
static void keep_open(struct modules *modules, struct module *module) {
    GQueue *open_files = &modules->open_files;
    if (module->open_link.data)
        g_queue_unlink(open_files, &module->open_link);
    module->open_link.data = module;
    g_queue_push_head_link(open_files, &module->open_link);
    if (open_files->length > modules->most_open_files) {
        struct module *oldest = g_steal_pointer(&g_queue_pop_tail_link(open_files)->data);
        g_clear_pointer(&oldest->object, object_close);
    }
}

static void pack_allocators(const struct module *module, GByteArray *records) {
    g_autoptr(GByteArray) fields = g_byte_array_new();
    bytes_put_text(fields, allocators_key(&module->code));
    bytes_put_varint(fields, module->allocators);
    bundle_add_record(records, BUNDLE_MODULE, fields);
}

struct object *modules_object(struct modules *modules, struct module *module) {
    if (!module->opened || (module->is_usable && !module->object))
        open_module(modules, module);
    module->opened = true;
    module->is_usable = module->object;
    if (module->object && object_path(module->object))
        keep_open(modules, module);
    return module->object;
}

struct object *modules_object_if_used(struct modules *modules, struct module *module) {
    return module->opened ? modules_object(modules, module) : NULL;
}

bool modules_came_with_runtime(const struct modules *modules, const char *module) {
    for (guint i = 0; module && i < modules->library_folders->len; i++)
        if (g_str_has_prefix(module, modules->library_folders->pdata[i]))
            return true;
    return false;
}

void modules_open_own_files(struct modules *modules) {
    for (guint i = 0; i < modules->files->len; i++) {
        struct module *module = modules->files->pdata[i];
        struct frame frame = {.module = module->name};
        runtimes_classify(&frame, module->code.flags);
        if (!module->opened && !(frame.traits & FRAME_LIBRARY) &&
            !modules_came_with_runtime(modules, module->name))
            module->has_own = modules_object(modules, module);
    }
}

void modules_pack(struct modules *modules, GByteArray *records) {
    modules_open_own_files(modules);
    for (guint i = 0; i < modules->files->len; i++) {
        struct module *module = modules->files->pdata[i];
        if (module->allocators)
            pack_allocators(module, records);
        if (!modules_object_if_used(modules, module) && !module->problem)
            continue;
        g_autoptr(GByteArray) fields = g_byte_array_new();
        g_autoptr(GList) offsets = g_hash_table_get_keys(module->frames);
        bytes_put_text(fields, modules_identity(&module->code));
        bytes_put_text(fields, module->problem);
        if (module->object)
            object_pack(module->object, offsets, module->has_own, fields);
        bundle_add_record(records, BUNDLE_MODULE, fields);
    }
}

struct module *modules_find(struct modules *modules, const struct code *code) {
    g_autofree char *identity =
        g_strdup_printf("%p %p %p %p %p %" G_GUINT64_FORMAT, (const void *)modules->bundle,
                        code->path, code->build_id, code->name, (void *)code->bytes,
                        code->fingerprint ^ code->first_line ^ file_version_key(code->version));
    struct module *module = g_hash_table_lookup(modules->by_identity, identity);
    if (module)
        return module;
    module = g_new(struct module, 1);
    *module = (struct module){*code, modules->bundle,
                              .frames = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    if (code->bytes)
        g_bytes_ref(code->bytes);
    if (code->kind == CODE_MODULE && g_path_is_absolute(code->path)) {
        g_autofree char *tidy = g_canonicalize_filename(code->path, NULL);
        module->name = intern(tidy);
        g_ptr_array_add(modules->files, module);
    } else if (code->kind != CODE_SCRIPT) {
        module->name = code->bytes ? intern(JIT_MODULE) : code->path;
    }
    g_hash_table_insert(modules->by_identity, g_steal_pointer(&identity), module);
    return module;
}

unsigned modules_allocators(struct modules *modules, const struct code *code) {
    struct module *module = modules_find(modules, code);
    if (!module->knows_allocators && module->bundle) {
        const struct cursor *found =
            g_hash_table_lookup(module->bundle->modules, allocators_key(code));
        struct cursor fields = found ? *found : cursor_over("", 0);
        module->allocators = cursor_varint(&fields) & ((1U << ALLOCATOR_KINDS) - 1);
    } else if (!module->knows_allocators) {
        module->allocators = object_file_allocators(code, modules->debug_dirs);
    }
    module->knows_allocators = true;
    return module->allocators;
}
