#include "causes/julia/struct_text.h"

#include "base/intern.h"
#include "base/patterns.h"

enum { LONGEST_STRUCT = 200 };

/* Returns false at the struct's `end`, and at a constructor, which follows the fields. */
static bool read_member(struct struct_text *text, char *member, uint32_t line) {
    g_autoptr(GRegex) regex = g_regex_new(
        "^(?:const\\s+|@atomic\\s+)?((\\w+)(?:\\s*::\\s*([^=]*[^=\\s]))?)\\s*(=.*)?$", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_strstrip(member);
    if (!*member || *member == '"' || g_str_has_prefix(member, "<:"))
        return true;
    if (strcmp(member, "end") == 0)
        return false;
    if (!g_regex_match(regex, member, 0, &match) || text->field_count == MOST_FIELDS) {
        text->has_constructor = true;
        return false;
    }
    g_auto(GStrv) groups = g_match_info_fetch_all(match);
    text->fields[text->field_count++] = (struct field_text){
        intern(groups[2]), intern(groups[3] ? groups[3] : ""), intern(groups[1]), line};
    return true;
}

struct struct_text struct_text_read(const struct evidence *evidence, const char *file,
                                    const char *name) {
    struct struct_text text = {
        definition_find(evidence, file, "\\bstruct\\s+NAME(\\{(?:[^{}]++|(?1))*\\})?", name)};
    bool goes_on = text.head.file;
    for (uint32_t line = text.head.line; goes_on && line < text.head.line + LONGEST_STRUCT;
         line++) {
        const char *all = definition_line(evidence, text.head.file, line);
        if (!all)
            break;
        if (line == text.head.line)
            all = strstr(all, text.head.groups[0]) + strlen(text.head.groups[0]);
        g_autofree char *code = g_strndup(all, strcspn(all, "#"));
        g_auto(GStrv) members = g_strsplit(code, ";", 0);
        for (char **member = members; goes_on && *member; member++)
            goes_on = read_member(&text, *member, line);
    }
    return text;
}

static bool needs_parameter(const struct field_text *each, const struct field_text *field) {
    return each->type == field->type ||
           patterns_match("|Any|Real|Number|Integer|Signed|Function|Abstract*|Vector|Matrix|Dict",
                          each->type);
}

const char *struct_text_parametrize(const struct struct_text *text,
                                    const struct field_text *field) {
    const char *head = text->head.groups[0], *old = text->head.groups[1];
    /* The type of a parametric struct's field may be a parameter that was given an abstract type.
     */
    if (text->has_constructor || (*old && *field->type && strstr(old, field->type)))
        return NULL;
    g_autoptr(GString) parameters =
        g_string_new_len(old + !!*old, *old ? (gssize)strlen(old) - 2 : 0);
    g_autoptr(GString) edits = g_string_new("");
    for (size_t i = 0; i < text->field_count; i++) {
        const struct field_text *each = &text->fields[i];
        if (!needs_parameter(each, field))
            continue;
        const char *parameter = intern_printf("T%s", each->name);
        bool has_bound = *each->type && strcmp(each->type, "Any") != 0;
        g_string_append_printf(parameters, "%s%s%s%s", parameters->len ? ", " : "", parameter,
                               has_bound ? "<:" : "", has_bound ? each->type : "");
        g_string_append_printf(edits, " and %s",
                               cause_edit(each->text,
                                          intern_printf("%s::%s", each->name, parameter),
                                          text->head.file, each->line));
    }
    const char *new_head =
        intern_printf("%.*s{%s}", (int)(strlen(head) - strlen(old)), head, parameters->str);
    return intern_printf("%s%s", definition_edit(text->head, new_head), edits->str);
}
