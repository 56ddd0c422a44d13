#include "mapping/mapping.h"

#include "analyses/definitions.h"
#include "analyses/functions.h"
#include "base/intern.h"
#include "frames/names.h"
#include "ir/metadata.h"
#include "ir/scan.h"

struct mapper {
    struct mapping *mapping;
    const struct ir *ir;
    const struct profile *profile;
    GHashTable *wanted; /* the set of functions' names; NULL for all */
    GHashTable *mapped; /* struct mapped_function by symbol, function's key and hash of its IR */
    GHashTable *shown;  /* the set of the struct ir_function in `mapped` */
};

struct key {
    const void *first, *second;
    uint64_t number;
};

static guint hash_key(gconstpointer key) { return trace_checksum(key, sizeof(struct key)); }

static gboolean keys_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(struct key)) == 0;
}

static void match_free(gpointer match) {
    g_ptr_array_unref(((struct match *)match)->instructions);
    g_free(match);
}

static void measurement_free(gpointer pointer) {
    struct measurement *measurement = pointer;
    g_ptr_array_unref(measurement->targets);
    g_array_unref(measurement->offsets);
    g_free(measurement);
}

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
    function.measurements = g_hash_table_new_full(NULL, NULL, NULL, measurement_free);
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

/* The first of the call's frames that was asked for. */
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

static void count_once(struct counts *counts, const struct entry **last,
                       const struct entry *entry) {
    if (*last != entry)
        counts_add(counts, &entry->counts);
    *last = entry;
}

static void add_stray(struct mapped_function *function, const struct entry *entry,
                      const struct call *call) {
    guint index = 0;
    const struct stray *all = (const void *)function->strays->data;
    while (index < function->strays->len &&
           (all[index].call.frames != call->frames || !all[index].call.target != !call->target))
        index++;
    if (index == function->strays->len)
        g_array_append_vals(function->strays, &(struct stray){*call}, 1);
    struct stray *stray = &g_array_index(function->strays, struct stray, index);
    count_once(&stray->counts, &stray->last, entry);
}

static struct measurement *measurement_at(struct mapped_function *function, gpointer instruction) {
    struct measurement *measurement = g_hash_table_lookup(function->measurements, instruction);
    if (!measurement) {
        measurement = g_new(struct measurement, 1);
        *measurement = (struct measurement){.targets = g_ptr_array_new(),
                                            .offsets = g_array_new(false, false, sizeof(uint64_t))};
        g_hash_table_insert(function->measurements, instruction, measurement);
    }
    return measurement;
}

static const struct match *match_for(struct mapper *mapper, struct mapped_function *function,
                                     const struct call *call, uint64_t size) {
    struct key key = {&call->frames[call->count - 1],
                      call->callee ? call->callee->function_key : NULL, size};
    struct match *match = g_hash_table_lookup(mapper->mapping->matches, &key);
    if (match)
        return match;
    match = g_new(struct match, 1);
    *match = matcher_match(mapper->mapping->graph, function->ir, call, size);
    g_hash_table_insert(mapper->mapping->matches, g_memdup2(&key, sizeof key), match);
    for (guint i = 0; i < match->instructions->len; i++) {
        struct measurement *measurement = measurement_at(function, match->instructions->pdata[i]);
        measurement->ambiguous |= match->instructions->len > 1;
        measurement->tail_call |= match->tail_call;
        const uint64_t *offsets = (const void *)measurement->offsets->data;
        if (!measurement->offsets->len ||
            offsets[measurement->offsets->len - 1] != call->frames->offset)
            g_array_append_val(measurement->offsets, call->frames->offset);
    }
    return match;
}

static void measure(struct measurement *measurement, const struct entry *entry,
                    const struct call *call) {
    count_once(&measurement->counts, &measurement->last, entry);
    gpointer target = call->target ? (gpointer)call_target_name(call->target) : NULL;
    if (target && !g_ptr_array_find(measurement->targets, target, NULL))
        g_ptr_array_add(measurement->targets, target);
    measurement->several_types |= measurement->leader && measurement->leader->type != entry->type;
    if (!measurement->leader ||
        counts_compare(&entry->counts, &measurement->leader->counts, METRIC_ALLOCATIONS) < 0) {
        measurement->leader = entry;
        measurement->leader_path = call->path;
    }
}

static void add_share(struct match_share *share, const struct entry *entry, bool exact) {
    share->all += entry->counts.allocations;
    share->exact += exact ? entry->counts.allocations : 0;
}

static struct mapped_function *function_for(struct mapper *mapper, const struct call *call,
                                            const struct frame *wanted, GError **error) {
    const struct frame *code = call->frames;
    struct key key = {code->symbol, code->function_key, code->ir_hash};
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

/* Returns the match, if it has any instruction. */
static const struct match *add_call(struct mapper *mapper, struct mapped_function *function,
                                    const struct entry *entry, const struct call *call,
                                    bool innermost) {
    count_once(&function->total, &function->last, entry);
    const struct match *match =
        function->ir && !function->mismatch ? match_for(mapper, function, call, entry->size) : NULL;
    guint count = match ? match->instructions->len : 0;
    if (count)
        measure(measurement_at(function, match->instructions->pdata[0]), entry, call);
    else
        add_stray(function, entry, call);
    if (count && !call->target)
        g_hash_table_insert(mapper->mapping->allocators, (gpointer)entry, (gpointer)match);
    add_share(&mapper->mapping->all_frames, entry, count == 1);
    if (innermost)
        add_share(&mapper->mapping->innermost, entry, count == 1);
    return count ? match : NULL;
}

/* The function with no symbol that a call hands to a runtime, as a parallel loop's body; or NULL.
 */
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
    struct key key = {body};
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

/* `nameless` is in the first of the bodies that `launch` may have run and that has such a call. */
static bool add_call_in_loop(struct mapper *mapper, const struct mapped_function *host,
                             const struct match *launch, const struct entry *entry,
                             const struct call *nameless, GError **error) {
    for (guint i = 0; i < launch->instructions->len; i++) {
        struct ir_function *body = loop_body_of(mapper, host->ir, launch->instructions->pdata[i]);
        struct mapped_function *function = body ? add_loop_body(mapper, host, body, error) : NULL;
        if (body && !function)
            return false;
        g_autoptr(GPtrArray) found =
            body ? matcher_match(mapper->mapping->graph, body, nameless, entry->size).instructions
                 : NULL;
        if (found && found->len) {
            add_call(mapper, function, entry, nameless, false);
            break;
        }
    }
    return true;
}

static bool add_entry(struct mapper *mapper, const struct entry *entry, GError **error) {
    bool innermost = true;
    struct call nameless = {0};
    for (struct call call = {0}; call_next(mapper->profile->paths, entry, &call);) {
        const struct frame *wanted = wanted_frame(mapper, &call);
        if (!call.frames->symbol && !call.callee)
            nameless = call;
        if (!wanted ||
            (!mapper->wanted && !g_hash_table_contains(mapper->ir->by_symbol, call.frames->symbol)))
            continue;
        struct mapped_function *function = function_for(mapper, &call, wanted, error);
        if (!function)
            return false;
        const struct match *match = add_call(mapper, function, entry, &call, innermost);
        if (match && nameless.frames && innermost &&
            !add_call_in_loop(mapper, function, match, entry, &nameless, error))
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

/* Every file that uses an inline function has a copy of it, and one stands for all. */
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

/* For a function that has neither code of its own nor allocations. */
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
    const GArray *entries = mapper->profile->entries;
    for (guint i = 0; i < entries->len; i++)
        if (!add_entry(mapper, &g_array_index(entries, struct entry, i), error))
            return false;
    return true;
}

static void add_other_calls(struct mapper *mapper, struct mapped_function *host,
                            const struct entry *entry) {
    for (struct call call = {0}; call_next(mapper->profile->paths, entry, &call);) {
        if (call.frames->symbol != host->ir->symbol ||
            !(call.frames->traits & FRAME_LOSES_CALLERS) || wanted_frame(mapper, &call) ||
            ir_of(mapper->ir, call.frames) != host->ir)
            continue;
        const struct match *match = match_for(mapper, host, &call, entry->size);
        if (!match->instructions->len)
            continue;
        measure(measurement_at(host, match->instructions->pdata[0]), entry, &call);
        count_once(&host->others, &host->last_other, entry);
    }
}

/* Where debug data can lose an inlined function's frame, any call in its host may be one of its
 * own. All of them get their counts, so that none looks as if it had not allocated. */
static void measure_whole_hosts(struct mapper *mapper) {
    const GArray *entries = mapper->profile->entries;
    for (guint i = 0; i < mapper->mapping->functions->len; i++) {
        struct mapped_function *host = mapper->mapping->functions->pdata[i];
        for (guint n = 0; host->inlined && host->ir && !host->mismatch && n < entries->len; n++)
            add_other_calls(mapper, host, &g_array_index(entries, struct entry, n));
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
    *mapping =
        (struct mapping){g_ptr_array_new_with_free_func(mapped_function_free), call_graph_new(ir),
                         g_hash_table_new_full(hash_key, keys_equal, g_free, match_free),
                         g_hash_table_new(NULL, NULL)};
    g_autoptr(GError) unknown = NULL;
    g_autoptr(GPtrArray) names =
        profile && wanted ? functions_find(profile, wanted, &unknown) : NULL;
    g_autoptr(GHashTable) name_set = wanted ? g_hash_table_new(NULL, NULL) : NULL;
    for (guint i = 0; names && i < names->len; i++)
        g_hash_table_add(name_set, names->pdata[i]);
    g_autoptr(GHashTable) mapped = g_hash_table_new_full(hash_key, keys_equal, g_free, NULL);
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
