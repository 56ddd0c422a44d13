#include "analyses/calls.h"
#include "analyses/functions.h"
#include "views/json.h"
#include "views/summary.h"
#include "views/text.h"
#include "views/views.h"

static size_t count_shown(const struct hidden *hidden, const struct query *query) {
    return query_rows_shown(query, hidden->calls->len, SIZE_MAX);
}

static void put_function(struct json *json, const struct profile *profile,
                         const struct query *query, const struct hidden *hidden) {
    json_object(json, NULL);
    json_text(json, "function", hidden->function);
    json_part(json, profile, query->show.keys);
    json_object(json, "direct");
    json_counts(json, &hidden->direct);
    json_end_object(json);
    json_object(json, "entry_wrapper");
    json_counts(json, &hidden->wrapper);
    json_end_object(json);
    json_array(json, "calls");
    for (size_t i = 0; i < count_shown(hidden, query); i++) {
        const struct hidden_call *call = &g_array_index(hidden->calls, struct hidden_call, i);
        json_object(json, NULL);
        json_text(json, "callee", call_target_name(call->target));
        json_text(json, "file", call->place->file);
        json_number_if(json, "line", call->place->line, call->place->line);
        json_counts(json, &call->counts);
        json_bool(json, "dynamic", call->dynamic);
        json_bool(json, "entry_wrapper", call->target->traits & FRAME_WRAPPER);
        json_text(json, "callee_file", call->target->file);
        json_number_if(json, "callee_line", call->target->function_line,
                       call->target->function_line);
        json_text(json, "type", call->several_types ? NULL : call->leader->type);
        json_frames(json, "frames", profile, call->leader_path, call->leader->path);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

/* True if another row is a call of another function of the same name, such as another method. */
static bool has_namesake(const struct hidden *hidden, const struct hidden_call *call) {
    for (guint i = 0; i < hidden->calls->len; i++) {
        const struct frame *other = g_array_index(hidden->calls, struct hidden_call, i).target;
        if (other->name == call->target->name &&
            (other->file != call->target->file ||
             other->function_line != call->target->function_line))
            return true;
    }
    return false;
}

static void print_definition(const struct frame *target) {
    struct frame start = *target;
    start.line = target->function_line ? target->function_line : target->line;
    g_autofree char *position = text_position(&start);
    if (*position)
        print(PLAIN, " at %s", position);
}

static void print_call(const struct profile *profile, const struct columns *columns,
                       const struct hidden *hidden, const struct hidden_call *call) {
    bool in_wrapper = call->target->traits & FRAME_WRAPPER;
    g_autofree char *position = text_position(call->place);
    g_autofree char *callee =
        in_wrapper ? g_strdup(call_target_name(call->target)) : text_function(call->target);
    g_autofree char *way = text_way_down(profile, call->leader_path, call->leader->path);
    g_autofree char *type = call->leader->type ? text_type(call->leader->type) : NULL;
    g_autofree char *last = text_position(path_charged_frame(profile->paths, call->leader->path));
    columns_print(columns, &call->counts);
    print(PLACE, "%s  ", position);
    print(PLAIN, "hidden in the %scall to %s", call->dynamic ? "dynamic " : "", callee);
    if (has_namesake(hidden, call))
        print_definition(call->target);
    if (type)
        print(DIM, "  %s%s", type, call->several_types ? " and others" : "");
    if (in_wrapper)
        print(DIM, ", its result, boxed by its entry wrapper");
    else if (strcmp(way, callee) != 0)
        print(DIM, "%s by %s", type ? "," : " ", way);
    if (strcmp(last, position) != 0)
        print(DIM, " (%s)", last);
    newline();
}

static void print_function(const struct profile *profile, const struct query *query,
                           const struct hidden *hidden) {
    struct counts total = hidden->direct, rest = {0};
    const struct hidden_call *calls = (const void *)hidden->calls->data;
    size_t shown = count_shown(hidden, query);
    for (guint i = 0; i < hidden->calls->len; i++) {
        counts_add(&total, &calls[i].counts);
        if (i >= shown)
            counts_add(&rest, &calls[i].counts);
    }
    print(BOLD, "%s", hidden->function);
    summary_print_total(profile, &total);
    if (hidden->wrapper.allocations) {
        print(PLAIN,
              "Called dynamically, its entry wrapper boxed the result: %s allocation%s, %s, "
              "charged to the callers.",
              format_amount(hidden->wrapper.allocations).text,
              plural_amount(hidden->wrapper.allocations), format_size(hidden->wrapper.bytes).text);
        newline();
    }
    if (!total.allocations)
        return;
    struct columns columns = columns_for(profile, profile->metric);
    columns_print_titles(&columns);
    print(DIM, "where");
    newline();
    columns_print(&columns, &hidden->direct);
    print(PLAIN, "directly, inlined calls included");
    newline();
    for (size_t i = 0; i < shown; i++)
        print_call(profile, &columns, hidden, &calls[i]);
    if (rest.allocations) {
        columns_print(&columns, &rest);
        print(DIM, "in %zu more calls", hidden->calls->len - shown);
        newline();
    }
}

static void show_part(struct json *json, const struct profile *part, const struct query *query,
                      const GPtrArray *functions) {
    if (!json)
        text_print_part(part, query->show.keys);
    for (guint i = 0; i < functions->len; i++) {
        struct hidden hidden = hidden_collect(part, functions->pdata[i], part->metric);
        if (i > 0 && !json)
            newline();
        if (json)
            put_function(json, part, query, &hidden);
        else
            print_function(part, query, &hidden);
        g_array_unref(hidden.calls);
    }
}

bool view_hidden(const struct profile *profile, const struct query *query, const char *wanted,
                 GError **error) {
    g_autoptr(GPtrArray) functions = functions_find(profile, wanted, error);
    if (!functions)
        return false;
    struct json *json = query->show.json ? json_begin(profile) : NULL;
    if (json)
        json_array(json, "functions");
    else
        summary_print_caveats(profile);
    g_autoptr(GPtrArray) parts = profile_split(profile, query->show.keys, profile->metric);
    for (guint i = 0; i < parts->len; i++)
        show_part(json, parts->pdata[i], query, functions);
    if (json) {
        json_end_array(json);
        json_end(json);
    }
    return true;
}
