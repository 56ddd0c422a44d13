#include "symbols/machine_code.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/intern.h"
#include "frames/names.h"
#include "runtimes/runtimes.h"
#include "symbols/modules.h"
#include "symbols/provenance.h"

struct machine_code {
    struct symbolizer *symbolizer;
    struct modules *modules;
    GHashTable *by_frame; /* the module of each frame on a stack */
    GHashTable *opened;   /* struct module_code by module */
};

static void module_code_free(gpointer pointer) {
    struct module_code *code = pointer;
    g_clear_pointer(&code->binary, binary_free);
    g_clear_pointer(&code->object, object_close);
    g_array_unref(code->functions);
    g_free(code);
}

struct machine_code *machine_code_new(struct symbolizer *symbolizer) {
    struct machine_code all = {symbolizer, symbolizer_modules(symbolizer),
                               g_hash_table_new(NULL, NULL),
                               g_hash_table_new_full(NULL, NULL, NULL, module_code_free)};
    GHashTableIter modules, sites;
    gpointer module, site;
    g_hash_table_iter_init(&modules, all.modules->by_identity);
    while (g_hash_table_iter_next(&modules, NULL, &module)) {
        if (((struct module *)module)->code.kind == CODE_SCRIPT)
            continue;
        g_hash_table_iter_init(&sites, ((struct module *)module)->frames);
        while (g_hash_table_iter_next(&sites, NULL, &site))
            for (size_t i = 0; i < ((struct frames *)site)->count; i++)
                g_hash_table_insert(all.by_frame, &((struct frames *)site)->at[i], module);
    }
    return g_memdup2(&all, sizeof all);
}

void machine_code_free(struct machine_code *all) {
    g_hash_table_unref(all->by_frame);
    g_hash_table_unref(all->opened);
    g_free(all);
}

struct module *machine_code_module_of(const struct machine_code *all, const struct frame *frame) {
    return g_hash_table_lookup(all->by_frame, frame);
}

/* Returns the bytes of the module's file, or sets the problem. */
static GBytes *open_file(struct module_code *code, char *const *debug_dirs) {
    g_autoptr(GError) error = NULL;
    code->object = object_open(&code->module->code, debug_dirs, &error);
    int fd = code->object ? open(object_path(code->object), O_RDONLY | O_CLOEXEC) : -1;
    /* The mapping is private and writable, since libelf may write to an image in memory. */
    g_autoptr(GMappedFile) file = code->object ? g_mapped_file_new_from_fd(fd, true, &error) : NULL;
    if (fd >= 0)
        close(fd);
    if (file)
        return g_mapped_file_get_bytes(file);
    code->problem = intern_printf("%s%s Pass the folder of the binary that ran with --debug-dir.",
                                  code->module->bundle ? "A bundle holds no binaries, and " : "",
                                  error->message);
    return NULL;
}

struct module_code *machine_code_open(struct machine_code *all, struct module *module) {
    struct module_code *code = g_hash_table_lookup(all->opened, module);
    if (code)
        return code;
    code = g_new(struct module_code, 1);
    *code = (struct module_code){module->name, .module = module, .symbolizer = all->symbolizer};
    g_hash_table_insert(all->opened, module, code);
    g_autoptr(GBytes) bytes = NULL;
    if (module->code.kind == CODE_MODULE && strchr(module->code.path, '/')) {
        bytes = open_file(code, all->modules->debug_dirs);
    } else if (module->code.kind == CODE_MODULE) {
        code->problem = "It is the kernel's code, which is in no file. Try: alloctrace tree.";
    } else if (module->code.kind == CODE_OBJECT) {
        code->object = object_open_jit(module->code.bytes);
        bytes = g_bytes_new(g_bytes_get_data(module->code.bytes, NULL),
                            g_bytes_get_size(module->code.bytes));
    } else {
        code->problem = "Its JIT gave no object file, so the trace has none of its bytes. Turn the "
                        "JIT's support for GDB on, or try: alloctrace hidden.";
    }
    code->binary = bytes && code->object ? binary_new(bytes) : NULL;
    code->functions = code->binary ? object_function_spans(code->object) : spans_new();
    if (!code->binary && !code->problem)
        code->problem = "Its object file is damaged, or is not for x86-64. Try: alloctrace hidden.";
    return code;
}

static bool is_among(GHashTable *functions, const char *symbol) {
    return g_hash_table_contains(functions, runtimes_function_of(symbol));
}

/* Asks the symbolizer's own object, which a bundle has too, so that no other module is opened. */
static bool mentions(struct machine_code *all, struct module *module, GHashTable *functions,
                     bool inlined) {
    bool is_jit = module->code.kind == CODE_OBJECT;
    if (module->code.kind == CODE_SYMBOL)
        return is_among(functions, module->code.name);
    struct object *object = is_jit ? modules_object(all->modules, module)
                                   : modules_object_if_used(all->modules, module);
    g_autoptr(GHashTable) symbols = g_hash_table_new(NULL, NULL);
    if (object && (!inlined || is_jit || module->has_own))
        object_list_symbols(object, inlined, symbols);
    g_autofree const char **each = (const char **)g_hash_table_get_keys_as_array(symbols, NULL);
    for (const char **symbol = each; *symbol; symbol++)
        if (is_among(functions, *symbol))
            return true;
    return false;
}

static void find_in(struct module_code *code, GHashTable *functions, bool inlined,
                    GArray *addresses) {
    g_autoptr(GArray) spans = inlined ? spans_new() : g_array_ref(code->functions);
    if (!code->binary)
        g_array_append_vals(addresses, &(struct code_address){code}, 1);
    else if (inlined)
        object_find_inlined(code->object, functions, spans);
    for (guint i = 0; i < spans->len; i++) {
        const struct span *span = &g_array_index(spans, struct span, i);
        if (inlined || is_among(functions, span->value))
            g_array_append_vals(addresses, &(struct code_address){code, span->start}, 1);
    }
}

void machine_code_find(struct machine_code *all, GHashTable *functions, bool inlined,
                       GArray *addresses) {
    modules_open_own_files(all->modules);
    GHashTableIter each;
    gpointer module;
    g_hash_table_iter_init(&each, all->modules->by_identity);
    while (g_hash_table_iter_next(&each, NULL, &module))
        if (mentions(all, module, functions, inlined))
            find_in(machine_code_open(all, module), functions, inlined, addresses);
}

struct module_code *machine_code_of_file(struct machine_code *all, const char *file_name) {
    for (guint i = 0; i < all->modules->files->len; i++) {
        struct module *module = all->modules->files->pdata[i];
        if (strcmp(strrchr(module->name, '/') + 1, file_name) == 0)
            return machine_code_open(all, module);
    }
    return NULL;
}

void module_code_frames(const struct module_code *code, uint64_t address, GArray *frames) {
    object_frames(code->object, address, g_array_set_size(frames, 0));
    for (guint i = 0; i < frames->len; i++) {
        struct frame *frame = &g_array_index(frames, struct frame, i);
        frame->module = code->name;
        frame->offset = address;
        frame->name = frame->function ? name_shorten(frame->function) : NULL;
        runtimes_classify(frame, code->module->code.flags);
        const struct file_history *history = symbolizer_history(code->symbolizer, frame->file);
        if (history)
            frame->line = provenance_line_in_statement(
                history, frame->traits & FRAME_TOP_LEVEL ? frame->function_line : 0, frame->line);
    }
}

struct span module_code_function_at(const struct module_code *code, uint64_t address) {
    const struct span *symbol = spans_find_span(code->functions, address);
    struct span range = symbol ? *symbol : (struct span){0};
    if (!symbol && code->binary)
        binary_unwind_range(code->binary, address, &range.start, &range.end);
    return range;
}

const char *module_code_outside_symbol(const struct module_code *code, uint64_t address) {
    const char *symbol = code->module->code.kind == CODE_OBJECT
                             ? symbolizer_symbol_at(code->symbolizer, address)
                             : NULL;
    return symbol && symbol != symbolizer_symbol_at(code->symbolizer, address - 1) ? symbol : NULL;
}
