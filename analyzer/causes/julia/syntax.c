#include "causes/julia/syntax.h"

#include "base/intern.h"

enum { LONGEST_LINE = 400 }; /* which also bounds the parser's recursion */

/* How tightly operators bind. */
enum level {
    LEVEL_ASSIGNMENT,
    LEVEL_PAIR,
    LEVEL_CONDITION,
    LEVEL_LOGIC,
    LEVEL_COMPARISON,
    LEVEL_PIPE,
    LEVEL_RANGE,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_SHIFT,
    LEVEL_POWER,
    LEVEL_DECLARATION,
    LEVEL_COUNT,
};

#define ASSIGNMENTS "= += -= *= /= ^= %= |= &= ÷= ⊻= <<= >>="

static const char *const operators[LEVEL_COUNT] = {
    [LEVEL_ASSIGNMENT] = (ASSIGNMENTS " ->"),
    [LEVEL_PAIR] = "=>",
    [LEVEL_CONDITION] = "?",
    [LEVEL_LOGIC] = "|| &&",
    [LEVEL_COMPARISON] = "== != === !== < > <= >= <: >: ≤ ≥ ≠ ≈ ≡ ≢ ∈ ∉ in isa where",
    [LEVEL_PIPE] = "|>",
    [LEVEL_RANGE] = ":",
    [LEVEL_SUM] = "+ - | ⊻ ∪",
    [LEVEL_PRODUCT] = "* / \\ % & ÷ ⋅ × ∘ ∩",
    [LEVEL_SHIFT] = "// << >> >>>",
    [LEVEL_POWER] = "^",
    [LEVEL_DECLARATION] = "::",
};

#define KEYWORDS "for while if elseif else return function let local const global do try catch"

bool words_have(const char *words, const char *word) {
    size_t length = word ? strlen(word) : 0;
    for (const char *at = words; length && (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

/* ---- Parsing. `at` points to the position in the line, which each function advances. ---- */

static const char *intern_span(const char *start, const char *end) {
    return intern_printf("%.*s", (int)(end - start), start);
}

static struct syntax *node_new(enum syntax_kind kind, const char *start, const char *end) {
    return g_memdup2(&(struct syntax){.kind = kind, .start = start, .end = end},
                     sizeof(struct syntax));
}

/* A missing child leaves the node open. */
static struct syntax *adopt(struct syntax *node, struct syntax *child) {
    node->is_open |= !child || child->is_open;
    if (!child)
        return node;
    struct syntax **link = &node->first;
    while (*link)
        link = &(*link)->next;
    *link = child;
    child->parent = node;
    node->end = MAX(node->end, child->end);
    return node;
}

static struct syntax *wrap(enum syntax_kind kind, const char *name, struct syntax *first) {
    struct syntax *node = adopt(node_new(kind, first->start, first->end), first);
    node->name = name;
    return node;
}

/* Skips comments too. */
static const char *skip_space(const char *at) {
    for (;;) {
        at += strspn(at, " \t");
        if (*at != '#')
            return at;
        const char *close = at[1] == '=' ? strstr(at + 2, "=#") : NULL;
        at = close ? close + 2 : at + strlen(at);
    }
}

/* Returns the end of the name at `start`, which is `start` if there is none. */
static const char *name_end(const char *start) {
    const char *at = start;
    for (;; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        bool may_follow = g_unichar_isdigit(c) || g_unichar_ismark(c) || c == u'′' ||
                          g_unichar_type(c) == G_UNICODE_OTHER_NUMBER || (c == '!' && at[1] != '=');
        if (!g_unichar_isalpha(c) && c != '_' && c != u'∇' && c != u'∂' &&
            !(at > start && may_follow))
            return at;
    }
}

struct operator_token {
    const char *name, *end; /* the name is NULL if there is no operator */
    enum level level;
    bool is_dotted;
};

static struct operator_token read_operator(const char *at) {
    struct operator_token token = {.is_dotted = *at == '.'};
    at += token.is_dotted;
    size_t word = (size_t)(name_end(at) - at), length = word ? word : strnlen(at, 4);
    for (; length && length >= word; length--) {
        g_autofree char *name = g_strndup(at, length);
        for (token.level = 0; token.level < LEVEL_COUNT && !strchr(name, ' '); token.level++)
            if (words_have(operators[token.level], name)) {
                token.name = intern(name);
                token.end = at + length;
                return token;
            }
    }
    return token;
}

static struct syntax *parse_expression(const char **at, enum level lowest);

/* Parses the children of `node` up to its closing bracket, or to the end of the line. */
static struct syntax *parse_list(const char **at, struct syntax *node, char closer) {
    while (*(*at = skip_space(*at)) && **at != closer) {
        const char *before = *at;
        struct syntax *child = parse_expression(at, LEVEL_ASSIGNMENT);
        if (child) {
            adopt(node, child);
            continue;
        }
        node->has_commas |= *before == ',';
        node->has_semicolons |= *before == ';';
        *at = g_utf8_next_char(before);
    }
    node->is_open |= **at != closer;
    if (**at)
        node->end = ++*at;
    return node;
}

/* `*at` is at the opening quote, and `start` at the string's prefix if it has one. */
static struct syntax *parse_string(const char **at, const char *start) {
    const char *quote = g_str_has_prefix(*at, "\"\"\"") ? "\"\"\"" : intern_span(*at, *at + 1);
    bool is_plain = start == *at && *quote == '"';
    struct syntax *node = node_new(is_plain ? SYNTAX_STRING : SYNTAX_QUOTED, start, start);
    for (*at += strlen(quote); **at && !g_str_has_prefix(*at, quote);) {
        char c = *(*at)++;
        if (c == '\\' && **at) {
            ++*at;
        } else if (c == '$' && is_plain && **at == '(') {
            const char *open = (*at)++;
            adopt(node, parse_list(at, node_new(SYNTAX_PARENS, open, *at), ')'));
        } else if (c == '$' && is_plain && name_end(*at) > *at) {
            struct syntax *name = node_new(SYNTAX_NAME, *at, name_end(*at));
            name->name = syntax_text(name);
            *at = adopt(node, name)->end;
        }
    }
    node->is_open |= !**at;
    *at += **at ? strlen(quote) : 0;
    node->end = *at = is_plain ? *at : name_end(*at);
    return node;
}

static struct syntax *parse_number(const char **at) {
    const char *start = *at, *end = start;
    if (g_str_has_prefix(end, "0x"))
        end += 2 + strspn(end + 2, "0123456789abcdefABCDEF_");
    end += strspn(end, G_CSET_DIGITS "_");
    if (*end == '.' && end[1] != '.' && !read_operator(end).name)
        end += 1 + strspn(end + 1, G_CSET_DIGITS "_");
    if (*end && strchr("eEf", *end)) {
        const char *digits = end + 1 + (end[1] == '-' || end[1] == '+');
        end = g_ascii_isdigit(*digits) ? digits + strspn(digits, G_CSET_DIGITS) : end;
    }
    struct syntax *number = node_new(SYNTAX_NUMBER, start, *at = end);
    if (*end != '(' && name_end(end) == end)
        return number;
    struct syntax *product = wrap(SYNTAX_OPERATOR, "*", number);
    product->is_juxtaposed = true;
    return adopt(product, parse_expression(at, LEVEL_POWER));
}

static struct syntax *parse_macro(const char **at) {
    struct syntax *node = node_new(SYNTAX_MACRO, *at, name_end(*at + 1));
    node->name = intern_span(*at + 1, node->end);
    *at = node->end;
    if (**at == '(') {
        ++*at;
        return parse_list(at, node, ')');
    }
    for (struct syntax *argument; (argument = parse_expression(at, LEVEL_ASSIGNMENT));)
        adopt(node, argument);
    return node;
}

static struct syntax *parse_word(const char **at) {
    const char *start = *at;
    *at = name_end(start);
    if (**at == '"')
        return parse_string(at, start);
    struct syntax *node = node_new(SYNTAX_NAME, start, *at);
    node->name = syntax_text(node);
    if (!words_have(KEYWORDS, node->name))
        return node;
    node->kind = SYNTAX_KEYWORD;
    struct syntax *operand = parse_expression(at, LEVEL_ASSIGNMENT);
    return operand ? adopt(node, operand) : node;
}

/* Parses a symbol, a prefix operator with its operand, or an operator that stands for itself. */
static struct syntax *parse_sign(const char **at) {
    const char *start = *at;
    if (*start == ':' && name_end(start + 1) > start + 1)
        return node_new(SYNTAX_QUOTED, start, *at = name_end(start + 1));
    struct operator_token token = read_operator(start);
    const char *sign = start + token.is_dotted;
    if (!token.name && *sign && strchr("!~$", *sign))
        token = (struct operator_token){intern_span(sign, sign + 1), sign + 1,
                                        .is_dotted = token.is_dotted};
    if (!token.name)
        return NULL;
    struct syntax *node = node_new(SYNTAX_NAME, start, *at = token.end);
    node->name = token.name;
    struct syntax *operand =
        words_have("- + ! ~ $", token.name) ? parse_expression(at, LEVEL_POWER) : NULL;
    if (!operand)
        return node;
    node->kind = SYNTAX_OPERATOR;
    node->is_dotted = token.is_dotted;
    return adopt(node, operand);
}

/* Returns NULL, and stays in place, if no expression begins here. */
static struct syntax *parse_atom(const char **at) {
    const char *start = *at;
    if (*start == '(' || *start == '[')
        return parse_list(at,
                          node_new(*start == '(' ? SYNTAX_PARENS : SYNTAX_BRACKETS, start, ++*at),
                          *start == '(' ? ')' : ']');
    if (*start == '"' || *start == '\'' || *start == '`')
        return parse_string(at, start);
    if (g_ascii_isdigit(start[*start == '.']))
        return parse_number(at);
    if (*start == '@')
        return parse_macro(at);
    return name_end(start) > start ? parse_word(at) : parse_sign(at);
}

/* Parses the calls, indices and fields that follow `node` with no space between. */
static struct syntax *parse_suffixes(const char **at, struct syntax *node) {
    while (*at == node->end) {
        const char *here = *at;
        bool is_dotted = g_str_has_prefix(here, ".(");
        if (*here == '(' || is_dotted) {
            *at += 1 + is_dotted;
            node = parse_list(at, wrap(SYNTAX_CALL, node->name, node), ')');
            node->is_dotted = is_dotted;
        } else if (*here == '[') {
            ++*at;
            node = parse_list(at, wrap(SYNTAX_INDEX, NULL, node), ']');
        } else if (*here == '{') {
            ++*at;
            node = parse_list(at, wrap(SYNTAX_CURLY, node->name, node), '}');
        } else if (*here == '\'' || g_str_has_prefix(here, "...")) {
            node = wrap(SYNTAX_OPERATOR, *here == '.' ? "..." : "'", node);
            node->end = *at += strlen(node->name);
        } else if (g_str_has_prefix(here, ".@")) {
            ++*at;
            node = wrap(SYNTAX_FIELD, NULL, node);
            adopt(node, parse_macro(at));
        } else if (*here == '.' && name_end(here + 1) > here + 1) {
            *at = name_end(here + 1);
            node = wrap(SYNTAX_FIELD, intern_span(here + 1, *at), node);
            node->end = *at;
        } else {
            break;
        }
    }
    return node;
}

static struct syntax *parse_expression(const char **at, enum level lowest) {
    *at = skip_space(*at);
    struct syntax *left = parse_atom(at);
    if (!left)
        return NULL;
    for (left = parse_suffixes(at, left);;) {
        const char *start = skip_space(*at);
        struct operator_token token = read_operator(start);
        /* A colon between spaces belongs to a `?`. */
        if (token.level == LEVEL_RANGE && token.name && start[-1] == ' ' && start[1] == ' ')
            token = (struct operator_token){"?", token.end, .level = LEVEL_CONDITION};
        if (!token.name || token.level < lowest)
            return left;
        left = wrap(SYNTAX_OPERATOR, token.name, left);
        left->is_dotted = token.is_dotted;
        left->end = *at = token.end;
        bool binds_right = token.level <= LEVEL_CONDITION || token.level == LEVEL_POWER;
        adopt(left, parse_expression(at, token.level + !binds_right));
    }
}

const struct syntax *syntax_parse(const char *line) {
    static GHashTable *trees;
    if (!trees)
        trees = g_hash_table_new(NULL, NULL);
    line = intern(line && strlen(line) <= LONGEST_LINE ? line : "");
    struct syntax *root = g_hash_table_lookup(trees, line);
    if (!root) {
        const char *at = skip_space(line);
        root = node_new(SYNTAX_LINE, at, at);
        g_hash_table_insert(trees, (void *)line, parse_list(&at, root, '\0'));
    }
    return root;
}

/* ---- Reading a tree ---- */

const struct syntax *syntax_walk(const struct syntax *root, const struct syntax *node) {
    if (node->first)
        return node->first;
    while (node != root && !node->next)
        node = node->parent;
    return node == root ? NULL : node->next;
}

const char *syntax_text(const struct syntax *node) {
    return node ? intern_span(node->start, node->end) : NULL;
}

const char *syntax_arguments(const struct syntax *call) {
    return call ? intern_span(call->first->end, call->end) : NULL;
}

const struct syntax *syntax_child(const struct syntax *node, size_t index) {
    const struct syntax *child = node ? node->first : NULL;
    while (child && index--)
        child = child->next;
    return child;
}

size_t syntax_count(const struct syntax *node) {
    size_t count = 0;
    for (const struct syntax *child = syntax_child(node, 0); child; child = child->next)
        count++;
    return count;
}

const struct syntax *syntax_user(const struct syntax *node) {
    const struct syntax *user = node ? node->parent : NULL;
    while (syntax_is(user, SYNTAX_PARENS, NULL) && syntax_count(user) == 1 && !user->has_commas)
        user = user->parent;
    return user;
}

bool syntax_is_place(const struct syntax *node) {
    while (syntax_is(node, SYNTAX_FIELD, NULL) && node->name)
        node = node->first;
    return syntax_is(node, SYNTAX_NAME, NULL) && name_end(node->start) == node->end;
}

bool syntax_has_for(const struct syntax *node) {
    for (const struct syntax *child = syntax_child(node, 1); child; child = child->next)
        if (syntax_is(child, SYNTAX_KEYWORD, "for"))
            return true;
    return false;
}

bool syntax_is_assignment(const struct syntax *node) {
    return syntax_is(node, SYNTAX_OPERATOR, ASSIGNMENTS);
}

size_t syntax_mentions(const struct syntax *node, const char *place) {
    size_t count = 0;
    SYNTAX_EACH(part, node)
    count += syntax_is_place(part) && g_strcmp0(syntax_text(part), place) == 0;
    return count;
}

const char *syntax_rewrite(const struct syntax *node, syntax_rewriter *rewrite,
                           const void *context) {
    const char *replacement = node ? rewrite(node, context) : NULL;
    if (replacement || !node)
        return replacement;
    g_autoptr(GString) text = g_string_new("");
    const char *at = node->start;
    for (const struct syntax *child = node->first; child; at = child->end, child = child->next)
        g_string_append_printf(text, "%.*s%s", (int)(child->start - at), at,
                               syntax_rewrite(child, rewrite, context));
    return intern_printf("%s%.*s", text->str, (int)(node->end - at), at);
}
