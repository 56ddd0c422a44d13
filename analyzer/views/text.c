#include "views/text.h"

static const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *text_function(const struct frame *frame) {
    if (frame->name)
        return g_strdup(frame->name);
    return g_strdup_printf("%s%s0x%" G_GINT64_MODIFIER "x",
                           frame->module ? last_part(frame->module) : "", frame->module ? "+" : "",
                           frame->offset);
}

char *text_position(const struct frame *frame) {
    if (frame->file && frame->line)
        return g_strdup_printf("%s:%u", frame->label ? frame->label : last_part(frame->file),
                               frame->line);
    const char *place = frame->file ? frame->file : frame->name ? frame->module : NULL;
    return g_strdup(place ? last_part(place) : "");
}

char *text_frame(const struct frame *frame) {
    g_autofree char *position = text_position(frame), *function = text_function(frame);
    return g_strconcat(position, *position ? "  " : "", function, NULL);
}

char *text_type(const char *type) {
    enum { LONGEST = 44, MOST_LEVELS = 4 };
    GString *text = g_string_new(type);
    for (int levels = MOST_LEVELS; levels >= 0 && text_width(text->str) > LONGEST; levels--) {
        g_string_truncate(text, 0);
        int depth = 0;
        for (const char *at = type; *at; at++) {
            depth -= *at == '}';
            if (depth <= levels)
                g_string_append_c(text, *at);
            if (*at == '{' && depth++ == levels && at[1] != '}')
                g_string_append(text, "…");
        }
    }
    return g_string_free(text, false);
}

char *text_way_down(const struct profile *profile, uint32_t top, uint32_t bottom) {
    const GArray *paths = profile->paths;
    enum { SHOWN = 3 };
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t at = bottom; at > top; at = path_at(paths, at)->parent) {
        if (path_at(paths, at)->frame->traits & profile->unshown)
            continue;
        char *name = text_function(path_at(paths, at)->frame);
        if (names->len && strcmp(name, names->pdata[0]) == 0)
            g_free(name);
        else
            g_ptr_array_insert(names, 0, name);
    }
    if (names->len > SHOWN) {
        g_ptr_array_remove_range(names, 1, names->len - 2);
        g_ptr_array_insert(names, 1, g_strdup("…"));
    }
    g_ptr_array_add(names, NULL);
    return g_strjoinv(" → ", (char **)names->pdata);
}

char *text_part(const struct entry *entry, unsigned keys) {
    GString *text = g_string_new("");
    if (keys & BY_PROCESS)
        g_string_append_printf(text, "process %u %s  ", entry->process->pid,
                               entry->process->program ? entry->process->program : "");
    if (keys & BY_PROCESS && entry->process->rank)
        g_string_append_printf(text, "rank %u on %s  ", entry->process->rank - 1,
                               entry->process->host);
    if (keys & BY_THREAD)
        g_string_append_printf(text, "thread %u %s  ", entry->thread.tid,
                               entry->thread.name ? entry->thread.name : "");
    if (keys & BY_REGION)
        g_string_append(text, entry->region ? entry->region : "(no region)");
    return g_strchomp(g_string_free(text, false));
}

void text_print_part(const struct profile *part, unsigned keys) {
    if (!part->part)
        return;
    g_autofree char *text = text_part(part->part, keys);
    newline();
    print(BOLD, "── %s", text);
    newline();
}
