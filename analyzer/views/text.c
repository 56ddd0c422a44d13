#include "views/text.h"

#include "base/files.h"
#include "runtimes/telling.h"

char *text_function(const struct frame *frame) {
    if (frame->name)
        return g_strdup(frame->name);
    return g_strdup_printf("%s%s0x%" G_GINT64_MODIFIER "x",
                           frame->module ? file_name_of(frame->module) : "",
                           frame->module ? "+" : "", frame->offset);
}

char *text_position(const struct frame *frame) {
    if (frame->file && frame->line)
        return g_strdup_printf("%s:%u", frame->label ? frame->label : file_name_of(frame->file),
                               frame->line);
    const char *place = frame->file ? frame->file : frame->name ? frame->module : NULL;
    return g_strdup(place ? file_name_of(place) : "");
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

/* Returns the frames from below `top` down to `bottom`, outermost first. It leaves out repeats, the
 * frames of Julia's macros, and the final frames that only obtain storage. */
static GPtrArray *frames_between(const struct profile *profile, uint32_t top, uint32_t bottom) {
    GPtrArray *frames = g_ptr_array_new();
    for (uint32_t at = bottom; at > top; at = path_at(profile->paths, at)->parent) {
        const struct frame *frame = path_at(profile->paths, at)->frame;
        const struct frame *inner = frames->len ? frames->pdata[0] : NULL;
        bool repeats =
            inner && frame->name == inner->name && (frame->name || frame->offset == inner->offset);
        bool is_nameless = g_strcmp0(frame->name, "macro expansion") == 0;
        if (!(frame->traits & profile->unshown) && !repeats && !is_nameless)
            g_ptr_array_insert(frames, 0, (gpointer)frame);
    }
    while (frames->len > 1 && frame_only_gets_storage(frames->pdata[frames->len - 1]))
        g_ptr_array_set_size(frames, (gint)frames->len - 1);
    return frames;
}

/* Returns the index of the outermost operator or copy, or else of the last frame that has a
 * name. */
static guint telling_index(const GPtrArray *frames) {
    guint named = 0;
    for (guint i = 0; i < frames->len; i++) {
        if (frame_is_implicit_operation(frames->pdata[i]))
            return i;
        named = ((const struct frame *)frames->pdata[i])->name ? i : named;
    }
    return named;
}

char *text_way_down(const struct profile *profile, uint32_t top, uint32_t bottom) {
    enum { SHOWN_WHOLE = 3 };
    g_autoptr(GPtrArray) frames = frames_between(profile, top, bottom);
    guint telling = telling_index(frames), previous = 0;
    GString *text = g_string_new("");
    for (guint i = 0; i < frames->len; i++) {
        if (frames->len > SHOWN_WHOLE && i > 0 && i != telling && i + 1 < frames->len)
            continue;
        g_autofree char *name = text_function(frames->pdata[i]);
        g_string_append(text, i == 0 ? "" : i == previous + 1 ? " → " : " → … → ");
        g_string_append(text, name);
        previous = i;
    }
    return g_string_free(text, false);
}

char *text_telling_call(const struct profile *profile, uint32_t top, uint32_t bottom) {
    g_autoptr(GPtrArray) frames = frames_between(profile, top, bottom);
    return frames->len ? text_function(frames->pdata[telling_index(frames)]) : g_strdup("");
}

char *text_part(const struct bucket *bucket, unsigned keys) {
    GString *text = g_string_new("");
    if (keys & BY_PROCESS)
        g_string_append_printf(text, "process %u %s  ", bucket->process->pid,
                               bucket->process->program ? bucket->process->program : "");
    if (keys & BY_PROCESS && bucket->process->rank)
        g_string_append_printf(text, "rank %u on %s  ", bucket->process->rank - 1,
                               bucket->process->host);
    else if (keys & BY_PROCESS && bucket->process->shares_pid)
        g_string_append_printf(text, "in %s  ", bucket->process->trace);
    if (keys & BY_THREAD)
        g_string_append_printf(text, "thread %u %s  ", bucket->thread.tid,
                               bucket->thread.name ? bucket->thread.name : "");
    if (keys & BY_TIMED && !bucket->nest)
        g_string_append(text, "(not timed)  ");
    for (uint32_t i = 0; keys & BY_TIMED && bucket->nest && i < bucket->nest->count; i++) {
        const struct timed_macro *macro = bucket->nest->members[i].macro;
        g_string_append_printf(text, "%s %s%s", macro->position, macro->place.macro,
                               i + 1 < bucket->nest->count ? " / " : "  ");
    }
    if (keys & BY_REGION)
        g_string_append(text, bucket->region ? bucket->region : "(no region)");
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

void text_print_stack(const struct profile *profile, uint32_t path, size_t indent) {
    const GArray *paths = profile->paths;
    for (uint32_t at = path; at; at = path_at(paths, at)->parent) {
        const struct frame *frame = path_at(paths, at)->frame;
        g_autofree char *text = text_frame(frame);
        print(PLAIN, "%*s", (int)indent, "");
        print(path_at(paths, at)->own == at ? PLAIN : DIM, "  %s%s", text,
              frame->inlined ? " (inlined)" : "");
        newline();
    }
}
