#include "symbols/debug_info.h"

#include <dwarf.h>

#include "base/intern.h"
#include "frames/names.h"
#include "runtimes/runtimes.h"
#include "symbols/elements.h"
#include "symbols/spans.h"

enum { DEEPEST_NESTING = 512, AT_GNU_DISCRIMINATOR = 0x2136 };

struct unit {
    Dwarf_Die die;     /* has the line table */
    GArray *functions; /* spans of Dwarf_Die; NULL until they are needed */
    GPtrArray *dies;   /* the memory that those spans point to */
};

struct debug_info {
    GArray *units;        /* spans of struct unit */
    GPtrArray *all_units; /* also those that have no code */
    GHashTable *texts;    /* from libdw's strings to their demangled or absolute forms */
};

static void add_ranges(GArray *spans, Dwarf_Die *die, const void *value) {
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1) /* linkers leave discarded code at 0 or 1 */
            spans_add(spans, start, end, value, 0);
}

static void unit_free(gpointer pointer) {
    struct unit *unit = pointer;
    g_clear_pointer(&unit->functions, g_array_unref);
    g_clear_pointer(&unit->dies, g_ptr_array_unref);
    g_free(unit);
}

struct debug_info *debug_info_new(Dwarf *dwarf) {
    struct debug_info *info = g_new(struct debug_info, 1);
    *info = (struct debug_info){spans_new(), g_ptr_array_new_with_free_func(unit_free),
                                g_hash_table_new(NULL, NULL)};
    Dwarf_Die die;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;) {
        struct unit *unit = g_memdup2(&(struct unit){.die = die}, sizeof *unit);
        g_ptr_array_add(info->all_units, unit);
        add_ranges(info->units, &unit->die, unit);
    }
    spans_sort(info->units);
    return info;
}

void debug_info_free(struct debug_info *info) {
    g_array_unref(info->units);
    g_ptr_array_unref(info->all_units);
    g_hash_table_unref(info->texts);
    g_free(info);
}

static bool may_hold_functions(int tag) {
    return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
           tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_lexical_block;
}

typedef void function_visitor(Dwarf_Die *function, void *context);

static void visit_functions(Dwarf_Die *parent, int depth, function_visitor *visit, void *context) {
    Dwarf_Die die;
    if (depth == DEEPEST_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram)
            visit(&die, context);
        if (may_hold_functions(tag))
            visit_functions(&die, depth + 1, visit, context);
    } while (dwarf_siblingof(&die, &die) == 0);
}

/* With split DWARF the unit is a skeleton, and its DIEs are in another file. */
static void visit_unit(struct unit *unit, function_visitor *visit, void *context) {
    Dwarf_Die split = {0};
    uint8_t type = 0;
    dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    visit_functions(type == DW_UT_skeleton && split.addr ? &split : &unit->die, 0, visit, context);
}

static void index_function(Dwarf_Die *die, void *context) {
    struct unit *unit = context;
    if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
        return;
    Dwarf_Die *function = g_memdup2(die, sizeof *die);
    g_ptr_array_add(unit->dies, function);
    add_ranges(unit->functions, function, function);
}

static const Dwarf_Die *function_at(struct unit *unit, uint64_t address) {
    if (!unit->functions) {
        unit->functions = spans_new();
        unit->dies = g_ptr_array_new_with_free_func(g_free);
        visit_unit(unit, index_function, unit);
        spans_sort(unit->functions);
    }
    return spans_find(unit->functions, address);
}

/* Moves `scope` to the call inlined in it that covers `address`. */
static bool enter_inlined_call(Dwarf_Die *scope, uint64_t address) {
    Dwarf_Die die;
    for (int result = dwarf_child(scope, &die); result == 0;) {
        int tag = dwarf_tag(&die);
        bool covers = (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
                      dwarf_haspc(&die, address) > 0;
        if (covers && tag == DW_TAG_inlined_subroutine) {
            *scope = die;
            return true;
        }
        result = covers ? dwarf_child(&die, &die) : dwarf_siblingof(&die, &die);
    }
    return false;
}

static const char *text_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0
               ? (uint32_t)value
               : 0;
}

/* Returns the function's symbol if that is mangled, and so says more than its name; or NULL. */
static const char *symbol_of(Dwarf_Die *die) {
    const char *symbol = text_of(die, DW_AT_linkage_name);
    if (!symbol)
        symbol = text_of(die, DW_AT_MIPS_linkage_name);
    return symbol && name_is_mangled(symbol) ? symbol : NULL;
}

static void list_if_inlined(Dwarf_Die *die, void *symbols) {
    if (!dwarf_hasattr(die, DW_AT_inline))
        return;
    const char *symbol = symbol_of(die) ? symbol_of(die) : text_of(die, DW_AT_name);
    if (symbol)
        g_hash_table_add(symbols, (gpointer)intern(symbol));
}

void debug_info_list_inlined(struct debug_info *info, GHashTable *symbols) {
    for (guint i = 0; i < info->all_units->len; i++)
        visit_unit(info->all_units->pdata[i], list_if_inlined, symbols);
}

struct search {
    GHashTable *functions;
    GHashTable *names; /* from libdw's strings to the names of their functions */
    GArray *spans;
};

static bool is_wanted(struct search *search, Dwarf_Die *call) {
    const char *symbol = symbol_of(call) ? symbol_of(call) : text_of(call, DW_AT_name);
    if (symbol && !g_hash_table_contains(search->names, symbol))
        g_hash_table_insert(search->names, (gpointer)symbol,
                            (gpointer)runtimes_function_of(intern(symbol)));
    return g_hash_table_contains(search->functions, g_hash_table_lookup(search->names, symbol));
}

static void search_scope(Dwarf_Die *scope, int depth, struct search *search) {
    Dwarf_Die die;
    if (depth == DEEPEST_NESTING || dwarf_child(scope, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine && is_wanted(search, &die))
            add_ranges(search->spans, &die, NULL);
        else if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block)
            search_scope(&die, depth + 1, search);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void search_function(Dwarf_Die *function, void *search) {
    search_scope(function, 0, search);
}

void debug_info_find_inlined(struct debug_info *info, GHashTable *functions, GArray *spans) {
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    struct search search = {functions, names, spans};
    for (guint i = 0; i < info->all_units->len; i++)
        visit_unit(info->all_units->pdata[i], search_function, &search);
}

static const char *function_name(struct debug_info *info, Dwarf_Die *die) {
    const char *symbol = symbol_of(die);
    if (!symbol)
        return intern(text_of(die, DW_AT_name));
    const char *name = g_hash_table_lookup(info->texts, symbol);
    if (!name) {
        name = runtimes_demangle(symbol);
        g_hash_table_insert(info->texts, (gpointer)symbol, (gpointer)name);
    }
    return name;
}

static const char *full_path(struct debug_info *info, struct unit *unit, const char *file) {
    const char *path = file ? g_hash_table_lookup(info->texts, file) : NULL;
    if (file && !path) {
        const char *folder = text_of(&unit->die, DW_AT_comp_dir);
        bool can_anchor = g_path_is_absolute(file) || (folder && g_path_is_absolute(folder));
        g_autofree char *joined =
            can_anchor ? g_canonicalize_filename(file, g_path_is_absolute(file) ? "/" : folder)
                       : g_strdup(file);
        path = intern(joined);
        g_hash_table_insert(info->texts, (gpointer)file, (gpointer)path);
    }
    return path;
}

static void place_at_call(struct debug_info *info, struct unit *unit, Dwarf_Die *call,
                          struct frame *frame) {
    Dwarf_Files *files;
    if (dwarf_hasattr(call, DW_AT_call_file) && dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
        frame->file = full_path(info, unit,
                                dwarf_filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL));
    frame->line = number_of(call, DW_AT_call_line);
    frame->column = number_of(call, DW_AT_call_column);
    frame->discriminator = number_of(call, AT_GNU_DISCRIMINATOR);
}

static void place_at_address(struct debug_info *info, struct unit *unit, uint64_t address,
                             struct frame *frame) {
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line = 0, column = 0;
    if (!row)
        return;
    dwarf_lineno(row, &line);
    dwarf_linecol(row, &column);
    dwarf_linediscriminator(row, &frame->discriminator);
    frame->file = full_path(info, unit, dwarf_linesrc(row, NULL, NULL));
    frame->line = (uint32_t)line;
    frame->column = (uint32_t)column;
}

size_t debug_info_scopes(struct debug_info *info, uint64_t address, Dwarf_Die *scopes,
                         size_t most) {
    struct unit *unit = (struct unit *)spans_find(info->units, address);
    const Dwarf_Die *function = unit ? function_at(unit, address) : NULL;
    if (!function)
        return 0;
    size_t count = 0;
    Dwarf_Die scope = *function;
    do
        scopes[count++] = scope;
    while (count < most && enter_inlined_call(&scope, address));
    return count;
}

void debug_info_frames(struct debug_info *info, uint64_t address, GArray *frames) {
    struct unit *unit = (struct unit *)spans_find(info->units, address);
    if (!unit)
        return;
    const Dwarf_Die *function = function_at(unit, address);
    struct frame frame = {.producer = intern(text_of(&unit->die, DW_AT_producer))};
    for (Dwarf_Die scope = function ? *function : (Dwarf_Die){0}; function;) {
        frame.function = function_name(info, &scope);
        frame.function_line = number_of(&scope, DW_AT_decl_line);
        frame.element_size = element_size_of(scope);
        if (!enter_inlined_call(&scope, address))
            break;
        place_at_call(info, unit, &scope, &frame);
        g_array_append_val(frames, frame);
        frame = (struct frame){.producer = frame.producer, .inlined = true};
    }
    place_at_address(info, unit, address, &frame);
    g_array_append_val(frames, frame);
}
