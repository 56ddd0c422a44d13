#include "causes/code.h"

#include "base/intern.h"

/* Longer lines are generated code, and longer searches are not worth their time. */
enum { LONGEST_LINE = 400, FARTHEST = 400, TAB_WIDTH = 8 };

static const char *skip_string(const char *at) {
    for (const char *end = at + 1; *end; end += 1 + (*end == '\\' && end[1]))
        if (*end == *at)
            return end + 1;
    return at + 1; /* a Rust lifetime, or a string that goes on in the next line */
}

const char *code_skip(const char *at) {
    int depth = 0;
    do {
        depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
        at = *at == '"' || *at == '\'' ? skip_string(at) : at + 1;
    } while (depth > 0 && *at);
    return at;
}

const char *code_trim(const char *start, const char *end) {
    g_autofree char *text = g_strndup(start, (size_t)(end - start));
    return intern(g_strstrip(text));
}

const char *code_line_at(const struct evidence *evidence, const struct frame *frame,
                         uint32_t line) {
    const char *text = evidence_line_at(evidence, frame->file, frame->version, line);
    if (!text || strlen(text) > LONGEST_LINE)
        return NULL;
    bool is_python =
        frame->traits & (FRAME_SCRIPT | FRAME_COMPILED) || g_str_has_suffix(frame->file, ".py");
    const char *at = text;
    while (*at && !(is_python ? *at == '#' : at[0] == '/' && at[1] == '/') &&
           !(at[0] == '/' && at[1] == '*' && (!strstr(at, "*/") || g_str_has_suffix(at, "*/"))))
        at = *at == '"' || *at == '\'' ? skip_string(at) : at + 1;
    g_autofree char *code = *at ? g_strndup(text, (size_t)(at - text)) : NULL;
    return code ? intern(g_strchomp(code)) : text;
}

const char *code_line(const struct evidence *evidence, const struct frame *frame) {
    return frame ? code_line_at(evidence, frame, frame->line) : NULL;
}

/* ---- Searching a line ---- */

static GRegex *regex_for(const char *pattern) {
    static GHashTable *all;
    if (!all)
        all = g_hash_table_new(g_str_hash, g_str_equal);
    GRegex *regex = g_hash_table_lookup(all, pattern);
    if (!regex) {
        regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
        g_hash_table_insert(all, (gpointer)intern(pattern), regex);
    }
    return regex;
}

static struct match match_of(const GMatchInfo *info) {
    g_autofree char *whole = g_match_info_fetch(info, 0);
    struct match match = {intern(whole)};
    for (int i = 0; i < CODE_GROUPS; i++) {
        g_autofree char *group = g_match_info_fetch(info, i + 1);
        match.group[i] = group && *g_strstrip(group) ? intern(group) : NULL;
    }
    return match;
}

struct match code_match(const char *text, const char *pattern) {
    g_autoptr(GMatchInfo) info = NULL;
    return text && g_regex_match(regex_for(pattern), text, 0, &info) ? match_of(info)
                                                                     : (struct match){0};
}

struct match code_match_at(const char *text, uint32_t column, const char *pattern) {
    g_autoptr(GMatchInfo) info = NULL;
    struct match first = {0};
    bool differ = false;
    for (bool more = text && g_regex_match(regex_for(pattern), text, 0, &info); more;
         more = g_match_info_next(info, NULL)) {
        int start, end;
        g_match_info_fetch_pos(info, 0, &start, &end);
        struct match match = match_of(info);
        if (column > (uint32_t)start && column <= (uint32_t)end)
            return match;
        first = first.whole ? first : match;
        differ |= match.group[0] != first.group[0];
    }
    return differ ? (struct match){0} : first;
}

const char *code_pattern_for(const char *expression) {
    g_autofree char *escaped = g_regex_escape_string(expression, -1);
    return intern_printf("(?<![\\w.]|->)%s(?!\\w)", escaped);
}

struct arguments code_arguments(const char *list, bool has_templates) {
    struct arguments arguments = {0};
    int depth = 0;
    for (const char *at = list, *start = list; arguments.count < CODE_ARGUMENTS;
         at = code_skip(at)) {
        bool is_end = !*at || strchr(")]}", *at);
        if (is_end || (*at == ',' && depth <= 0)) {
            const char *argument = code_trim(start, at);
            if (*argument)
                arguments.at[arguments.count++] = argument;
            start = at + 1;
        }
        if (is_end)
            break;
        depth += has_templates ? (*at == '<') - (*at == '>') : 0;
    }
    return arguments;
}

const char *code_target(const char *line) {
    /* A declaration has its type before the name, or in Rust and Python after it. */
    struct match match =
        code_match(line, "^\\s*(?:let\\s+(?:mut\\s+)?)?(\\w+)\\s*:[^:=][^=]*=(?!=)");
    return match.whole ? match.group[0] : code_match(line, "(" CODE_PLACE ")\\s*=(?!=)").group[0];
}

/* ---- Blocks ---- */

/* Returns -1 for a line whose indentation says nothing of its block: one that is empty, a
 * directive, a label, or a brace that opens the block of the line before. */
static int indentation_of(const char *line) {
    int width = 0;
    for (; line && (*line == ' ' || *line == '\t'); line++)
        width += *line == '\t' ? TAB_WIDTH - width % TAB_WIDTH : 1;
    if (!line || !*line || *line == '#' || strcmp(line, "{") == 0)
        return -1;
    bool is_label = width == 0 && strcmp(line + strcspn(line, " :("), ":") == 0 &&
                    strcmp(line, "else:") != 0 && strcmp(line, "try:") != 0;
    return is_label ? -1 : width;
}

static uint32_t first_line_of(const struct frame *frame) {
    uint32_t nearest = frame->line > FARTHEST ? frame->line - FARTHEST : 1;
    return frame->function_line <= frame->line ? MAX(frame->function_line, nearest) : nearest;
}

uint32_t code_loop(const struct evidence *evidence, const struct frame *frame) {
    int inner = INT_MAX;
    for (uint32_t line = frame->line; line >= first_line_of(frame) && inner > 0; line--) {
        const char *text = code_line_at(evidence, frame, line);
        int width = indentation_of(text);
        if (width < 0 || width >= inner)
            continue;
        inner = width;
        /* The head of a `for` runs once, so it is its own loop only if the body follows it. */
        if (code_match(text, line == frame->line ? "^\\s*(?:while\\b|for\\b.*[;}]$)"
                                                 : "^\\s*(?:'\\w+:\\s*)?(?:for|while|do|loop)\\b")
                .whole)
            return line;
        if (code_match(text, "^\\s*def\\s").whole)
            break;
    }
    return 0;
}

uint32_t code_block_end(const struct evidence *evidence, const struct frame *frame, uint32_t line) {
    int own = indentation_of(code_line_at(evidence, frame, line));
    for (uint32_t last = line + FARTHEST; line < last; line++) {
        if (!evidence_line_at(evidence, frame->file, frame->version, line + 1))
            break;
        int width = indentation_of(code_line_at(evidence, frame, line + 1));
        if (width >= 0 && width < own)
            break;
    }
    return line;
}

uint32_t code_above(const struct evidence *evidence, const struct frame *frame, const char *pattern,
                    struct match *found) {
    *found = (struct match){0};
    for (uint32_t line = frame->line; line-- > first_line_of(frame);) {
        const char *text = code_line_at(evidence, frame, line);
        *found = code_match(text, pattern);
        if (found->whole)
            return line;
        if (indentation_of(text) == 0 && !(frame->traits & FRAME_SCRIPT))
            break;
    }
    return 0;
}

/* ---- Words ---- */

const char *code_place(const struct frame *frame, uint32_t line) {
    g_autofree char *name = g_path_get_basename(frame->file);
    return intern_printf("%s:%u", name, line);
}

const char *code_method(const struct frame *frame) {
    const char *name = frame->name ? frame->name : "", *method = name;
    for (const char *colon = name; (colon = strchr(colon, ':')); colon++)
        method = colon[1] == ':' ? colon + 2 : method;
    return method;
}

const char *code_or(const char *expression, const char *otherwise) {
    return expression ? intern_printf("`%s`", expression) : otherwise;
}
