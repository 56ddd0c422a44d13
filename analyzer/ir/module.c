/* Indexes a module in one pass over its lines. Lines that are not IR, such as a prompt's, are
 * skipped. */
#include "base/intern.h"
#include "ir/assumptions.h"
#include "ir/metadata.h"
#include "ir/pasted.h"
#include "ir/scan.h"
#include "ir/wrapped.h"

static void function_free(gpointer pointer) {
    struct ir_function *function = pointer;
    g_clear_pointer(&function->instructions, g_array_unref);
    g_clear_pointer(&function->assumptions, assumptions_free);
    g_free(function);
}

static void module_free(gpointer pointer) {
    struct ir_module *module = pointer;
    g_free(module->text);
    g_array_unref(module->metadata);
    g_hash_table_unref(module->types);
    g_array_unref(module->removed_breaks);
    g_free(module);
}

struct ir *ir_new(void) {
    struct ir ir = {g_ptr_array_new_with_free_func(module_free),
                    g_ptr_array_new_with_free_func(function_free), g_hash_table_new(NULL, NULL)};
    return g_memdup2(&ir, sizeof ir);
}

void ir_free(struct ir *ir) {
    g_ptr_array_unref(ir->modules);
    g_ptr_array_unref(ir->functions);
    g_hash_table_unref(ir->by_symbol);
    g_free(ir);
}

struct ir_function *ir_find_exactly(const struct ir *ir, const char *symbol, uint64_t hash) {
    struct ir_function *function = hash ? g_hash_table_lookup(ir->by_symbol, symbol) : NULL;
    while (function && function->module->hash != hash)
        function = function->namesake;
    return function;
}

bool ir_is_copy(const struct ir_function *function) {
    return scan_after(function->head, " linkonce") || scan_after(function->head, " weak") ||
           scan_after(function->head, " available_externally ");
}

bool ir_fail_at(const struct ir_module *module, const char *at, const char *problem,
                GError **error) {
    size_t line = 1;
    for (const char *each = module->text; (each = memchr(each, '\n', (size_t)(at - each))); each++)
        line++;
    for (guint i = 0; i < module->removed_breaks->len; i++)
        line += module->text + g_array_index(module->removed_breaks, size_t, i) < at;
    return FAIL(error, "%s:%zu: %s", module->name, line, problem);
}

/* A brace at the start of a line may also close a struct that was wrapped. */
static bool closes_struct(const char *body, const char *brace) {
    if (brace[-1] == '\n' && (!brace[1] || brace[1] == '\n'))
        return false;
    int depth = 0;
    for (const char *at = body; at < brace;) {
        depth += (*at == '{') - (*at == '}');
        at = *at == '"' ? scan_name(at) : *at == ';' ? scan_line_end(at) : at + 1;
    }
    return depth > 0;
}

/* Returns the end of the function; or NULL. */
static const char *add_function(struct ir *ir, struct ir_module *module, const char *at,
                                const char *comment, GError **error) {
    struct slice head = scan_line(at);
    const char *name = scan_after(head, "@"), *body = head.at + head.length, *line = body;
    if (!name || *scan_name(name) != '(') {
        ir_fail_at(module, at, "this define has no \"@name(\". Check that its line is whole.",
                   error);
        return NULL;
    }
    for (; *line; line = scan_line_end(line + 1)) {
        const char *first = scan_spaces(line + 1);
        if ((*first == '}' && !closes_struct(body, first)) ||
            (*first == 'd' && STARTS(first, "define ")))
            break;
    }
    if (!*line || *scan_spaces(line + 1) != '}') {
        ir_fail_at(module, at,
                   "this function has no closing }. Check that the text is not cut short.", error);
        return NULL;
    }
    const char *symbol = scan_interned_name(name);
    struct ir_function *function = g_new(struct ir_function, 1);
    *function = (struct ir_function){.module = module,
                                     .symbol = symbol,
                                     .head = head,
                                     .comment = comment,
                                     .body = {body, (size_t)(line - body)},
                                     .subprogram = scan_metadata(scan_after(head, "!dbg !")),
                                     .namesake = g_hash_table_lookup(ir->by_symbol, symbol)};
    g_ptr_array_add(ir->functions, function);
    g_hash_table_insert(ir->by_symbol, (gpointer)symbol, function);
    return line + 1;
}

static bool add_metadata(struct ir_module *module, const char *at, size_t size, GError **error) {
    enum { MARGIN = 1 << 22 }; /* an excerpt keeps the numbers of the whole */
    uint64_t number = scan_number(at + 1);
    const char *value = scan_spaces(scan_name(at + 1));
    if (*value != '=')
        return true;
    if (number > size / 4 + MARGIN)
        return ir_fail_at(module, at, "this metadata number is too large for the file.", error);
    if (number >= module->metadata->len)
        g_array_set_size(module->metadata, (guint)number + 1);
    value = scan_spaces(value + 1);
    g_array_index(module->metadata, uint32_t, number) = (uint32_t)(value - module->text);
    if (!module->producer && *value == 'd' && STARTS(value, "distinct !DICompileUnit("))
        module->producer = metadata_text(scan_line(value), "producer: ");
    return true;
}

static void add_type(struct ir_module *module, const char *at) {
    const char *rest = scan_name(at + 1);
    if (STARTS(rest, " = type "))
        g_hash_table_insert(module->types, (gpointer)scan_interned_name(at + 1),
                            (gpointer)(rest + strlen(" = type ")));
}

bool ir_add_text(struct ir *ir, const char *name, char *text, size_t size, GError **error) {
    struct ir_module *module = g_new(struct ir_module, 1);
    *module = (struct ir_module){
        intern(name), pasted_clean(text, &size), g_array_new(false, true, sizeof(uint32_t)),
        g_hash_table_new(NULL, NULL), g_array_new(false, false, sizeof(size_t))};
    g_ptr_array_add(ir->modules, module);
    if (size > INT32_MAX)
        return FAIL(error, "%s is larger than 2 GiB. Take a part of it with llvm-extract.", name);
    const char *at = module->text;
    if (at + strlen(at) != at + size)
        return ir_fail_at(module, at + strlen(at),
                          "a NUL byte, so this is not IR text. Give a trace, or a .ll or .bc file.",
                          error);
    bool is_ir = false;
    const char *comment = NULL;
    for (; *(at = scan_spaces(at)); at = scan_line_end(at), at += *at == '\n') {
        if (*at == '!' && g_ascii_isdigit(at[1])) {
            if (!add_metadata(module, at = wrapped_join(module, at), size, error))
                return false;
        } else if (scan_is_place_comment(at)) {
            comment = at;
        } else if (*at == '%') {
            add_type(module, at = wrapped_join(module, at));
        } else if (STARTS(at, "define") && g_ascii_isspace(at[strlen("define")])) {
            at = wrapped_join(module, at);
            if (!(at = add_function(ir, module, at, g_steal_pointer(&comment), error)))
                return false;
            is_ir = true;
        } else {
            is_ir |=
                STARTS(at, "source_filename") || STARTS(at, "; ModuleID") || STARTS(at, "declare ");
        }
    }
    module->is_typed_code = !is_ir && ir->takes_typed_code && strstr(module->text, "CodeInfo(");
    return is_ir || module->is_typed_code ||
           ir_fail_at(module, module->text,
                      intern_printf("there is no LLVM IR here. %s", pasted_advice(module->text)),
                      error);
}
