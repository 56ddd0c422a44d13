#include "ir/wrapped.h"

#include "base/patterns.h"
#include "ir/scan.h"

/* The instructions that need no "%name =" before them, and the lines that LLVM itself wraps. */
#define OPENING_WORDS                                                                              \
    "store|br|ret|switch|unreachable|resume|fence|call|invoke|callbr|tail|musttail|notail|"        \
    "indirectbr|catchret|cleanupret|uselistorder|cleanup|catch|filter|define|declare|attributes"

/* The words that may continue an instruction that already looks whole. */
#define CONTINUING_WORDS                                                                           \
    "to|unwind|align|addrspace|x|unordered|monotonic|acquire|release|acq_rel|seq_cst|syncscope|"   \
    "nounwind|noreturn|cold|personality"

/* The words that an instruction may end in. */
#define CLOSING_WORDS                                                                              \
    "unreachable|cleanup|null|undef|poison|true|false|zeroinitializer|none|void|opaque"

/* One statement, as far as it has been read. */
struct statement {
    GString *text;
    int depth; /* how many brackets are open */
    bool in_switch;
};

static bool word_matches(const char *at, const char *patterns) {
    char word[24] = "";
    size_t length = (size_t)(scan_name(at) - at);
    if (length < sizeof word)
        memcpy(word, at, length);
    return patterns_match(patterns, word);
}

/* Appends the line without its comment. */
static void add_line(struct statement *statement, const char *line) {
    const char *at = line;
    while (*at && *at != '\n' && *at != ';') {
        static const int8_t nesting[256] = {
            ['('] = 1, ['['] = 1, ['{'] = 1, [')'] = -1, [']'] = -1, ['}'] = -1};
        statement->depth += nesting[(uint8_t)*at];
        at = *at == '"' ? scan_name(at) : at + 1;
    }
    while (at > line && g_ascii_isspace(at[-1]))
        at--;
    GString *text = statement->text;
    if (text->len && at > line && text->str[text->len - 1] != '(' && !strchr("(),", *line))
        g_string_append_c(text, ' ');
    g_string_append_len(text, line, at - line);
}

static const char *skip_blank_lines(const char *at) {
    while (*(at = scan_spaces(at)) == '\n' || *at == ';')
        at = *at == '\n' ? at + 1 : scan_line_end(at);
    return at;
}

static bool is_assignment(const char *at) {
    return (*at == '%' || *at == '!' || *at == '@') && *skip_blank_lines(scan_name(at + 1)) == '=';
}

static bool begins_statement(const struct statement *statement, const char *at) {
    if (!*at || (*at == '}' && statement->depth <= 0) || STARTS(at, "#dbg_"))
        return true;
    if (*at == '%' || *at == '!' || *at == '@')
        return is_assignment(at);
    if (statement->in_switch && (*at == ']' || (*at == 'i' && g_ascii_isdigit(at[1]))))
        return true;
    if (word_matches(at, "to"))
        return STARTS(skip_blank_lines(at + strlen("to")), "label");
    if (*scan_name(at) == ':')
        return statement->depth <= 0;
    if (!word_matches(at, OPENING_WORDS))
        return false;
    return !patterns_match("*=|*tail", statement->text->str);
}

/* True if the text so far cannot be a whole statement. */
static bool is_unfinished(const struct statement *statement) {
    const char *text = statement->text->str, *space = strrchr(text, ' ');
    const char *last = space ? space + 1 : text;
    if (statement->depth > 0 || patterns_match("*,|*=", text) || (*text == '%' && !space))
        return true;
    const char *call = patterns_match("call *|invoke *", text) ? text
                       : strstr(text, " call ")                ? strstr(text, " call ")
                                                               : strstr(text, " invoke ");
    if (call && !patterns_match("*@*(*|*%*(*|*)(*|* asm *(*", call))
        return true;
    if (g_ascii_isalpha(*last) && !*scan_name(last))
        return !patterns_match(CLOSING_WORDS, last) || strstr(text, "= ");
    return patterns_match("*[*]|*{*}|*<*>", text) || g_str_has_suffix(text, "*") ||
           patterns_match("!dbg|* !dbg", text);
}

static bool goes_on(const struct statement *statement, const char *next, bool is_head) {
    const char *text = statement->text->str;
    if (is_head && strchr(text, '@') && statement->depth <= 1 && g_str_has_suffix(text, "{"))
        return false;
    if (g_str_has_suffix(text, ":") && statement->depth <= 0)
        return false;
    if (begins_statement(statement, next))
        return false;
    return is_head || !g_ascii_isalpha(*next) ||
           word_matches(next, CONTINUING_WORDS "|" CLOSING_WORDS) || is_unfinished(statement);
}

/* The joined text is never longer than its lines were. Spaces before it make up the difference. */
static const char *join(struct ir_module *module, struct statement *statement, const char *start) {
    bool is_head = STARTS(start, "define");
    const char *end = scan_line_end(start);
    /* Most lines are seen to be whole without being read. */
    if (!statement->in_switch && !STARTS(start, "switch") && is_assignment(skip_blank_lines(end)))
        return start;
    g_string_truncate(statement->text, 0);
    statement->depth = 0;
    add_line(statement, start);
    for (const char *next;; end = scan_line_end(next)) {
        statement->in_switch |= STARTS(start, "switch") && strchr(statement->text->str, '[');
        statement->in_switch &= !strchr(statement->text->str, ']');
        if (!goes_on(statement, next = skip_blank_lines(end), is_head))
            break;
        add_line(statement, next);
    }
    if (end == scan_line_end(start))
        return start;
    size_t offset = (size_t)(end - module->text), length = statement->text->len;
    for (const char *at = start; at < end; at++)
        if (*at == '\n')
            g_array_append_val(module->removed_breaks, offset);
    memset(module->text + (start - module->text), ' ', (size_t)(end - start));
    return memcpy(module->text + offset - length, statement->text->str, length);
}

const char *wrapped_join(struct ir_module *module, const char *at) {
    const char *end = scan_line_end(at), *next = scan_spaces(end + (*end == '\n'));
    bool is_whole = *at == 'd' ? end[-1] == '{' && end[-2] == ' ' && scan_after(scan_line(at), "@")
                               : strchr(")}", end[-1]) && !strchr(",)}", *next);
    if (is_whole)
        return at;
    g_autoptr(GString) text = g_string_new("");
    return join(module, &(struct statement){text}, at);
}

void wrapped_join_body(struct ir_module *module, struct slice body) {
    g_autoptr(GString) text = g_string_new("");
    struct statement statement = {text};
    for (const char *at = body.at; (at = skip_blank_lines(at)) < body.at + body.length;)
        at = scan_line_end(*at == '{' ? at : join(module, &statement, at));
}
