#include "views/ir.h"
#include "views/typed.h"

static void put_measurement(struct json *json, const struct profile *profile,
                            const struct typed_measurement *measurement) {
    json_array(json, "targets");
    for (guint i = 0; i < measurement->targets->len; i++)
        json_text(json, NULL, measurement->targets->pdata[i]);
    json_end_array(json);
    if (measurement->leader) {
        json_text(json, "type", measurement->several_types ? NULL : measurement->leader->type);
        json_frames(json, "frames", profile, measurement->leader_path, measurement->leader->path);
    }
}

static void put_places(struct json *json, const struct typed_statement *statement) {
    const struct typed_place *own = statement->place_count ? statement->places : NULL;
    json_text(json, "file", own ? own->file : NULL);
    json_number_if(json, "line", own && own->line, own ? own->line : 0);
    if (own && statement->place_count > 1) {
        const struct typed_place *innermost = &statement->places[statement->place_count - 1];
        json_text(json, "inlined_file", innermost->file);
        json_number_if(json, "inlined_line", innermost->line, innermost->line);
    }
}

static void put_statement(struct json *json, const struct typed_view *view,
                          const struct typed_mapped *function,
                          const struct typed_statement *statement) {
    static const char *const matches[] = {
        [MATCH_EXACT] = "exact", [MATCH_ORDERED] = "ordered", [MATCH_AMBIGUOUS] = "ambiguous"};
    struct typed_judgement judgement = typed_judge(view->mapping, function, statement);
    const struct typed_measurement *measurement = typed_measurement_at(function, statement);
    if (judgement.class == CLASS_NONE && !view->full)
        return;
    json_object(json, NULL);
    json_number(json, "number", statement->number);
    json_number(json, "block", statement->block);
    json_text(json, "text", statement->text);
    json_text(json, "result_type", statement->shows_type ? statement->type->name : NULL);
    put_places(json, statement);
    json_text(json, "class", class_name(judgement.class));
    json_amount(json, "allocations", true, measurement ? measurement->counts.allocations : 0);
    json_amount(json, "bytes", true, measurement ? measurement->counts.bytes : 0);
    json_text(json, "match", matches[measurement ? measurement->certainty : MATCH_EXACT]);
    json_text(json, "explanation", judgement.explanation);
    if (judgement.class != CLASS_NONE)
        json_bool(json, "only_throwing", judgement.only_throwing);
    if (measurement)
        put_measurement(json, view->mapping->profile, measurement);
    json_end_object(json);
}

static void put_arguments(struct json *json, const struct typed_function *typed) {
    json_array(json, "arguments");
    for (size_t i = 1; typed && i < typed->argument_count; i++) {
        json_object(json, NULL);
        json_text(json, "name", typed->arguments[i].name);
        json_text(json, "type", typed->arguments[i].type->name);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_function(struct json *json, const struct typed_view *view,
                         const struct typed_mapped *function) {
    const struct typed_function *typed = function->typed;
    json_object(json, NULL);
    json_text(json, "function", function->name);
    if (view->mapping->profile)
        json_part(json, view->mapping->profile, view->query->show.keys);
    json_text(json, "symbol",
              typed && typed->symbol ? typed->symbol
              : function->code       ? function->code->symbol
                                     : NULL);
    json_text(json, "inlined", function->inlined);
    json_text(json, "file", typed ? typed->file : function->code ? function->code->file : NULL);
    json_text(json, "signature", typed && typed->signature ? typed->signature->name : NULL);
    json_text(json, "return_type", typed ? typed->return_type->name : NULL);
    json_amount(json, "allocations", true, function->total.allocations);
    json_amount(json, "bytes", true, function->total.bytes);
    json_object(json, "entry_wrapper");
    json_counts(json, &function->wrapper);
    json_end_object(json);
    json_text(json, "warning", typed_view_warning(view, function));
    put_arguments(json, typed);
    json_array(json, "instructions");
    for (size_t i = 0; typed && i < typed->statement_count; i++)
        put_statement(json, view, function, &typed->statements[i]);
    json_end_array(json);
    ir_put_strays(json, function->strays);
    json_end_object(json);
}

void view_typed_json(const struct profile *profile, const struct typed_view *views, size_t count) {
    struct json *json = json_begin(profile);
    json_array(json, "functions");
    for (const struct typed_view *view = views; view < views + count; view++)
        for (size_t i = 0; i < typed_view_count(view); i++)
            put_function(json, view, view->mapping->functions->pdata[i]);
    json_end_array(json);
    json_end(json);
}
