#include "sources/linked/search.h"

#include "base/sys.h"
#include "elf/symtab.h"

enum { MAX_COPIES = 16 };

/* An allocator under one prefix. The prefix points into the module's mapped file. */
struct copy {
    enum family family;
    const char *prefix;
    size_t prefix_length;
};

struct survey {
    struct copy copies[MAX_COPIES];
    size_t count;
    bool has_malloc, has_rust, has_default_rust;
};

static bool defines_programs_malloc(const struct link_map *module) {
    return module == dynamic_first_module() && dynamic_find_in(module, "malloc").address;
}

/* jemalloc, mimalloc and tcmalloc all give pages back with madvise. Rust's standard library can
 * print a backtrace, for which it maps the program's file. */
bool linked_is_possible(const struct link_map *module) {
    return dynamic_imports(module, "madvise") || defines_programs_malloc(module) ||
           (dynamic_imports(module, "_Unwind_Backtrace") && dynamic_imports(module, "mmap64"));
}

/* Most symbols of a large module are mangled, and are told apart by their first two letters. */
static bool is_mangled(const char *name) {
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

static bool is_operator(const char *name) {
    return name[0] == '_' && name[1] == 'Z' && (name[2] == 'n' || name[2] == 'd');
}

static const char *rust_name_of(const char *name) {
    return name[0] == '_' && name[1] != 'Z' ? rust_plain_name(name) : NULL;
}

static void add_copy(struct survey *survey, struct copy copy) {
    for (const struct copy *each = survey->copies; each < survey->copies + survey->count; each++)
        if (each->family == copy.family && each->prefix_length == copy.prefix_length &&
            memcmp(each->prefix, copy.prefix, copy.prefix_length) == 0)
            return;
    if (survey->count < MAX_COPIES)
        survey->copies[survey->count++] = copy;
}

static void survey_symbols(const struct symtab *table, struct survey *survey) {
    for (size_t i = 0; i < table->count; i++) {
        const char *name = symtab_defined_name(table, i);
        if (!name)
            continue;
        const char *rust_name = rust_name_of(name);
        struct copy copy = {.prefix = name};
        if (rust_name) {
            survey->has_rust |= strcmp(rust_name, "__rust_alloc") == 0;
            survey->has_default_rust |= strcmp(rust_name, "__rdl_alloc") == 0;
        } else if (is_mangled(name)) {
            continue;
        } else if (family_recognize(name, &copy.family, &copy.prefix_length)) {
            add_copy(survey, copy);
        } else if (name[0] == 'm') {
            survey->has_malloc |= strcmp(name, "malloc") == 0;
        }
    }
}

static void add_function(struct findings *findings, struct linked_function function) {
    findings->families |= 1U << function.heap;
    for (size_t i = 0; i < findings->count; i++)
        if (findings->functions[i].address == function.address)
            return;
    if (findings->count < MAX_LINKED_FUNCTIONS)
        findings->functions[findings->count++] = function;
    else
        findings->is_cut = true;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *name_within(struct copy copy, const char *name) {
    if (copy.family == FAMILY_RUST)
        return rust_name_of(name);
    if (copy.family == FAMILY_JEMALLOC && starts_with(copy.prefix, "duckdb_je_") &&
        starts_with(name, DUCKDB_ALLOCATOR))
        return name;
    if (is_mangled(name) && !is_operator(name))
        return NULL;
    return strncmp(name, copy.prefix, copy.prefix_length) == 0 ? name + copy.prefix_length : NULL;
}

static void add_functions(const struct link_map *module, const struct symtab *table,
                          struct copy copy, struct findings *findings) {
    for (size_t i = 0; i < table->count; i++) {
        const Elf64_Sym *symbol = &table->symbols[i];
        const char *name =
            ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ? symtab_defined_name(table, i) : NULL;
        struct linked_function function = {(void *)(module->l_addr + symbol->st_value),
                                           symbol->st_size, .heap = copy.family};
        if (name && (name = name_within(copy, name)) &&
            signature_find(copy.family, name, &function.signature))
            add_function(findings, function);
    }
}

void linked_search(const struct link_map *module, struct findings *findings) {
    findings->families = 0;
    findings->count = 0;
    findings->is_cut = false;
    struct symtab table = symtab_open(module);
    struct survey survey = {0};
    survey_symbols(&table, &survey);
    /* Python's own mimalloc frees blocks without its public functions. See sources/python/heap.c.
     */
    bool is_python = dynamic_find_in(module, "PyEval_EvalCode").address;
    for (size_t i = 0; i < survey.count; i++)
        if (!(is_python && survey.copies[i].family == FAMILY_MIMALLOC))
            add_functions(module, &table, survey.copies[i], findings);
    if (survey.has_malloc && (findings->count || module == dynamic_first_module()))
        add_functions(module, &table, (struct copy){FAMILY_MALLOC, ""}, findings);
    /* Rust's default allocator calls malloc, and one beside a known allocator is taken to call
     * that. */
    if (survey.has_rust && !survey.has_default_rust && !findings->count)
        add_functions(module, &table, (struct copy){FAMILY_RUST}, findings);
    symtab_close(&table);
}
