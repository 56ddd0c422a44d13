/* Source lines, with what was allocated under each in the margin. */
#include <sys/stat.h>

#include "profile/lines.h"
#include "views/json.h"
#include "views/text.h"
#include "views/views.h"

enum { CONTEXT = 2, LONGEST_GAP = 12 };

/* The file's lines; NULL if it cannot be read. */
static GPtrArray *read_source(const char *file) {
    g_autofree char *text = NULL;
    gsize size = 0;
    if (!file || !g_file_test(file, G_FILE_TEST_IS_REGULAR) ||
        !g_file_get_contents(file, &text, &size, NULL))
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

static bool changed_since_run(const struct profile *profile, const char *file) {
    const struct process *process = profile->processes->pdata[0];
    struct stat status;
    return stat(file, &status) == 0 &&
           (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec >
               process->start_unix_ns;
}

static void print_context(const struct columns *columns, const GPtrArray *source, uint32_t first,
                          uint32_t end) {
    for (uint32_t number = MAX(first, 1); number < end && source_line(source, number); number++) {
        columns_print(columns, NULL);
        print(DIM, "%5u  %s", number, source_line(source, number));
        newline();
    }
}

static void print_line(const struct profile *profile, const struct columns *columns,
                       const GPtrArray *source, const struct line *line) {
    const char *text = source_line(source, line->number);
    g_autofree char *way = text_way_down(profile, line->leader_path, line->leader->path);
    columns_print(columns, &line->total);
    if (line->number)
        print(BOLD, "%5u  %s", line->number, text ? text : "");
    else
        print(BOLD, "    ?  (no line data: build with -g, or the compiler merged two calls)");
    if (*way)
        print(PLACE, "    ← %s", way);
    newline();
}

static void print_heading(const struct profile *profile, const struct listing *listing,
                          bool readable) {
    print(BOLD, "%s", listing->function ? listing->function : listing->file);
    if (listing->function && listing->file)
        print(PLACE, "  %s", listing->file);
    text_print_total(&listing->total);
    if (listing->file && (!readable || changed_since_run(profile, listing->file))) {
        print(WARNING, readable ? "The file has changed since the run, so lines may have moved."
                                : "The file cannot be read here, so only line numbers are shown.");
        newline();
    }
}

static void print_listing(const struct profile *profile, const struct query *query,
                          const struct listing *listing) {
    g_autoptr(GPtrArray) source = read_source(listing->file);
    struct columns columns = columns_for(profile, query->metric);
    print_heading(profile, listing, source);
    if (!listing->total.allocations)
        return;
    columns_print_titles(&columns);
    print(DIM, " line");
    newline();
    uint32_t next = MAX(listing->first_line, 1);
    bool after_line = listing->function;
    for (GTreeNode *node = g_tree_node_first(listing->lines); node; node = g_tree_node_next(node)) {
        const struct line *line = g_tree_node_value(node);
        if (source && query->limit != 0 && line->number > next + LONGEST_GAP) {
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
                  query->limit == 0 && !listing->function ? UINT32_MAX : next + CONTEXT);
}

static void put_listing(yajl_gen json, const struct listing *listing) {
    g_autoptr(GPtrArray) source = read_source(listing->file);
    json_object(json, NULL);
    json_text(json, "function", listing->function);
    json_text(json, "file", listing->file);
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

bool view_source(const struct profile *profile, const struct query *query, const char *subject,
                 GError **error) {
    g_autoptr(GPtrArray) listings = lines_collect(profile, subject, error);
    if (!listings)
        return false;
    if (query->json) {
        yajl_gen json = json_begin(profile);
        json_array(json, "listings");
        for (guint i = 0; i < listings->len; i++)
            put_listing(json, listings->pdata[i]);
        json_end_array(json);
        json_end(json);
        return true;
    }
    text_print_caveats(profile);
    for (guint i = 0; i < listings->len; i++) {
        if (i > 0)
            newline();
        print_listing(profile, query, listings->pdata[i]);
    }
    return true;
}
