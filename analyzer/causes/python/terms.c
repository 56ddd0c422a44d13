#include "causes/python/terms.h"

#include "base/intern.h"
#include "base/patterns.h"
#include "causes/code.h"

/* Binary operators, from those that bind least. Longer signs come before their own beginnings. */
static const struct {
    const char *sign;
    int level;
} operators[] = {{"**", 8}, {"//", 6}, {"<<", 4}, {">>", 4}, {"<=", 0}, {">=", 0}, {"==", 0},
                 {"!=", 0}, {"<", 0},  {">", 0},  {"|", 1},  {"^", 2},  {"&", 3},  {"+", 5},
                 {"-", 5},  {"*", 6},  {"/", 6},  {"%", 6},  {"@", 6}};
enum { POWER_LEVEL = 8 };

static const struct term *read_term(struct statement *statement, const char *text,
                                    const struct term *outer);

static bool is_word(char c) { return g_ascii_isalnum(c) || c == '_' || c == '.' || c & 0x80; }

/* Returns the operator that is applied last, and sets `*index` to its row; or returns NULL. */
static const char *last_operator(const char *text, size_t *index) {
    const char *found = NULL;
    bool follows_operand = false;
    for (const char *at = text; *at;) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(operators) && !g_str_has_prefix(at, operators[i].sign))
            i++;
        if (i == G_N_ELEMENTS(operators)) {
            follows_operand = *at == ' ' ? follows_operand : is_word(*at) || strchr("([{'\"", *at);
            at = code_skip(at);
            continue;
        }
        bool is_exponent = at - text > 1 && g_ascii_tolower(at[-1]) == 'e' &&
                           code_match(code_trim(text, at), "(?<![\\w.])[\\d.]+[eE]$").whole;
        if (follows_operand && !is_exponent &&
            (!found || operators[i].level <= operators[*index].level)) {
            found = at;
            *index = i;
        }
        follows_operand = false;
        at += strlen(operators[i].sign);
    }
    return found;
}

static void read_brackets(struct statement *statement, struct term *term) {
    const char *text = term->text, *last = text, *end = text + strlen(text);
    for (const char *at = text; *at; at = code_skip(at))
        last = at;
    if (!strchr("([", *last) || end - last < 2) {
        /* An attribute, as in `(a + b).T`. */
        const char *object = code_match(text, "^(.*[)\\]])(?:\\.\\w+)+$").group[0];
        term->left = object ? read_term(statement, object, term) : NULL;
        return;
    }
    const char *before = code_trim(text, last);
    term->inside = code_trim(last + 1, end - 1);
    if (*before) {
        term->kind = *last == '(' ? TERM_CALL : TERM_SUBSCRIPT;
        struct match callee = code_match(before, "^(?:(.*)\\.)?(\\w+)$");
        const char *object = term->kind == TERM_CALL ? callee.group[0] : before;
        term->name = term->kind == TERM_CALL ? callee.group[1] : NULL;
        term->left = object ? read_term(statement, object, term) : NULL;
    }
    struct arguments arguments = code_arguments(term->inside, false);
    for (size_t i = 0; i < arguments.count; i++) {
        const char *value = code_match(arguments.at[i], "^\\w+\\s*=(?!=)(.+)").group[0];
        const struct term *part = read_term(statement, value ? value : arguments.at[i], term);
        term->right = i ? term->right : part;
    }
}

/* True for text that is not taken apart: a slice, a condition, a lambda or a comprehension. */
static bool is_opaque(const char *text) {
    for (const char *at = text; *at; at = code_skip(at))
        if (*at == ':' || *at == ',' ||
            (*at == ' ' && patterns_match(" if *| for *| and *| or *| in *| is *", at)))
            return true;
    return false;
}

static const struct term *read_term(struct statement *statement, const char *text,
                                    const struct term *outer) {
    if (statement->count == MOST_TERMS || !*text)
        return NULL;
    const char *end = text + strlen(text);
    if (*text == '(' && code_skip(text) == end && end[-1] == ')' &&
        code_arguments(text + 1, false).count == 1)
        return read_term(statement, code_trim(text + 1, end - 1), outer);
    struct term *term = &statement->terms[statement->count++];
    *term = (struct term){TERM_ATOM, text, .outer = outer};
    if (is_opaque(text))
        return term;
    size_t index = 0;
    const char *sign = last_operator(text, &index);
    if (strchr("-~", *text) && (!sign || operators[index].level == POWER_LEVEL)) {
        if (g_ascii_isdigit(text[1]) && !sign)
            return term;
        term->kind = TERM_OPERATOR;
        term->name = code_trim(text, text + 1);
        term->right = read_term(statement, code_trim(text + 1, end), term);
    } else if (sign) {
        term->kind = TERM_OPERATOR;
        term->name = intern(operators[index].sign);
        term->left = read_term(statement, code_trim(text, sign), term);
        term->right = read_term(statement, code_trim(sign + strlen(term->name), end), term);
    } else {
        read_brackets(statement, term);
    }
    return term;
}

/* Returns the `=` that assigns, or NULL. */
static const char *find_assignment(const char *text) {
    for (const char *at = text; *at; at = code_skip(at))
        if (*at == '=' && at > text && at[1] != '=' && !strchr("=!<>", at[-1]))
            return at;
    return NULL;
}

static bool is_balanced(const char *text) {
    g_autofree char *wrapped = g_strdup_printf("(%s) ", text);
    return strcmp(code_skip(wrapped), " ") == 0 && !code_match(text, "[\\\\,]$|;").whole;
}

void statement_read(struct statement *statement, const char *line) {
    statement->text = line ? code_trim(line, line + strlen(line)) : NULL;
    statement->target = NULL;
    statement->is_update = statement->is_whole = false;
    statement->count = 0;
    if (!line)
        return;
    const char *text = statement->text, *equals = find_assignment(text);
    struct match head = code_match(
        text, "^(?|(return)\\b(.*)|((?:el)?if|while|assert|yield|for\\b.*?\\bin)\\b(.*?):?$)");
    const char *value = head.whole ? head.group[1] : text;
    if (equals && !head.whole) {
        struct match left =
            code_match(code_trim(text, equals), "^(.*?)(?:([-+*/%&|^@]+)|:[^\\]]*)?$");
        statement->target = left.group[0];
        statement->is_update = left.group[1];
        value = code_trim(equals + 1, equals + strlen(equals));
    }
    statement->is_whole =
        (statement->target || g_strcmp0(head.group[0], "return") == 0) && is_balanced(text);
    if (value)
        read_term(statement, value, NULL);
    const char *index = code_match(statement->target, "^[\\w.]+\\[(.+)\\]$").group[0];
    statement->store = (struct term){TERM_SUBSCRIPT, statement->target, .inside = index};
    if (index && statement->count)
        read_term(statement, index, &statement->store);
}

const struct term *statement_only(const struct statement *statement, enum term_kind kind,
                                  const char *patterns) {
    const struct term *found = NULL;
    for (const struct term *term = statement->terms; term < statement->terms + statement->count;
         term++) {
        if (term->kind != kind || (patterns && !patterns_match(patterns, term->name)))
            continue;
        if (found && found->text != term->text)
            return NULL;
        found = found ? found : term;
    }
    return found;
}

bool term_is_numpy_call(const struct term *term) {
    return term->kind == TERM_CALL && term->left && patterns_match("np|numpy|xp", term->left->text);
}

const struct term *term_operand(const struct term *call) {
    if (!call)
        return NULL;
    return term_is_numpy_call(call) || !call->left ? call->right : call->left;
}

bool term_is_condition(const struct term *term) {
    if (!term)
        return false;
    if (term->kind == TERM_CALL)
        return patterns_match("isnan|isfinite|isinf|isin|isclose|logical_*", term->name);
    if (term->kind != TERM_OPERATOR)
        return false;
    return patterns_match("<|>|<=|>=|==|!=|~", term->name) ||
           (strchr("&|^", *term->name) &&
            (term_is_condition(term->left) || term_is_condition(term->right)));
}
