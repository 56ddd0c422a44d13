#include "ir/assumptions.h"
#include "ir/metadata.h"
#include "views/ir.h"
#include "views/json.h"

static void put_measurement(struct json *json, const struct profile *profile,
                            const struct measurement *measurement) {
    json_bool(json, "tail_call", measurement->tail_call);
    json_array(json, "targets");
    for (guint i = 0; i < measurement->targets->len; i++)
        json_text(json, NULL, measurement->targets->pdata[i]);
    json_end_array(json);
    json_array(json, "offsets");
    for (guint i = 0; i < measurement->offsets->len; i++)
        json_number(json, NULL, g_array_index(measurement->offsets, uint64_t, i));
    json_end_array(json);
    if (measurement->leader) {
        json_text(json, "type", measurement->several_types ? NULL : measurement->leader->type);
        json_frames(json, "frames", profile, measurement->leader_path, measurement->leader->path);
    }
}

static void put_instruction(struct json *json, const struct ir_view *view,
                            const struct ir_function *function,
                            const struct ir_instruction *instruction,
                            const struct judgement *judgement) {
    const struct measurement *measurement = judgement->measurement;
    struct ir_place innermost, place = ir_view_place(view, function, instruction, &innermost);
    g_autofree char *text = g_strndup(instruction->text.at, instruction->text.length);
    json_object(json, NULL);
    json_text(json, "text", text);
    json_text(json, "file", place.file);
    json_number_if(json, "line", place.line, place.line);
    json_text(json, "class", class_name(judgement->class));
    json_amount(json, "allocations", true, measurement ? measurement->counts.allocations : 0);
    json_amount(json, "bytes", true, measurement ? measurement->counts.bytes : 0);
    json_text(json, "match", measurement && measurement->ambiguous ? "ambiguous" : "exact");
    json_text(json, "explanation", judgement->explanation);
    if (innermost.file != place.file || innermost.line != place.line) {
        json_text(json, "inlined_file", innermost.file);
        json_number_if(json, "inlined_line", innermost.line, innermost.line);
    }
    if (judgement->class == CLASS_STACK) {
        json_number_if(json, "size", judgement->stack.kind == SIZE_KNOWN, judgement->stack.bytes);
        json_bool(json, "dynamic", judgement->stack.kind == SIZE_DYNAMIC);
        json_number_if(json, "align", judgement->stack.alignment, judgement->stack.alignment);
    } else if (judgement->class != CLASS_NONE) {
        json_bool(json, "only_throwing", judgement->only_throwing);
    }
    if (judgement->class == CLASS_HEAP)
        json_number_if(json, "assumed", judgement->assumed, judgement->assumed);
    if (measurement)
        put_measurement(json, view->profile, measurement);
    json_end_object(json);
}

void ir_put_strays(struct json *json, const GArray *strays) {
    json_array(json, "unmatched");
    for (guint i = 0; i < strays->len; i++) {
        const struct stray *stray = &g_array_index(strays, struct stray, i);
        json_object(json, NULL);
        json_counts(json, &stray->counts);
        json_text(json, "callee", stray->call.target ? call_target_name(stray->call.target) : NULL);
        json_array(json, "frames");
        for (size_t n = stray->call.count; n-- > 0;)
            json_frame(json, &stray->call.frames[n]);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_arguments(struct json *json, struct ir_function *function) {
    const GArray *arguments = function ? assumed_of_arguments(function) : NULL;
    json_array(json, "arguments");
    for (guint i = 0; arguments && i < arguments->len; i++) {
        const struct assumed_argument *argument =
            &g_array_index(arguments, struct assumed_argument, i);
        json_object(json, NULL);
        json_text(json, "name", argument->name);
        json_number(json, "position", argument->position);
        json_number(json, "assumed", argument->alignment);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_function(struct json *json, const struct ir_view *view,
                         const struct mapped_function *function) {
    const struct ir_function *ir = function->ir;
    g_autofree char *warning = ir_view_warning(view, function);
    json_object(json, NULL);
    json_text(json, "function", function->name);
    if (view->profile)
        json_part(json, view->profile, view->query->show.keys);
    json_text(json, "symbol", ir ? ir->symbol : function->code->symbol);
    json_text(json, "inlined", function->inlined);
    json_bool(json, "wrapper",
              function->code && function->code->traits & (FRAME_STAND_IN | FRAME_WRAPPER));
    json_text(json, "file", function->code ? function->code->file : NULL);
    json_amount(json, "allocations", true, function->total.allocations);
    json_amount(json, "bytes", true, function->total.bytes);
    json_text(json, "warning", warning);
    put_arguments(json, function->ir);
    json_array(json, "instructions");
    for (guint i = 0; ir && i < ir->instructions->len; i++) {
        const struct ir_instruction *instruction =
            &g_array_index(ir->instructions, struct ir_instruction, i);
        struct judgement judgement =
            classes_judge(view->mapping, function, instruction, view->profile);
        if (judgement.class != CLASS_NONE || view->full)
            put_instruction(json, view, ir, instruction, &judgement);
        g_free(judgement.explanation);
    }
    json_end_array(json);
    ir_put_strays(json, function->strays);
    json_end_object(json);
}

static void put_share(struct json *json, const char *key, struct match_share share) {
    json_object(json, key);
    json_amount(json, "exact", true, share.exact);
    json_amount(json, "all", true, share.all);
    json_end_object(json);
}

static void add_share(struct match_share *sum, struct match_share share) {
    sum->exact += share.exact;
    sum->all += share.all;
}

void ir_put_functions(struct json *json, const struct ir_view *view) {
    for (size_t i = 0; i < ir_view_count(view); i++)
        put_function(json, view, view->mapping->functions->pdata[i]);
}

void view_ir_json(const struct profile *profile, const struct ir_view *views, size_t count) {
    struct json *json = json_begin(profile);
    struct match_share innermost = {0}, all_frames = {0};
    json_array(json, "functions");
    for (const struct ir_view *view = views; view < views + count; view++) {
        ir_put_functions(json, view);
        add_share(&innermost, view->mapping->innermost);
        add_share(&all_frames, view->mapping->all_frames);
    }
    json_end_array(json);
    if (profile) {
        put_share(json, "innermost_frames", innermost);
        put_share(json, "all_frames", all_frames);
    }
    json_end(json);
}
