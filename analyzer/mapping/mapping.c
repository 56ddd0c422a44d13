#include "mapping/mapping.h"

#include "analyses/definitions.h"
#include "analyses/functions.h"
#include "base/intern.h"
#include "frames/names.h"
#include "ir/metadata.h"
#include "ir/scan.h"
#include "mapping/measuring.h"

struct mapper {
    struct mapping *mapping;
    const struct ir *ir;
    const struct profile *profile;
    GHashTable *wanted; /* the set of functions' names; NULL for all */
    GHashTable *mapped; /* struct mapped_function by symbol, function's key and hash of its IR */
    GHashTable *shown;  /* the set of the struct ir_function in `mapped` */
};

static void mapped_function_free(gpointer pointer) {
    struct mapped_function *function = pointer;
    g_hash_table_unref(function->measurements);
    g_array_unref(function->strays);
    g_free(function);
}

static struct mapped_function *add_function(struct mapper *mapper, struct mapped_function function,
                                            GError **error) {
    if (function.ir && !call_graph_add(mapper->mapping->graph, function.ir, error))
        return NULL;
    function.measurements = measurements_new();
    function.strays = g_array_new(false, false, sizeof(struct stray));
    struct mapped_function *added = g_memdup2(&function, sizeof function);
    g_ptr_array_add(mapper->mapping->functions, added);
    g_hash_table_add(mapper->shown, function.ir);
    return added;
}

/* Static functions of several files may share a symbol. */
static struct ir_function *ir_of(const struct ir *ir, const struct frame *code) {
    struct ir_function *any = ir_find_exactly(ir, code->symbol, code->ir_hash);
    if (any)
        return any;
    any = g_hash_table_lookup(ir->by_symbol, code->symbol);
    if (!any)
        any = g_hash_table_lookup(ir->by_symbol, code->function);
    struct ir_function *best = any;
    for (struct ir_function *each = any; each; each = each->namesake) {
        if (matcher_mismatch(each, code))
            continue;
        if (metadata_file(each->module, each->subprogram) == code->file)
            return each;
        best = each;
    }
    return best;
}

static bool has_rivals(const struct ir_function *function, const struct frame *code) {
    bool is_certain = !(code->traits & FRAME_KERNEL) || ir_is_copy(function) ||
                      (code->ir_hash && code->ir_hash == function->module->hash);
    return !is_certain && function->namesake;
}

/* Returns the outermost of the call's frames that is in a wanted function, or NULL. */
static const struct frame *wanted_frame(const struct mapper *mapper, const struct call *call) {
    if (!mapper->wanted)
        return call->frames;
    if (frame_is_wrapper(call->frames) && call->count == 1 && call->target)
        return NULL;
    if (call_boxes_result(call) &&
        g_hash_table_contains(mapper->wanted, call_target_name(call->frames)))
        return call->frames;
    for (size_t i = 0; i < call->count; i++)
        if (g_hash_table_contains(mapper->wanted, call->frames[i].function) &&
            !(call->frames[i].traits & mapper->profile->unshown))
            return &call->frames[i];
    return NULL;
}

static struct mapped_function *function_for(struct mapper *mapper, const struct call *call,
                                            const struct frame *wanted, GError **error) {
    const struct frame *code = call->frames;
    struct mapping_key key = {code->symbol, code->function_key, code->ir_hash};
    struct mapped_function *function = g_hash_table_lookup(mapper->mapped, &key);
    if (function)
        return function;
    struct ir_function *ir = ir_of(mapper->ir, code);
    function =
        add_function(mapper,
                     (struct mapped_function){.name = call_target_name(code),
                                              .inlined = wanted == code ? NULL : wanted->function,
                                              .code = code,
                                              .ir = ir,
                                              .has_rivals = ir && has_rivals(ir, code),
                                              .mismatch = ir ? matcher_mismatch(ir, code) : NULL},
                     error);
    g_hash_table_insert(mapper->mapped, g_memdup2(&key, sizeof key), function);
    return function;
}

/* Returns the private function that a call hands to a runtime as a parallel loop's body, or
 * NULL. */
static struct ir_function *loop_body_of(const struct mapper *mapper,
                                        const struct ir_function *caller,
                                        const struct ir_instruction *call) {
    const char *name = call->kind == IR_CALL && runtimes_call(call->callee)->kind == CALL_DISPATCHES
                           ? scan_after(scan_argument(call->text, 1), "@")
                           : NULL;
    struct ir_function *body =
        name ? g_hash_table_lookup(mapper->ir->by_symbol, scan_interned_name(name)) : NULL;
    while (body && body->module != caller->module)
        body = body->namesake;
    return body && scan_after(body->head, " private ") ? body : NULL;
}

static struct mapped_function *add_loop_body(struct mapper *mapper,
                                             const struct mapped_function *host,
                                             struct ir_function *body, GError **error) {
    struct mapping_key key = {body};
    struct mapped_function *function = g_hash_table_lookup(mapper->mapped, &key);
    if (!function) {
        function = add_function(
            mapper,
            (struct mapped_function){intern_printf("%s, a parallel loop", host->name), .ir = body},
            error);
        g_hash_table_insert(mapper->mapped, g_memdup2(&key, sizeof key), function);
    }
    return function;
}

/* Counts `nameless`, a call from code with no symbol, in the first loop body that `launch` may have
 * run and that has a matching instruction. */
static bool add_call_in_loop(struct mapper *mapper, const struct mapped_function *host,
                             const struct match *launch, const struct bucket *bucket,
                             const struct call *nameless, GError **error) {
    for (guint i = 0; i < launch->instructions->len; i++) {
        struct ir_function *body = loop_body_of(mapper, host->ir, launch->instructions->pdata[i]);
        struct mapped_function *function = body ? add_loop_body(mapper, host, body, error) : NULL;
        if (body && !function)
            return false;
        g_autoptr(GPtrArray) found =
            body ? matcher_match(mapper->mapping->graph, body, nameless, bucket->size).instructions
                 : NULL;
        if (found && found->len) {
            measuring_add_call(mapper->mapping, function, bucket, nameless, false);
            break;
        }
    }
    return true;
}

static bool add_bucket(struct mapper *mapper, const struct bucket *bucket, GError **error) {
    bool innermost = true;
    struct call nameless = {0};
    for (struct call call = {0}; call_next(mapper->profile->paths, bucket, &call);) {
        const struct frame *wanted = wanted_frame(mapper, &call);
        if (!call.frames->symbol && !call.callee)
            nameless = call;
        if (!wanted ||
            (!mapper->wanted && !g_hash_table_contains(mapper->ir->by_symbol, call.frames->symbol)))
            continue;
        struct mapped_function *function = function_for(mapper, &call, wanted, error);
        if (!function)
            return false;
        const struct match *match =
            measuring_add_call(mapper->mapping, function, bucket, &call, innermost);
        if (match && nameless.frames && innermost &&
            !add_call_in_loop(mapper, function, match, bucket, &nameless, error))
            return false;
        innermost = false;
    }
    return true;
}

static bool add_loop_bodies(struct mapper *mapper, GError **error) {
    for (guint i = 0; i < mapper->mapping->functions->len; i++) {
        const struct mapped_function *host = mapper->mapping->functions->pdata[i];
        for (guint n = 0; host->ir && n < host->ir->instructions->len; n++) {
            struct ir_function *body = loop_body_of(
                mapper, host->ir, &g_array_index(host->ir->instructions, struct ir_instruction, n));
            if (body && !add_loop_body(mapper, host, body, error))
                return false;
        }
    }
    return true;
}

/* True if the function or a copy of it is mapped. Each file that uses an inline function has a
 * copy. */
static bool is_shown(const struct mapper *mapper, const struct ir_function *function) {
    for (const struct ir_function *twin =
             g_hash_table_lookup(mapper->ir->by_symbol, function->symbol);
         twin; twin = twin->namesake)
        if ((twin == function || ir_is_copy(function) || ir_is_copy(twin)) &&
            g_hash_table_contains(mapper->shown, twin))
            return true;
    return false;
}

static bool add_unmeasured(struct mapper *mapper, const char *wanted, GError **error) {
    for (guint i = 0; i < mapper->ir->functions->len; i++) {
        struct ir_function *function = mapper->ir->functions->pdata[i];
        struct frame frame = runtimes_frame_of(function->symbol);
        const char *name = frame.function;
        if (is_shown(mapper, function) ||
            (wanted && strcmp(function->symbol, wanted) != 0 &&
             (frame_is_wrapper(&frame) || !name_matches(name, wanted) ||
              definitions_hide(mapper->profile,
                               metadata_file(function->module, function->subprogram)))))
            continue;
        if (!add_function(mapper, (struct mapped_function){name, .ir = function}, error))
            return false;
    }
    return true;
}

/* Adds the functions that `wanted` was inlined into. This is for a function that has neither code
 * of its own nor allocations. */
static bool add_hosts(struct mapper *mapper, const char *wanted, GError **error) {
    for (guint i = 0; i < mapper->ir->functions->len; i++) {
        struct ir_function *function = mapper->ir->functions->pdata[i];
        if (is_shown(mapper, function) || !metadata_inlines(function, wanted))
            continue;
        struct mapped_function host = {runtimes_function_of(function->symbol), wanted,
                                       .ir = function};
        if (!add_function(mapper, host, error))
            return false;
    }
    return true;
}

static bool add_measured(struct mapper *mapper, GError **error) {
    const GArray *buckets = mapper->profile->buckets;
    for (guint i = 0; i < buckets->len; i++)
        if (!add_bucket(mapper, &g_array_index(buckets, struct bucket, i), error))
            return false;
    return true;
}

static void add_other_calls(struct mapper *mapper, struct mapped_function *host,
                            const struct bucket *bucket) {
    for (struct call call = {0}; call_next(mapper->profile->paths, bucket, &call);) {
        if (call.frames->symbol != host->ir->symbol ||
            !(call.frames->traits & FRAME_LOSES_CALLERS) || wanted_frame(mapper, &call) ||
            ir_of(mapper->ir, call.frames) != host->ir)
            continue;
        measuring_add_other_call(mapper->mapping, host, bucket, &call);
    }
}

/* Counts all calls in the functions that the wanted one was inlined into. Debug data can lose an
 * inlined function's frame, so any of those calls may be the wanted function's own. */
static void measure_whole_hosts(struct mapper *mapper) {
    const GArray *buckets = mapper->profile->buckets;
    for (guint i = 0; i < mapper->mapping->functions->len; i++) {
        struct mapped_function *host = mapper->mapping->functions->pdata[i];
        for (guint n = 0; host->inlined && host->ir && !host->mismatch && n < buckets->len; n++)
            add_other_calls(mapper, host, &g_array_index(buckets, struct bucket, n));
    }
}

static void fail_with_near_matches(const struct ir *ir, const char *wanted, GError **error) {
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < ir->functions->len; i++)
        g_hash_table_add(names, (gpointer)runtimes_function_of(
                                    ((struct ir_function *)ir->functions->pdata[i])->symbol));
    g_autofree char *near = functions_near(names, names, wanted);
    g_set_error(error, ALLOCTRACE_ERROR, 0, "the IR defines no function '%s'. %s.", wanted,
                near ? near : "Leave the name out to see all");
}

bool mapping_init(struct mapping *mapping, const struct ir *ir, const struct profile *profile,
                  const char *wanted, GError **error) {
    *mapping = (struct mapping){g_ptr_array_new_with_free_func(mapped_function_free),
                                call_graph_new(ir), matches_new(), g_hash_table_new(NULL, NULL)};
    g_autoptr(GError) unknown = NULL;
    g_autoptr(GPtrArray) names =
        profile && wanted ? functions_find(profile, wanted, &unknown) : NULL;
    g_autoptr(GHashTable) name_set = wanted ? g_hash_table_new(NULL, NULL) : NULL;
    for (guint i = 0; names && i < names->len; i++)
        g_hash_table_add(name_set, names->pdata[i]);
    g_autoptr(GHashTable) mapped = mapping_table_new(NULL);
    g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
    struct mapper mapper = {mapping, ir, profile, name_set, mapped, shown};
    if ((profile && !add_measured(&mapper, error)) ||
        ((wanted || !profile) && !add_unmeasured(&mapper, wanted, error)))
        return false;
    if (wanted && mapping->functions->len == 0 && !add_hosts(&mapper, wanted, error))
        return false;
    if (wanted && profile)
        measure_whole_hosts(&mapper);
    if (wanted && !add_loop_bodies(&mapper, error))
        return false;
    if (profile)
        sort_pointers_by_counts(mapping->functions, offsetof(struct mapped_function, total),
                                METRIC_ALLOCATIONS);
    if (mapping->functions->len || !wanted || names)
        return true;
    if (unknown)
        g_propagate_error(error, g_steal_pointer(&unknown));
    else
        fail_with_near_matches(ir, wanted, error);
    return false;
}

void mapping_deinit(struct mapping *mapping) {
    g_ptr_array_unref(mapping->functions);
    call_graph_free(mapping->graph);
    g_hash_table_unref(mapping->matches);
    g_hash_table_unref(mapping->allocators);
}
