#include "views/row.h"

#include "views/text.h"

static void add_word(GString *text, const char *word) {
    if (word && *word)
        g_string_append_printf(text, "%s%s", text->len ? "  " : "", word);
}

static void add_type(GString *text, const char *type, const char *separator) {
    g_autofree char *shortened = type ? text_type(type) : NULL;
    if (shortened)
        g_string_append_printf(text, "%s%s", text->len ? separator : "", shortened);
}

const struct frame *row_frame(const struct profile *profile, const struct row *row) {
    const GArray *paths = profile->paths;
    return path_at(paths, path_charged(paths, row->leader->path))->frame;
}

char *row_where(const struct profile *profile, unsigned keys, const struct row *row) {
    const struct entry *leader = row->leader;
    const struct frame *frame = row_frame(profile, row);
    g_autofree char *part = text_part(leader, keys);
    GString *text = g_string_new(part);
    uint64_t entries = GPOINTER_TO_SIZE(g_hash_table_lookup(profile->regions, leader->region));
    if (keys == BY_REGION && entries)
        g_string_append_printf(text, "  (%s entr%s)", format_count(entries).text,
                               entries == 1 ? "y" : "ies");
    if (keys & BY_SIZE)
        g_string_append_printf(text, "%s%s B each", text->len ? "  " : "",
                               format_count(leader->size).text);
    if (keys & BY_MODULE)
        add_word(text, frame && frame->module ? frame->module : "(no module)");
    if (frame && keys & (BY_LINE | BY_FUNCTION | BY_STACK)) {
        const struct frame *caller = keys & BY_LINE ? entry_caller(profile, leader) : NULL;
        g_autofree char *position =
            text_position(caller                        ? caller
                          : keys & (BY_LINE | BY_STACK) ? frame
                                                        : frame->function_key);
        g_autofree char *function = text_function(frame);
        add_word(text, position);
        add_word(text, function);
    } else if (keys & BY_TYPE) {
        add_type(text, row->type ? row->type : "(no type)", "  ");
    }
    return g_string_free(text, false);
}

char *row_what(const struct profile *profile, unsigned keys, const struct row *row) {
    if (!(keys & (BY_LINE | BY_FUNCTION | BY_STACK)))
        return g_strdup("");
    if (!counts_any(&row->counts))
        return g_strdup("");
    const GArray *paths = profile->paths;
    uint32_t path = row->leader->path;
    g_autofree char *way = text_way_down(profile, path_charged(paths, path), path);
    const char *cause = entry_cause(profile, row->leader);
    GString *text = g_string_new("");
    add_type(text, row->leader->type, "");
    add_type(text, row->runner_up ? row->runner_up->type : NULL, " and ");
    if (cause)
        g_string_append_printf(text, "%s%s", text->len ? ": " : "", cause);
    else if (*way)
        g_string_append_printf(text, "%s%s %s", text->len ? ", " : "",
                               row->counts.allocations ? "by" : "in", way);
    else if (!text->len && row->counts.allocations)
        g_string_append(text, "directly");
    if (row->several_paths && !row->runner_up && text->len)
        g_string_append(text, ", and more");
    return g_string_free(text, false);
}
