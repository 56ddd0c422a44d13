#include "causes/julia/definitions.h"

#include "base/intern.h"
#include "causes/julia/activations.h"

const char *definition_line(const struct evidence *evidence, const char *file, uint32_t line) {
    const struct file_version *version = NULL;
    for (size_t i = 0; i < evidence->depth; i++)
        version = evidence->stack[i]->file == file ? evidence->stack[i]->version : version;
    return evidence_line_at(evidence, file, version, line);
}

static GRegex *compile(const char *pattern, const char *name) {
    g_autofree char *escaped = g_regex_escape_string(name ? name : "", -1);
    g_autofree char *word = g_strdup_printf("(?<![\\w.])%s(?![\\w!])", escaped);
    g_autoptr(GString) whole = g_string_new(pattern);
    g_string_replace(whole, "NAME", word, 0);
    return g_regex_new(whole->str, 0, 0, NULL);
}

static void match_line(struct source_match *match, const GRegex *regex, const char *text,
                       const char *file, uint32_t line) {
    g_autoptr(GMatchInfo) found = NULL;
    if (!regex || !text || text[strspn(text, " \t")] == '#' ||
        !g_regex_match(regex, text, 0, &found) || match->count++)
        return;
    match->file = file;
    match->line = line;
    for (int i = 0; i < MATCH_GROUPS; i++) {
        g_autofree char *group = g_match_info_fetch(found, i);
        match->groups[i] = intern(group ? group : "");
    }
}

struct source_match definition_above(const struct evidence *evidence, const char *file,
                                     uint32_t first, uint32_t last, const char *pattern,
                                     const char *name) {
    g_autoptr(GRegex) regex = compile(pattern, name);
    struct source_match match = {0};
    for (uint32_t line = last; line && line >= first && !match.count; line--)
        match_line(&match, regex, definition_line(evidence, file, line), file, line);
    return match;
}

struct source_match definition_on_line(const struct evidence *evidence, const char *file,
                                       uint32_t line, const char *pattern, const char *name) {
    return definition_above(evidence, file, line, line, pattern, name);
}

struct source_match definition_find(const struct evidence *evidence, const char *file,
                                    const char *pattern, const char *name) {
    g_autoptr(GRegex) regex = compile(pattern, name);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct source_match match = {0};
    for (size_t i = evidence->depth + 1; i-- > 0;) {
        const char *each = i == evidence->depth ? file : evidence->stack[i]->file, *text;
        if (julia_file_is_builtin(each) || (each != file && !g_str_has_suffix(each, ".jl")) ||
            !g_hash_table_add(seen, (gpointer)each))
            continue;
        for (uint32_t line = 1; (text = definition_line(evidence, each, line)); line++)
            if (strstr(text, name))
                match_line(&match, regex, text, each, line);
    }
    return match;
}

const char *definition_edit(struct source_match match, const char *replacement) {
    return cause_edit(match.groups[0], replacement, match.file, match.line);
}

const char *type_head(const char *type) {
    if (!type)
        return NULL;
    g_autofree char *head = g_strndup(type, strcspn(type, "{"));
    const char *dot = strrchr(head, '.'), *bare = dot ? dot + 1 : head;
    return intern(bare + (*bare == '@'));
}
