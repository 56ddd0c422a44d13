#include "views/assembly.h"
#include "views/json.h"

static void put_figures(struct json *json, const struct counts *counts) {
    json_amount(json, "allocations", true, counts->allocations);
    json_amount(json, "bytes", true, counts->bytes);
    json_seconds(json, "seconds", counts->nanoseconds);
}

static void put_call(struct json *json, const struct profile *profile,
                     const struct assembly_line *line) {
    static const char *const routes[] = {[ROUTE_DIRECT] = "direct",
                                         [ROUTE_PLT] = "plt",
                                         [ROUTE_GOT] = "got",
                                         [ROUTE_REGISTER] = "register",
                                         [ROUTE_POINTER] = "pointer"};
    const struct tally_at *tally = line->tally;
    json_text(json, "callee", line->name);
    json_text(json, "callee_symbol", line->reference->symbol);
    json_text(json, "through", routes[line->reference->route]);
    json_bool(json, "tail_call", line->is_tail_call);
    json_array(json, "targets");
    for (guint i = 0; tally->targets && i < tally->targets->len; i++)
        if (call_target_name(tally->targets->pdata[i]))
            json_text(json, NULL, call_target_name(tally->targets->pdata[i]));
    json_end_array(json);
    if (!tally->leader)
        return;
    json_text(json, "type", tally->leader->type);
    json_frames(json, "frames", profile, tally->leaders_call.path, tally->leader->path);
}

static void put_line(struct json *json, const struct profile *profile,
                     const struct assembly_line *line) {
    json_object(json, NULL);
    json_number(json, "offset", line->instruction->address);
    json_number(json, "size", line->instruction->size);
    json_text(json, "text", line->instruction->text);
    json_text(json, "file", line->place.file);
    json_number_if(json, "line", line->place.line, line->place.line);
    if (line->innermost.function != line->place.function) {
        json_text(json, "inlined_function", line->innermost.function);
        json_text(json, "inlined_file", line->innermost.file);
        json_number_if(json, "inlined_line", line->innermost.line, line->innermost.line);
    }
    json_bool(json, "cold", line->is_cold);
    json_bool(json, "of_host", !line->is_wanted);
    json_text(json, "class", class_name(line->class));
    json_text(json, "explanation", line->explanation);
    put_figures(json, &line->tally->counts);
    json_seconds(json, "own_seconds", line->tally->own_nanoseconds);
    if (line->is_call)
        put_call(json, profile, line);
    else if (line->name)
        json_text(json, "refers_to", line->name);
    json_end_object(json);
}

static void put_function(struct json *json, const struct query *query,
                         const struct listing *listing, const struct listed_function *function) {
    g_autoptr(GArray) lines = assembly_lines(listing, function);
    g_autofree char *warning = assembly_warning(function, lines, query);
    json_object(json, NULL);
    json_text(json, "function", call_target_name(&function->entry));
    json_part(json, listing->profile, query->show.keys);
    json_text(json, "symbol", function->entry.symbol);
    json_text(json, "module", function->entry.module);
    json_text(json, "inlined", function->inlined);
    json_bool(json, "wrapper", function->entry.traits & (FRAME_STAND_IN | FRAME_WRAPPER));
    put_figures(json, &function->total);
    json_text(json, "warning", warning);
    json_array(json, "instructions");
    for (guint i = 0; i < lines->len; i++)
        put_line(json, listing->profile, &g_array_index(lines, struct assembly_line, i));
    json_end_array(json);
    json_end_object(json);
}

void view_assembly_json(const struct profile *profile, const struct query *query,
                        const struct listing *listings, size_t count) {
    struct json *json = json_begin(profile);
    json_array(json, "functions");
    for (const struct listing *listing = listings; listing < listings + count; listing++)
        for (size_t i = 0; i < query_rows_shown(query, listing->functions->len, SIZE_MAX); i++)
            put_function(json, query, listing, listing->functions->pdata[i]);
    json_end_array(json);
    json_array(json, "left_out");
    for (guint i = 0; i < listings->problems->len; i++)
        json_text(json, NULL, listings->problems->pdata[i]);
    json_end_array(json);
    json_end(json);
}
