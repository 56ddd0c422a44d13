#include "causes/native/cpp_parameters.h"

#include "base/intern.h"
#include "base/patterns.h"
#include "causes/code.h"

enum { MOST_LINES_OF_HEAD = 8, MOST_LINES_OF_BODY = 60 };

struct declaration {
    struct frame place; /* only its file, version and line are set */
    struct arguments parameters;
};

static const char *line_of(const struct evidence *evidence, const struct frame *file,
                           uint32_t line) {
    return evidence_line_at(evidence, file->file, file->version, line);
}

/* Adds the declarations and definitions of the function in one file. A call has no type before its
 * name. */
static void add_declarations(const struct evidence *evidence, struct frame file, const char *name,
                             GArray *all) {
    const char *pattern = intern_printf("^[^=\"]*?(?<!\\breturn|\\belse|\\bnew|\\bthrow|\\bdo|-|>>|"
                                        "<<|&&|\\s[&*>])(?:(?<=[\\w>&*])\\s+|\\s[&*]|^)"
                                        "(?:\\w+::)*%s\\s*\\((.*)",
                                        name);
    for (const char *text; (text = line_of(evidence, &file, ++file.line));) {
        struct match head = strstr(text, name) ? code_match(code_line(evidence, &file), pattern)
                                               : (struct match){0};
        if (!head.whole)
            continue;
        g_autoptr(GString) list = g_string_new("(");
        g_string_append(list, head.group[0] ? head.group[0] : "");
        for (uint32_t i = 1; i < MOST_LINES_OF_HEAD && !strchr(list->str, ')'); i++) {
            const char *more = code_line_at(evidence, &file, file.line + i);
            g_string_append_printf(list, " %s", more ? more : "");
        }
        struct declaration found = {file, code_arguments(list->str + 1, true)};
        g_array_append_val(all, found);
    }
}

static void add_included(const struct evidence *evidence, const struct frame *caller,
                         const char *name, GArray *all) {
    g_autofree char *folder = g_path_get_dirname(caller->file);
    for (uint32_t line = 1; line < caller->line; line++) {
        const char *text = line_of(evidence, caller, line);
        struct match include = text && *text == '#'
                                   ? code_match(text, "^#\\s*include\\s*\"(([^\"]+)\\.h\\w*)\"")
                                   : (struct match){0};
        if (!include.whole)
            continue;
        guint before = all->len;
        add_declarations(evidence,
                         (struct frame){.file = intern_printf("%s/%s", folder, include.group[0])},
                         name, all);
        bool is_declared = all->len > before;
        static const char *const endings[] = {"cpp", "cc", "cxx"};
        for (size_t i = 0; is_declared && i < G_N_ELEMENTS(endings); i++) {
            const char *file = intern_printf("%s/%s.%s", folder, include.group[1], endings[i]);
            if (file != caller->file)
                add_declarations(evidence, (struct frame){.file = file}, name, all);
        }
    }
}

/* Splits a parameter into all that comes before its default, its type and its name. Nothing
 * matches for a reference, a pointer or a type that is plainly no class. */
static struct match class_parameter(const char *parameter) {
    struct match match = code_match(
        parameter,
        "^((?:const\\s+)?([\\w:]+(?:<.*>)?)(?:\\s+const\\b)?(?:\\s+(\\w+))?)\\s*(?:=|$)");
    return patterns_match(
               "bool|char|short|int|long|unsigned|signed|float|double|*_t|*_view|*span<*",
               match.group[1])
               ? (struct match){0}
               : match;
}

static bool moves_from(const struct evidence *evidence, const struct frame *place,
                       const char *name) {
    const char *move = intern_printf("move(%s)", name);
    for (uint32_t i = 0; i < MOST_LINES_OF_BODY; i++) {
        const char *text = code_line_at(evidence, place, place->line + i);
        if (text && strstr(text, move))
            return true;
        if (!text || g_str_has_suffix(text, i ? "}" : ";") || (!i && g_str_has_suffix(text, "}")))
            return false;
    }
    return false;
}

static const char *edit_for(const struct evidence *evidence, const struct frame *place,
                            struct match parameter) {
    const char *name = parameter.group[2] ? parameter.group[2] : "";
    for (uint32_t line = place->line; line < place->line + MOST_LINES_OF_HEAD; line++) {
        const char *text = code_line_at(evidence, place, line);
        if (text && strstr(text, parameter.group[0]))
            return cause_edit(parameter.group[0],
                              intern_printf("const %s &%s", parameter.group[1], name), place->file,
                              line);
    }
    return intern_printf("make it a const reference at %s", code_place(place, place->line));
}

struct candidate {
    struct by_value passed;
    int score; /* the candidate with the single highest score was copied */
};

/* Judges one argument of a call by the declarations that have room for all of its arguments. */
static struct candidate judge(const struct evidence *evidence, const GArray *declarations,
                              struct arguments arguments, size_t index, const char *class) {
    struct candidate candidate = {{arguments.at[index]}, 1};
    const char *type = NULL;
    for (guint i = 0; i < declarations->len; i++) {
        const struct declaration *each = &g_array_index(declarations, struct declaration, i);
        if (each->parameters.count < arguments.count ||
            !code_match(each->parameters.at[index], "[\\w>&*]\\s+[&*]*\\w|[&*>]$|::\\w+$").whole)
            continue;
        struct match parameter = class_parameter(each->parameters.at[index]);
        if (!parameter.whole) {
            candidate.score = type ? candidate.score : 0;
            continue;
        }
        const char *last = code_match(parameter.group[1], "(\\w+)(?:<|$)").group[0];
        if (type && last != type)
            continue;
        type = last;
        struct by_value *passed = &candidate.passed;
        const char *edit = edit_for(evidence, &each->place, parameter);
        passed->edits = passed->edits ? intern_printf("%s and %s", passed->edits, edit) : edit;
        passed->parameter = parameter.group[0];
        passed->is_kept |=
            parameter.group[2] && moves_from(evidence, &each->place, parameter.group[2]);
        candidate.score = g_strcmp0(type, class) == 0 ? 6 : 3;
    }
    return candidate;
}

static struct by_value search(const struct evidence *evidence, const struct frame *caller,
                              const char *line, const char *class) {
    struct candidate best = {0};
    bool is_tied = false;
    for (const char *open = strchr(line, '('); open; open = strchr(open + 1, '(')) {
        const char *callee =
            code_match(code_trim(line, open), "([A-Za-z_]\\w*)(?:<[^()]*>)?$").group[0];
        if (!callee || patterns_match("if|for|while|switch|return|sizeof|move|*_cast", callee))
            continue;
        struct arguments arguments = code_arguments(open + 1, false);
        g_autoptr(GArray) declarations = g_array_new(false, false, sizeof(struct declaration));
        add_declarations(evidence, (struct frame){.file = caller->file, .version = caller->version},
                         callee, declarations);
        add_included(evidence, caller, callee, declarations);
        const char *at = open;
        for (size_t i = 0; i < arguments.count; i++) {
            at = strstr(at, arguments.at[i]);
            if (!code_match(arguments.at[i], "^\\*?" CODE_PLACE "$").whole)
                continue;
            struct candidate candidate = judge(evidence, declarations, arguments, i, class);
            candidate.passed.callee = callee;
            /* clang gives the copy the column of its argument. */
            bool is_at_column = caller->column > at - line &&
                                caller->column <= (size_t)(at - line) + strlen(arguments.at[i]);
            candidate.score += candidate.score && is_at_column;
            is_tied = candidate.score == best.score || (is_tied && candidate.score < best.score);
            best = candidate.score > best.score ? candidate : best;
        }
    }
    return is_tied ? (struct by_value){0} : best.passed;
}

struct by_value by_value_find(const struct evidence *evidence, const struct frame *caller,
                              const char *class) {
    /* Many stacks share one call, and a search reads whole files. */
    static GHashTable *answers;
    const char *line = code_line(evidence, caller);
    if (!line)
        return (struct by_value){0};
    if (!answers)
        answers = g_hash_table_new(NULL, NULL);
    gpointer key = (gpointer)intern_printf("%s:%u:%u %s %s", caller->file, caller->line,
                                           caller->column, class, line);
    if (!g_hash_table_contains(answers, key)) {
        struct by_value answer = search(evidence, caller, line, class);
        g_hash_table_insert(answers, key, g_memdup2(&answer, sizeof answer));
    }
    return *(struct by_value *)g_hash_table_lookup(answers, key);
}
