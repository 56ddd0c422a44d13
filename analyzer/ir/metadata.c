#include "ir/metadata.h"

#include "base/intern.h"
#include "frames/names.h"
#include "ir/scan.h"
#include "runtimes/runtimes.h"

static struct slice node_at(const struct ir_module *module, int32_t number) {
    bool known = number >= 0 && (guint)number < module->metadata->len;
    uint32_t offset = known ? g_array_index(module->metadata, uint32_t, number) : 0;
    return offset ? scan_line(module->text + offset) : (struct slice){"", 0};
}

static uint32_t number_in(struct slice node, const char *label) {
    return (uint32_t)scan_number(scan_after(node, label));
}

const char *metadata_text(struct slice node, const char *label) {
    const char *text = scan_after(node, label);
    return text && *text == '"' ? scan_interned_name(text) : NULL;
}

size_t metadata_chain(const struct ir_module *module, int32_t location,
                      struct ir_location chain[DEEPEST_INLINING]) {
    size_t count = 0;
    for (struct slice node;
         count < DEEPEST_INLINING && (node = node_at(module, location)).length;) {
        chain[count++] =
            (struct ir_location){number_in(node, "line: "), number_in(node, "column: "),
                                 scan_metadata(scan_after(node, "scope: !"))};
        location = scan_metadata(scan_after(node, "inlinedAt: !"));
    }
    for (size_t i = 0; i < count / 2; i++) {
        struct ir_location held = chain[i];
        chain[i] = chain[count - 1 - i];
        chain[count - 1 - i] = held;
    }
    return count;
}

uint32_t metadata_discriminator(const struct ir_module *module, int32_t scope) {
    return number_in(node_at(module, scope), " discriminator: ");
}

uint32_t metadata_line(const struct ir_module *module, int32_t subprogram) {
    return number_in(node_at(module, subprogram), " line: ");
}

const char *metadata_file(const struct ir_module *module, int32_t scope) {
    struct slice file =
        node_at(module, scan_metadata(scan_after(node_at(module, scope), "file: !")));
    const char *name = metadata_text(file, "filename: ");
    const char *folder = name && name[0] != '/' ? metadata_text(file, "directory: ") : NULL;
    if (!folder || folder[0] != '/')
        return name;
    g_autofree char *path = g_canonicalize_filename(name, folder);
    return intern(path);
}

static const char *subprogram_name(const struct ir_module *module, int32_t scope) {
    struct slice node = node_at(module, scope);
    for (int depth = 0; depth < DEEPEST_INLINING && scan_after(node, "!DILexicalBlock"); depth++)
        node = node_at(module, scan_metadata(scan_after(node, "scope: !")));
    const char *symbol = metadata_text(node, "linkageName: ");
    return symbol && name_is_mangled(symbol) ? symbol : metadata_text(node, "(name: ");
}

bool metadata_inlines(const struct ir_function *function, const char *wanted) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct slice rest = function->body;
    for (const char *at; (at = scan_after(rest, "!dbg !"));) {
        rest = slice_from(rest, at);
        struct ir_location chain[DEEPEST_INLINING];
        size_t count = metadata_chain(function->module, scan_metadata(at), chain);
        for (size_t i = 1; i < count; i++) {
            if (!g_hash_table_add(seen, GINT_TO_POINTER(chain[i].scope)))
                continue;
            const char *name = subprogram_name(function->module, chain[i].scope);
            if (name && name_matches(runtimes_function_of(name), wanted))
                return true;
        }
    }
    return false;
}

bool metadata_is_within(const struct ir_module *module, const struct ir_instruction *instruction,
                        const char *wanted) {
    struct ir_location chain[DEEPEST_INLINING];
    size_t count = metadata_chain(module, instruction->location, chain);
    for (size_t i = 1; i < count; i++) {
        const char *name = subprogram_name(module, chain[i].scope);
        if (name && name_matches(runtimes_function_of(name), wanted))
            return true;
    }
    return false;
}

/* Reads a comment such as "; @ REPL[1]:3 within `f`". */
static struct ir_place place_in_comment(const char *comment) {
    struct slice line = scan_line(comment);
    const char *file = scan_after(line, "@ "), *end = scan_after(line, " within ");
    end = end ? end - strlen(" within ") : line.at + line.length;
    const char *colon = file && file < end ? memrchr(file, ':', (size_t)(end - file)) : NULL;
    if (!colon)
        return (struct ir_place){0};
    return (struct ir_place){intern_printf("%.*s", (int)(colon - file), file),
                             (uint32_t)scan_number(colon + 1)};
}

struct ir_place metadata_place(const struct ir_module *module,
                               const struct ir_instruction *instruction,
                               struct ir_place *innermost) {
    struct ir_location chain[DEEPEST_INLINING];
    size_t count = metadata_chain(module, instruction->location, chain);
    if (runtimes_lack_lines(module->producer))
        count = 0;
    if (count == 0)
        return *innermost = instruction->comment ? place_in_comment(instruction->comment)
                                                 : (struct ir_place){0};
    *innermost =
        (struct ir_place){metadata_file(module, chain[count - 1].scope), chain[count - 1].line};
    return count == 1 ? *innermost
                      : (struct ir_place){metadata_file(module, chain[0].scope), chain[0].line};
}
