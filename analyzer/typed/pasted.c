#include "typed/pasted.h"

#include <string.h>

#include "base/intern.h"
#include "base/patterns.h"
#include "typed/flow.h"
#include "typed/function.h"
#include "typed/names.h"
#include "typed/terms.h"

/* Julia 1.10 does not label its calls, so builtins and intrinsics are known by their names. */
#define BUILTINS                                                                                   \
    "*_int|*_float|*_float_fast|*_llvm|*_llvm_fast|bitcast|fpext|fptrunc|fptosi|fptoui|sitofp|"    \
    "uitofp|fpiseq|have_fma|add_ptr|sub_ptr|pointerref|pointerset|atomic_*|cglobal|llvmcall|"      \
    "arraylen|arrayref|const_arrayref|arrayset|arraysize|memorynew|memoryref*|getfield|setfield!|" \
    "swapfield!|modifyfield!|replacefield!|getglobal|setglobal!|isdefined|isdefinedglobal|"        \
    "fieldtype|nfields|sizeof|tuple|svec|typeof|typeassert|isa|===|<:|ifelse|throw|"               \
    "throw_methoderror|apply_type|_apply_iterate|_call_latest|_call_in_world|invoke|_expr|"        \
    "_typevar|finalizer|donotdelete|compilerbarrier|get_binding_type"

#define MUTABLE_TYPES                                                                              \
    "Box|RefValue|RefArray|Array|Vector|Matrix|Memory|BitArray|BitVector|BitMatrix|Dict|IdDict|"   \
    "IOBuffer|GenericIOBuffer|String|Task|Channel|Expr|BigInt|BigFloat|ReentrantLock|LazyString"

#define BITS_TYPES                                                                                 \
    "Int*|UInt*|Float??|Bool|Char|Nothing|Missing|Ptr|UnitRange|StepRange|StepRangeLen|OneTo|"     \
    "Complex*|CartesianIndex|TwicePrecision"

#define IMMUTABLE_TYPES                                                                            \
    "SubArray|SubString|Generator|Broadcasted|Extruded|ReshapedArray|Slice|Pair|Pairs|Some|Set|"   \
    "MemoryRef|IOContext|Zip|Enumerate|Fix*|*Error|DimensionMismatch|var\"#*"

#define ABSTRACT_TYPES "Any|Union|Vararg|Abstract*|Real|Number|Integer|Signed|Function|IO|Type"

struct reader {
    GPtrArray *functions, *owned;
    GRegex *statement_line, *place_line, *prompt_line;
    const char *typed_name; /* of the function that the last prompt asked for */
    GArray *statements;     /* of the CodeInfo that is open, or NULL */
    GArray *places;
};

/* Returns the first `wanted` that is outside all brackets and quotes, or NULL. */
static const char *find_outside(const char *text, const char *wanted) {
    int depth = 0;
    for (const char *at = text; *at; at++) {
        if (depth <= 0 && g_str_has_prefix(at, wanted))
            return at;
        if (*at == '"' || *at == '\'') {
            char quote = *at;
            while (at[1] && *++at != quote)
                at += *at == '\\' && at[1];
        } else {
            depth += (strchr("({[", *at) != NULL) - (strchr(")}]", *at) != NULL);
        }
    }
    return NULL;
}

/* "Base.RefValue{Int64}" gives "RefValue", and "Base.:(==)" gives "==". */
static const char *bare_name(const char *text, size_t length) {
    g_autofree char *name = g_strndup(text, length);
    char *start = name;
    for (size_t word; (word = strcspn(start, ".:{(\" ")) && start[word] == '.';)
        start += word + 1;
    start += *start == ':' && start[1];
    if (*start == '(' && g_str_has_suffix(start, ")")) {
        start[strlen(start) - 1] = '\0';
        start++;
    }
    start[strcspn(start, "{")] = '\0';
    return intern(start);
}

static bool has_abstract_parameter(const char *name) {
    for (const char *at = strchr(name, '{'); at; at = find_outside(at, ", ")) {
        at += 1 + (*at == ',');
        const char *field = find_outside(at, "::"), *next = find_outside(at, ", ");
        const char *type = field && (!next || field < next) ? field + 2 : at;
        if (patterns_match(ABSTRACT_TYPES, bare_name(type, strcspn(type, "{},"))))
            return true;
    }
    return false;
}

static const struct typed_type *type_named(struct reader *reader, const char *name) {
    const char *bare = bare_name(name, strlen(name));
    unsigned flags = TYPED_UNKNOWN;
    if (strcmp(name, "Union{}") == 0)
        flags = TYPED_BOTTOM;
    else if (patterns_match(ABSTRACT_TYPES, bare) || find_outside(name, " where "))
        flags = 0;
    else if (patterns_match("Tuple|NTuple|NamedTuple|@NamedTuple", bare))
        flags = strchr(name, '{') && !has_abstract_parameter(name) ? TYPED_CONCRETE : 0;
    else if (patterns_match(MUTABLE_TYPES, bare))
        flags = TYPED_CONCRETE | TYPED_MUTABLE;
    else if (patterns_match(BITS_TYPES, bare))
        flags = TYPED_CONCRETE | TYPED_BITS;
    else if (patterns_match(IMMUTABLE_TYPES, bare))
        flags = TYPED_CONCRETE;
    struct typed_type *type = OWNED_NEW(reader->owned, struct typed_type, 0);
    *type = (struct typed_type){intern(name), bare, .flags = flags};
    return type;
}

/* The callee of `f(x)`, `(f)(x)`, `(a + b)` or `-a`; "" if it is computed; NULL for no call. */
static const char *callee_in(const char *text) {
    if (text[0] == '(') {
        const char *space = find_outside(text + 1, " "), *end = find_outside(text + 1, ")");
        const char *colon = find_outside(text + 1, ":");
        if (end && end[1] == '(')
            return text[1] == '%' ? "" : bare_name(text + 1, (size_t)(end - text - 1));
        const char *name = space ? bare_name(space + 1, strcspn(space + 1, " ")) : colon ? ":" : "";
        return julia_is_infix(name) && strcmp(name, "=") != 0 ? intern(name) : NULL;
    }
    if (strchr("-+!~", text[0]) && text[0] && text[1] && !g_ascii_isdigit(text[1]))
        return bare_name(text, 1);
    const char *opening = strchr("$:\"'", text[0]) ? NULL : find_outside(text, "(");
    if (opening && opening > text && opening[-1] == ':')
        opening = find_outside(opening + 1, ")") ? find_outside(opening + 1, ")") + 1 : NULL;
    return opening && *opening == '(' ? bare_name(text, (size_t)(opening - text)) : NULL;
}

static void set_kind(struct typed_statement *statement, const char *label) {
    static const char foreign[] = "$(Expr(:foreigncall, ";
    const char *text = statement->text, *callee = callee_in(text);
    statement->kind = TYPED_OTHER;
    if (patterns_match("%new(*|%splatnew(*", text)) {
        statement->kind = TYPED_NEW;
    } else if (patterns_match("return|return *|unreachable", text)) {
        statement->kind = TYPED_RETURN;
    } else if (patterns_match("φ *|φᶜ *|ϒ *|π *", text)) {
        statement->kind = g_str_has_prefix(text, "π") ? TYPED_PI : TYPED_PHI;
    } else if (patterns_match("goto #*|enter #*|$(Expr(:enter, #*", text)) {
        statement->jump = (uint32_t)g_ascii_strtoull(strchr(text, '#') + 1, NULL, 10);
        statement->always_jumps = text[0] == 'g' && !strstr(text, " if not ");
    } else if (g_str_has_prefix(text, foreign)) {
        const char *name = text + strlen(foreign);
        name += strspn(name, ":(");
        statement->kind = TYPED_FOREIGN_CALL;
        statement->callee = *name == '%' ? NULL : bare_name(name, strcspn(name, ",)"));
    } else if (g_str_has_prefix(text, "invoke ")) {
        callee = callee_in(text + strlen("invoke "));
        statement->kind = TYPED_INVOKE;
        statement->callee = callee && *callee && *callee != '%' ? callee : NULL;
    } else if (callee) {
        bool is_builtin = *label ? strcmp(label, "dynamic") != 0
                                 : patterns_match(BUILTINS, callee) &&
                                       !patterns_match("parse_*|print_*|read_*|write_*", callee);
        statement->kind = is_builtin ? TYPED_BUILTIN : TYPED_DYNAMIC_CALL;
        statement->callee = *callee ? callee : NULL;
    }
}

static void add_statement(struct reader *reader, const GMatchInfo *match) {
    g_autofree char *block = g_match_info_fetch_named(match, "block");
    g_autofree char *number = g_match_info_fetch_named(match, "number");
    g_autofree char *label = g_match_info_fetch_named(match, "label");
    g_autofree char *text = g_match_info_fetch_named(match, "text");
    GArray *all = reader->statements;
    struct typed_statement statement = {.number = all->len + 1, .is_used = *number};
    statement.block = *block     ? (uint32_t)g_ascii_strtoull(block, NULL, 10)
                      : all->len ? g_array_index(all, struct typed_statement, all->len - 1).block
                                 : 1;
    char *colons = (char *)find_outside(text, "::");
    statement.shows_type = colons;
    statement.type = type_named(reader, colons ? colons + 2 : "Any");
    if (colons)
        *colons = '\0';
    statement.text = intern(text);
    set_kind(&statement, label);
    /* Only whether a `return` has an operand matters. */
    if (g_str_has_prefix(text, "return")) {
        struct typed_operand *value = OWNED_NEW(reader->owned, struct typed_operand, 0);
        *value = (struct typed_operand){OPERAND_OTHER, .text = "", .type = statement.type};
        statement.operands = value;
        statement.operand_count = 1;
    }
    statement.place_count = reader->places->len;
    statement.places =
        owned_add(reader->owned, g_memdup2(reader->places->data,
                                           reader->places->len * sizeof(struct typed_place)));
    g_array_append_val(all, statement);
}

/* A line of places has a bar for each function that it stays in, and "┌" if it enters another. */
static void add_places(struct reader *reader, const GMatchInfo *match) {
    g_autofree char *bars = g_match_info_fetch_named(match, "bars");
    g_autofree char *file = g_match_info_fetch_named(match, "file");
    g_autofree char *line = g_match_info_fetch_named(match, "line");
    g_autofree char *function = g_match_info_fetch_named(match, "function");
    struct typed_place place =
        typed_place_of(function, intern(file), (uint32_t)g_ascii_strtoull(line, NULL, 10));
    g_array_set_size(reader->places, MIN(reader->places->len, strlen(bars) / strlen("│")));
    g_array_append_val(reader->places, place);
}

static void end_function(struct reader *reader, const char *return_type) {
    size_t count = reader->statements->len;
    struct typed_statement *statements =
        owned_add(reader->owned, g_array_free(g_steal_pointer(&reader->statements), false));
    struct typed_function *function = OWNED_NEW(reader->owned, struct typed_function, 0);
    g_autofree uint32_t *first_of_block = g_new0(uint32_t, count + 1);
    for (size_t i = count; i-- > 0;)
        first_of_block[statements[i].block <= count ? statements[i].block : 0] = (uint32_t)i + 1;
    for (size_t i = 0; i < count; i++) {
        uint32_t block = statements[i].jump;
        statements[i].jump = block && block <= count ? first_of_block[block] : 0;
        statements[i].function = function;
    }
    flow_find_throws(statements, count);
    const struct typed_place *place = count && statements->place_count ? statements->places : NULL;
    const char *name = place ? place->function : reader->typed_name;
    *function = (struct typed_function){name,
                                        name,
                                        .file = place ? place->file : NULL,
                                        .return_type = type_named(reader, return_type),
                                        .statements = statements,
                                        .statement_count = count};
    g_ptr_array_add(reader->functions, function);
    reader->typed_name = NULL;
}

/* Returns what is wrong with the line, or NULL. */
static const char *read_line(struct reader *reader, const char *line) {
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GMatchInfo) place = NULL;
    g_autoptr(GMatchInfo) statement = NULL;
    const char *start = line + strspn(line, " \t");
    if (!reader->statements && g_regex_match(reader->prompt_line, line, 0, &match)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        reader->typed_name = bare_name(name, strlen(name));
    } else if (!reader->statements && g_str_has_suffix(line, "CodeInfo(")) {
        reader->statements = g_array_new(false, false, sizeof(struct typed_statement));
        g_array_set_size(reader->places, 0);
    } else if (!reader->statements || !*start) {
        return NULL;
    } else if (start[0] == ')') {
        if (!g_str_has_prefix(start, ") => "))
            return "this code has no types. Paste the output of @code_typed, and not that of "
                   "@code_lowered";
        end_function(reader, start + strlen(") => "));
    } else if (g_regex_match(reader->place_line, line, 0, &place)) {
        add_places(reader, place);
    } else if (g_regex_match(reader->statement_line, line, 0, &statement)) {
        add_statement(reader, statement);
    } else if (!strstr(line, "└")) {
        return "this is not a statement as @code_typed prints it. Paste its output whole, with "
               "no line wrapped";
    }
    return NULL;
}

bool typed_read_pasted(const char *name, const char *text, GPtrArray *functions, GPtrArray *owned,
                       GError **error) {
    /* A statement begins with the bracket of its block, and then with bars for its depth. */
    g_autoptr(GRegex) statement_line =
        g_regex_new("^\\s*(?:(?<block>\\d+) [─┄]+|│|└─+)[ │]*+(?:%(?<number>\\d+) += +)?"
                    "(?:(?<label>dynamic builtin|builtin|intrinsic|dynamic|unknown) )?"
                    "(?<text>[^└].*)$",
                    0, 0, NULL);
    g_autoptr(GRegex) place_line =
        g_regex_new("^(?:\\s*│ )?\\s*(?<bars>[│┌]*) ?@ (?<file>.*?)(?::(?<line>\\d+))? within "
                    "`(?<function>.*?)`",
                    0, 0, NULL);
    g_autoptr(GRegex) prompt_line =
        g_regex_new("@code_typed (?:\\w+ ?= ?\\S+ )*([^\\s(]+)\\(", 0, 0, NULL);
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(struct typed_place));
    struct reader reader = {functions,  owned,       statement_line,
                            place_line, prompt_line, .places = places};
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_auto(GStrv) lines = g_strsplit(valid, "\n", -1);
    const char *problem = NULL;
    size_t number = 0;
    while (lines[number] && !problem)
        problem = read_line(&reader, g_strchomp(lines[number++]));
    if (!problem && reader.statements)
        problem = "the text ends inside a CodeInfo. Paste it up to its line with \") =>\"";
    g_clear_pointer(&reader.statements, g_array_unref);
    return !problem || FAIL(error, "%s:%zu: %s.", name, number, problem);
}
