#include "symbols/variables.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "base/containers.h"
#include "base/intern.h"
#include "frames/names.h"
#include "symbols/modules.h"
#include "symbols/spans.h"

/* Thread-local variables share the index with the others. They are listed as if their block
 * began at this offset. */
#define THREAD_BLOCK ((uint64_t)1 << 62)

enum { DEEPEST_NESTING = 512 };

/* ---- The index ---- */

static void span_deinit(gpointer span) { g_free((gpointer)((struct span *)span)->value); }

/* The index owns its variables, and has no place for an empty one. */
static void add(uint64_t start, uint64_t size, struct variable variable) {
    if (start + size > start)
        spans_add(variable.module->variables, start, start + size,
                  g_memdup2(&variable, sizeof variable), (unsigned)strspn(variable.symbol, "_"));
}

static void read_symbols(struct module *module, Dwfl_Module *image) {
    for (int i = 1, count = dwfl_module_getsymtab(image); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(image, i, &symbol, &address, &section, NULL, NULL);
        if (!name || !*name || section == SHN_UNDEF)
            continue;
        if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT)
            add(address, symbol.st_size, (struct variable){intern(name), module});
        else if (GELF_ST_TYPE(symbol.st_info) == STT_TLS)
            add(THREAD_BLOCK + symbol.st_value, symbol.st_size,
                (struct variable){intern(name), module});
    }
}

static const char *bundle_key(const struct module *module) {
    return intern_printf("variables in %s", modules_identity(&module->code));
}

static void read_packed(struct module *module) {
    const struct cursor *found = g_hash_table_lookup(module->bundle->modules, bundle_key(module));
    for (struct cursor fields = found ? *found : cursor_over("", 0); cursor_left(&fields);) {
        uint64_t start = cursor_varint(&fields), size = cursor_varint(&fields);
        struct variable variable = {cursor_text(&fields), module};
        const char *file = cursor_text(&fields);
        variable.file = *file ? file : NULL;
        variable.line = (uint32_t)cursor_varint(&fields);
        add(start, size, variable);
    }
    module->has_placed_variables = true;
}

static Dwfl_Module *image_of(struct symbolizer *symbolizer, struct module *module) {
    struct object *object = modules_object(symbolizer_modules(symbolizer), module);
    return object ? object_image(object) : NULL;
}

struct variable *variable_at(struct symbolizer *symbolizer, const struct code *code,
                             uint64_t offset) {
    struct module *module = modules_find(symbolizer_modules(symbolizer), code);
    if (!module->variables) {
        g_array_set_clear_func(module->variables = spans_new(), span_deinit);
        if (module->bundle)
            read_packed(module);
        else if (image_of(symbolizer, module))
            read_symbols(module, image_of(symbolizer, module));
        spans_sort(module->variables);
    }
    struct variable *variable = (struct variable *)spans_find(module->variables, offset);
    if (variable)
        variable->was_found = true;
    return variable;
}

struct variable *variable_in_thread(struct symbolizer *symbolizer, const struct code *code,
                                    uint64_t offset) {
    return variable_at(symbolizer, code, THREAD_BLOCK + offset);
}

/* ---- Files and lines ---- */

struct placer {
    const GArray *variables;
    uint64_t bias;
    const char *folder; /* in which the unit was compiled */
};

/* The listed offset of a variable that has a fixed one; otherwise 0. */
static uint64_t offset_of(const struct placer *placer, Dwarf_Die *die) {
    Dwarf_Attribute location, indexed;
    Dwarf_Op *steps;
    size_t count;
    if (!dwarf_attr(die, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &steps, &count) != 0 || !count)
        return 0;
    if (count == 2 &&
        (steps[1].atom == DW_OP_form_tls_address || steps[1].atom == DW_OP_GNU_push_tls_address))
        return THREAD_BLOCK + steps[0].number;
    Dwarf_Addr address = steps[0].atom == DW_OP_addr ? steps[0].number : 0;
    if ((steps[0].atom == DW_OP_addrx || steps[0].atom == DW_OP_GNU_addr_index) &&
        dwarf_getlocation_attr(&location, steps, &indexed) == 0)
        dwarf_formaddr(&indexed, &address);
    return address && count == 1 ? address + placer->bias : 0;
}

/* Unlike dwarf_decl_file in older versions of libdw, this knows that DWARF 5 has a file 0. */
static const char *file_of(Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    bool is_known =
        dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) == 0 &&
        dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) &&
        dwarf_getsrcfiles(&unit, &files, NULL) == 0;
    return is_known ? dwarf_filesrc(files, index, NULL, NULL) : NULL;
}

static void place(const struct placer *placer, Dwarf_Die *die) {
    uint64_t offset = offset_of(placer, die);
    struct variable *variable =
        offset ? (struct variable *)spans_find(placer->variables, offset) : NULL;
    const char *file = variable && !variable->file ? file_of(die) : NULL;
    if (!file)
        return;
    bool can_anchor = placer->folder && g_path_is_absolute(placer->folder);
    g_autofree char *path = can_anchor ? g_canonicalize_filename(file, placer->folder) : NULL;
    int line = 0;
    dwarf_decl_line(die, &line);
    variable->file = intern(path ? path : file);
    variable->line = (uint32_t)line;
}

static void place_within(const struct placer *placer, Dwarf_Die *parent, int depth) {
    Dwarf_Die die;
    if (depth == DEEPEST_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_variable)
            place(placer, &die);
        else if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
                 tag == DW_TAG_lexical_block || tag == DW_TAG_common_block)
            place_within(placer, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void place_all(const GArray *variables, Dwfl_Module *image) {
    struct placer placer = {variables};
    Dwarf *dwarf = dwfl_module_getdwarf(image, &placer.bias);
    Dwarf_Die unit, split;
    uint8_t type;
    for (Dwarf_CU *cu = NULL;
         dwarf && dwarf_get_units(dwarf, cu, &cu, NULL, &type, &unit, &split) == 0;) {
        placer.folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &(Dwarf_Attribute){0}));
        place_within(&placer, type == DW_UT_skeleton && split.addr ? &split : &unit, 0);
    }
}

/* ---- Names ---- */

static const char *name_of(const char *symbol) {
    /* gfortran names a module's variable __module_MOD_variable. */
    const char *mark = g_str_has_prefix(symbol, "__") ? strstr(symbol + 2, "_MOD_") : NULL;
    if (mark)
        return intern_printf("%.*s::%s", (int)(mark - symbol - 2), symbol + 2,
                             mark + strlen("_MOD_"));
    /* GCC numbers a function's static variables, as in "buffer.3". */
    if (!name_is_mangled(symbol))
        return intern_printf("%.*s", (int)MAX(strcspn(symbol, ".@"), 1), symbol);
    /* Rust's thread_local! hides its variable in a function or a constant of its own. */
    static const char *const hidden[] = {"::{{constant}}", "::{constant#", "::__getit::"};
    const char *name = name_demangle(symbol);
    for (size_t i = 0; i < G_N_ELEMENTS(hidden); i++)
        if (strstr(name, hidden[i]))
            return intern_printf("%.*s", (int)(strstr(name, hidden[i]) - name), name);
    g_autoptr(GString) plain = g_string_new(name);
    g_string_replace(plain, "[abi:cxx11]", "", 0);
    return intern(plain->str);
}

void variable_describe(struct symbolizer *symbolizer, struct variable *variable) {
    struct module *module = variable->module;
    if (!module->has_placed_variables && image_of(symbolizer, module))
        place_all(module->variables, image_of(symbolizer, module));
    module->has_placed_variables = true;
    variable->name = variable->name ? variable->name : name_of(variable->symbol);
}

/* ---- Locals ---- */

static const char *locals_key(const struct module *module) {
    return intern_printf("locals in %s", modules_identity(&module->code));
}

static void read_packed_locals(struct module *module) {
    const struct cursor *found = g_hash_table_lookup(module->bundle->modules, locals_key(module));
    for (struct cursor fields = found ? *found : cursor_over("", 0); cursor_left(&fields);) {
        gpointer key = GSIZE_TO_POINTER(cursor_varint(&fields));
        g_hash_table_insert(module->locals, key, (gpointer)cursor_text(&fields));
    }
}

const char *variable_in_frame(struct symbolizer *symbolizer, const struct catalog *catalog,
                              uint32_t site_id, struct frame_slot slot) {
    enum { SLOT_BITS = 28 };
    struct site site = CATALOG_GET(catalog->sites, struct site, site_id);
    struct code code = CATALOG_GET(catalog->codes, struct code, site.code);
    if (code.kind != CODE_MODULE || slot.below_end >> SLOT_BITS)
        return NULL;
    struct module *module = modules_find(symbolizer_modules(symbolizer), &code);
    if (!module->locals) {
        module->locals = g_hash_table_new(hash_number, NULL);
        if (module->bundle)
            read_packed_locals(module);
    }
    uint64_t instruction = site.offset - (site.kind == SITE_RETURN);
    gpointer key = GSIZE_TO_POINTER(instruction << SLOT_BITS | slot.below_end), name = NULL;
    if (g_hash_table_lookup_extended(module->locals, key, NULL, &name) || module->bundle)
        return name;
    struct object *object = modules_object(symbolizer_modules(symbolizer), module);
    name = object ? (gpointer)object_local_at(object, instruction, slot) : NULL;
    g_hash_table_insert(module->locals, key, name);
    return name;
}

/* ---- Bundles ---- */

static void pack_locals(const struct module *module, GByteArray *records) {
    g_autoptr(GByteArray) fields = g_byte_array_new();
    bytes_put_text(fields, locals_key(module));
    GHashTableIter each;
    g_hash_table_iter_init(&each, module->locals);
    for (gpointer key, name; g_hash_table_iter_next(&each, &key, &name);) {
        if (!name)
            continue;
        bytes_put_varint(fields, GPOINTER_TO_SIZE(key));
        bytes_put_text(fields, name);
    }
    bundle_add_record(records, BUNDLE_MODULE, fields);
}

void variables_pack(struct symbolizer *symbolizer, GByteArray *records) {
    const GPtrArray *files = symbolizer_modules(symbolizer)->files;
    for (guint i = 0; i < files->len; i++) {
        const struct module *module = files->pdata[i];
        if (module->locals)
            pack_locals(module, records);
        if (!module->variables)
            continue;
        g_autoptr(GByteArray) fields = g_byte_array_new();
        bytes_put_text(fields, bundle_key(module));
        for (guint j = 0; j < module->variables->len; j++) {
            struct span span = g_array_index(module->variables, struct span, j);
            struct variable *variable = (struct variable *)span.value;
            if (!variable->was_found)
                continue;
            variable_describe(symbolizer, variable);
            bytes_put_varint(fields, span.start);
            bytes_put_varint(fields, span.end - span.start);
            bytes_put_text(fields, variable->symbol);
            bytes_put_text(fields, variable->file);
            bytes_put_varint(fields, variable->line);
        }
        bundle_add_record(records, BUNDLE_MODULE, fields);
    }
}
