/* Source lines, with what was allocated under each in the margin. */
#include "analyses/lines.h"
#include "profile/source_text.h"
#include "views/json.h"
#include "views/summary.h"
#include "views/text.h"
#include "views/views.h"

enum { CONTEXT = 2, LONGEST_GAP = 12 };

/* The file's lines; NULL if it cannot be read. `warning` is set to NULL if there is none. */
static GPtrArray *read_lines(const struct profile *profile, const struct query *query,
                             const struct listing *listing, const char **warning) {
    struct source source = source_read(profile, query, listing->file, listing->version);
    g_autofree char *text = source.text;
    size_t size = source.size;
    *warning =
        !listing->file ? NULL
        : !text ? "The file cannot be read here, so only line numbers are shown. See --source-map."
        : source.has_changed ? "The file has changed since the run, so lines may have moved."
        : source.is_earlier  ? "This is the text that was compiled. The file has been edited since."
                             : NULL;
    if (!text)
        return NULL;
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    const char *at = g_str_has_prefix(text, "\uFEFF") ? text + strlen("\uFEFF") : text;
    for (const char *end = text + size; at < end;) {
        size_t length = 0;
        while (at + length < end && at[length] != '\n' && at[length] != '\r')
            length++;
        g_ptr_array_add(lines, g_strndup(at, length));
        at += length + 1 + (at[length] == '\r' && at[length + 1] == '\n');
    }
    return lines;
}

static const char *source_line(const GPtrArray *source, uint32_t number) {
    return source && number - 1 < source->len ? source->pdata[number - 1] : NULL;
}

static void print_context(const struct columns *columns, const GPtrArray *source, uint32_t first,
                          uint32_t end) {
    for (uint32_t number = MAX(first, 1); number < end && source_line(source, number); number++) {
        columns_print(columns, NULL);
        print(DIM, "%5u  %s", number, source_line(source, number));
        newline();
    }
}

/* A JIT's code and a package's image take no compiler flags from the user. */
static bool is_built_by_user(const struct frame *frame) {
    return g_strcmp0(frame->module, JIT_MODULE) != 0 &&
           !(frame->traits & (FRAME_SCRIPT | FRAME_KERNEL)) &&
           !(frame->file && g_str_has_suffix(frame->file, ".jl"));
}

static void print_line(const struct profile *profile, const struct columns *columns,
                       const GPtrArray *source, const struct line *line) {
    const char *text = source_line(source, line->number);
    g_autofree char *way = text_way_down(profile, line->leader_path, line->leader->path);
    columns_print(columns, &line->total);
    if (line->number)
        print(BOLD, "%5u  %s", line->number, text ? text : "");
    else
        print(BOLD, "    ?  (no line data: %sthe compiler merged two calls)",
              is_built_by_user(path_at(profile->paths, line->leader_path)->frame)
                  ? "build with -g, or "
                  : "the code is generated, or ");
    if (*way)
        print(PLACE, "    ← %s%s", way, line->has_other_callees ? ", and more" : "");
    newline();
}

static void print_heading(const struct profile *profile, const struct listing *listing,
                          const char *warning) {
    const struct typed_source *typed = source_typed(profile, listing->file);
    print(BOLD, "%s", listing->function ? listing->function : listing->file);
    if (listing->function && listing->file)
        print(PLACE, "  %s", typed ? typed->label : listing->file);
    summary_print_total(profile, &listing->total);
    if (warning) {
        print(WARNING, "%s", warning);
        newline();
    }
}

static void print_listing(const struct profile *profile, const struct query *query,
                          const struct listing *listing) {
    const char *warning;
    g_autoptr(GPtrArray) source = read_lines(profile, query, listing, &warning);
    struct columns columns = columns_for(profile, profile->metric);
    print_heading(profile, listing, warning);
    bool is_typed = source_typed(profile, listing->file);
    if (!counts_any(&listing->total) && !is_typed)
        return;
    columns_print_titles(&columns);
    print(DIM, " line");
    newline();
    uint32_t next = MAX(listing->first_line, 1);
    bool after_line = listing->function;
    for (GTreeNode *node = g_tree_node_first(listing->lines); node; node = g_tree_node_next(node)) {
        const struct line *line = g_tree_node_value(node);
        if (source && query->show.limit != 0 && !is_typed && line->number > next + LONGEST_GAP) {
            print_context(&columns, source, next, after_line ? next + CONTEXT : next);
            columns_print(&columns, NULL);
            print(DIM, "    ⋮");
            newline();
            next = line->number - CONTEXT;
        }
        print_context(&columns, source, next, line->number);
        print_line(profile, &columns, source, line);
        next = MAX(next, line->number + 1);
        after_line = true;
    }
    print_context(&columns, source, next,
                  is_typed || (query->show.limit == 0 && !listing->function) ? UINT32_MAX
                                                                             : next + CONTEXT);
}

static void put_listing(struct json *json, const struct profile *profile, const struct query *query,
                        const struct listing *listing) {
    const char *warning;
    g_autoptr(GPtrArray) source = read_lines(profile, query, listing, &warning);
    json_object(json, NULL);
    json_text(json, "function", listing->function);
    json_text(json, "file", listing->file);
    const struct typed_source *typed = source_typed(profile, listing->file);
    json_text(json, "typed", typed ? typed->text : NULL);
    json_part(json, profile, query->show.keys);
    json_counts(json, &listing->total);
    json_array(json, "lines");
    for (GTreeNode *node = g_tree_node_first(listing->lines); node; node = g_tree_node_next(node)) {
        const struct line *line = g_tree_node_value(node);
        json_object(json, NULL);
        json_number_if(json, "line", line->number, line->number);
        json_text(json, "text", source_line(source, line->number));
        json_counts(json, &line->total);
        json_object(json, "self");
        json_counts(json, &line->self);
        json_end_object(json);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void show_part(struct json *json, const struct profile *part, const struct query *query,
                      const GPtrArray *listings) {
    if (!json)
        text_print_part(part, query->show.keys);
    for (guint i = 0; i < listings->len; i++) {
        if (i > 0 && !json)
            newline();
        if (json)
            put_listing(json, part, query, listings->pdata[i]);
        else
            print_listing(part, query, listings->pdata[i]);
    }
}

bool view_source(const struct profile *profile, const struct query *query, const char *subject,
                 GError **error) {
    g_autoptr(GPtrArray) parts = profile_split(profile, query->show.keys, profile->metric);
    struct json *json = NULL;
    for (guint i = 0; i < parts->len; i++) {
        /* The parts share their paths, so this can fail only for the first part. */
        g_autoptr(GPtrArray) listings = lines_collect(parts->pdata[i], subject, error);
        if (!listings)
            return false;
        if (i == 0 && query->show.json)
            json_array(json = json_begin(profile), "listings");
        else if (i == 0)
            summary_print_caveats(profile);
        show_part(json, parts->pdata[i], query, listings);
    }
    if (json) {
        json_end_array(json);
        json_end(json);
    }
    return true;
}
