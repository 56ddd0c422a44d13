#include "mapping/typed_mapping.h"

#include "analyses/definitions.h"
#include "analyses/functions.h"
#include "base/intern.h"
#include "mapping/measuring.h"
#include "mapping/typed_matcher.h"
#include "typed/records.h"

/* One bucket's passage through one function. */
struct passage {
    struct typed_mapped *function;
    const struct bucket *bucket;
    struct call call;
    const GPtrArray *statements; /* that it may have come from */
};

struct mapper {
    struct typed_mapping *mapping;
    const struct profile *profile;
    GHashTable *wanted;  /* the set of functions' names; NULL for all */
    GHashTable *by_code; /* struct typed_mapped by the symbol and the key of a machine function */
    GHashTable *matches; /* what typed_match returned */
    GHashTable *serials; /* by a set of twin statements: the serial numbers of their calls */
    GArray *passages;
};

static void measurement_free(gpointer pointer) {
    struct typed_measurement *measurement = pointer;
    g_ptr_array_unref(measurement->targets);
    g_ptr_array_unref(measurement->boxed);
    g_free(measurement);
}

static void mapped_free(gpointer pointer) {
    struct typed_mapped *function = pointer;
    g_hash_table_unref(function->measurements);
    g_array_unref(function->strays);
    g_free(function);
}

static struct typed_mapped *add_function(struct typed_mapping *mapping,
                                         struct typed_mapped function) {
    function.measurements = g_hash_table_new_full(NULL, NULL, NULL, measurement_free);
    function.strays = g_array_new(false, false, sizeof(struct stray));
    g_ptr_array_add(mapping->functions, g_memdup2(&function, sizeof function));
    return mapping->functions->pdata[mapping->functions->len - 1];
}

bool typed_is_within(const struct typed_statement *statement, const char *function) {
    for (size_t i = 0; i < statement->place_count; i++)
        if (statement->places[i].function == function)
            return true;
    return false;
}

/* ---- Which calls belong to which function ---- */

/* Returns the outermost of the call's frames that is in a wanted function, or NULL. */
static const struct frame *wanted_frame(const struct mapper *mapper, const struct call *call) {
    if (call->frames->traits & FRAME_WRAPPER)
        return call_boxes_result(call) &&
                       (!mapper->wanted ||
                        g_hash_table_contains(mapper->wanted, call_target_name(call->frames)))
                   ? call->frames
                   : NULL;
    for (size_t i = 0; i < call->count; i++)
        if (!mapper->wanted || (g_hash_table_contains(mapper->wanted, call->frames[i].function) &&
                                !(call->frames[i].traits & mapper->profile->unshown)))
            return &call->frames[i];
    return NULL;
}

/* Returns NULL for code that has no typed code, unless it was asked for by name. */
static struct typed_mapped *function_for(struct mapper *mapper, const struct frame *code,
                                         const struct frame *wanted) {
    struct mapping_key key = {code->symbol, code->function_key};
    gpointer known;
    if (g_hash_table_lookup_extended(mapper->by_code, &key, NULL, &known))
        return known;
    const struct typed_function *typed = typed_function_of(mapper->profile->typed_code, code);
    struct mapping_key typed_key = {.second = typed, 1};
    struct typed_mapped *function = typed ? g_hash_table_lookup(mapper->by_code, &typed_key) : NULL;
    if (!function && (typed || (mapper->wanted && !(code->traits & FRAME_WRAPPER)))) {
        function = add_function(mapper->mapping,
                                (struct typed_mapped){call_target_name(code),
                                                      wanted == code ? NULL : wanted->function,
                                                      code, typed});
        g_hash_table_insert(mapper->by_code, g_memdup2(&typed_key, sizeof key), function);
    }
    g_hash_table_insert(mapper->by_code, g_memdup2(&key, sizeof key), function);
    return function;
}

static const GPtrArray *statements_for(struct mapper *mapper, const struct passage *passage) {
    const struct call *call = &passage->call;
    const struct frame *below = call->target ? call->target : call->callee;
    const char *type = call->target ? NULL : passage->bucket->type;
    struct mapping_key key = {&call->frames[call->count - 1], below, (uintptr_t)type};
    GPtrArray *statements = g_hash_table_lookup(mapper->matches, &key);
    if (!statements) {
        statements = passage->function->typed ? typed_match(mapper->profile->typed_code,
                                                            passage->function->typed, call, type)
                                              : g_ptr_array_new();
        g_hash_table_insert(mapper->matches, g_memdup2(&key, sizeof key), statements);
    }
    return statements;
}

static void add_passages(struct mapper *mapper, const struct bucket *bucket) {
    for (struct call call = {0}; call_next(mapper->profile->paths, bucket, &call);) {
        const struct frame *wanted = wanted_frame(mapper, &call);
        struct passage passage = {wanted ? function_for(mapper, call.frames, wanted) : NULL, bucket,
                                  call};
        if (!passage.function || passage.function->last == bucket)
            continue;
        if (call_boxes_result(&call)) {
            counts_add(&passage.function->wrapper, &bucket->counts);
            continue;
        }
        bucket_count_once(&passage.function->total, &passage.function->last, bucket);
        passage.statements = statements_for(mapper, &passage);
        g_array_append_val(mapper->passages, passage);
    }
}

/* ---- Which statement has the counts ---- */

/* The tracer numbers the calls of compiled code in their columns. */
static uint32_t serial_of(const struct passage *passage) {
    return passage->call.frames[passage->call.count - 1].column;
}

/* The set of the serial numbers of all calls that match the same twins as this one, in the same
 * way: as a call of a function, or as an allocation of one type. */
static GHashTable *serials_of_twins(struct mapper *mapper, const struct passage *passage) {
    const GPtrArray *twins = passage->statements;
    struct mapping_key key = {twins->pdata[0], twins->pdata[twins->len - 1],
                              passage->call.target ? 1 : (uintptr_t)passage->bucket->type};
    if (!g_hash_table_contains(mapper->serials, &key))
        g_hash_table_insert(mapper->serials, g_memdup2(&key, sizeof key),
                            g_hash_table_new(NULL, NULL));
    return g_hash_table_lookup(mapper->serials, &key);
}

static enum typed_certainty choose_twin(struct mapper *mapper, const struct passage *passage,
                                        guint *chosen) {
    *chosen = 0;
    if (passage->statements->len == 1)
        return MATCH_EXACT;
    GHashTable *serials = serials_of_twins(mapper, passage);
    if (g_hash_table_size(serials) != passage->statements->len ||
        g_hash_table_contains(serials, NULL))
        return MATCH_AMBIGUOUS;
    GHashTableIter each;
    g_hash_table_iter_init(&each, serials);
    for (gpointer serial; g_hash_table_iter_next(&each, &serial, NULL);)
        *chosen += GPOINTER_TO_UINT(serial) < serial_of(passage);
    return MATCH_ORDERED;
}

static struct typed_measurement *measurement_at(struct typed_mapped *function, gpointer statement) {
    struct typed_measurement *measurement = g_hash_table_lookup(function->measurements, statement);
    if (!measurement) {
        measurement = g_new(struct typed_measurement, 1);
        *measurement =
            (struct typed_measurement){.targets = g_ptr_array_new(), .boxed = g_ptr_array_new()};
        g_hash_table_insert(function->measurements, statement, measurement);
    }
    return measurement;
}

static void add_once(GPtrArray *texts, const char *text) {
    if (text && !g_ptr_array_find(texts, text, NULL))
        g_ptr_array_add(texts, (gpointer)text);
}

static void measure(struct typed_measurement *measurement, const struct typed_statement *statement,
                    const struct passage *passage) {
    const struct bucket *bucket = passage->bucket;
    const struct frame *target = passage->call.target;
    const struct typed_operand *boxed =
        target ? NULL : typed_boxed_operand(statement, bucket->type);
    counts_add(&measurement->counts, &bucket->counts);
    add_once(measurement->targets, target ? call_target_name(target) : NULL);
    add_once(measurement->boxed, boxed ? intern_printf("%s::%s", boxed->text, bucket->type) : NULL);
    measurement->makes_objects |= !target && !boxed;
    measurement->several_types |= measurement->leader && measurement->leader->type != bucket->type;
    if (!measurement->leader ||
        counts_compare(&bucket->counts, &measurement->leader->counts, METRIC_ALLOCATIONS) < 0) {
        measurement->leader = bucket;
        measurement->leader_path = passage->call.path;
    }
}

static void add_stray(const struct passage *passage) {
    GArray *strays = passage->function->strays;
    const struct stray *all = (const void *)strays->data;
    guint index = 0;
    while (index < strays->len && (all[index].call.frames != passage->call.frames ||
                                   !all[index].call.target != !passage->call.target))
        index++;
    if (index == strays->len)
        g_array_append_vals(strays, &(struct stray){passage->call}, 1);
    counts_add(&g_array_index(strays, struct stray, index).counts, &passage->bucket->counts);
}

static void place_passage(struct mapper *mapper, const struct passage *passage) {
    if (!passage->statements->len)
        return add_stray(passage);
    guint chosen;
    enum typed_certainty certainty = choose_twin(mapper, passage, &chosen);
    for (guint i = 0; i < passage->statements->len; i++) {
        gpointer statement = passage->statements->pdata[i];
        struct typed_measurement *measurement = measurement_at(passage->function, statement);
        measurement->certainty = MAX(measurement->certainty, certainty);
        if (i == chosen)
            measure(measurement, statement, passage);
    }
}

static void add_measured(struct mapper *mapper) {
    const GArray *buckets = mapper->profile->buckets;
    for (guint i = 0; i < buckets->len; i++)
        add_passages(mapper, &g_array_index(buckets, struct bucket, i));
    const struct passage *all = (const void *)mapper->passages->data;
    for (guint i = 0; i < mapper->passages->len; i++)
        if (all[i].statements->len > 1)
            g_hash_table_add(serials_of_twins(mapper, &all[i]),
                             GUINT_TO_POINTER(serial_of(&all[i])));
    for (guint i = 0; i < mapper->passages->len; i++)
        place_passage(mapper, &all[i]);
}

/* ---- Functions that did not allocate ---- */

static gboolean has_typed_code_like(gconstpointer mapped, gconstpointer typed) {
    const struct typed_function *own = ((const struct typed_mapped *)mapped)->typed;
    return own && typed_functions_are_alike(own, typed);
}

static void add_unmeasured(struct typed_mapping *mapping, const char *wanted) {
    g_autoptr(GPtrArray) named = typed_functions_named(mapping->profile->typed_code, wanted);
    for (guint i = 0; i < named->len; i++) {
        const struct typed_function *typed = named->pdata[i];
        if (!definitions_hide(mapping->profile, typed->file) &&
            !g_ptr_array_find_with_equal_func(mapping->functions, typed, has_typed_code_like, NULL))
            add_function(mapping, (struct typed_mapped){typed->name, .typed = typed});
    }
}

/* The sort is stable: a function's own code comes before the hosts that it was inlined into. */
static int compare_by_inlining(gconstpointer a, gconstpointer b) {
    return ((*(const struct typed_mapped *const *)a)->inlined != NULL) -
           ((*(const struct typed_mapped *const *)b)->inlined != NULL);
}

static void init_empty(struct typed_mapping *mapping, const struct profile *profile) {
    *mapping = (struct typed_mapping){profile, g_ptr_array_new_with_free_func(mapped_free),
                                      g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

bool typed_mapping_init(struct typed_mapping *mapping, const struct profile *profile,
                        const char *wanted, GError **error) {
    init_empty(mapping, profile);
    g_autoptr(GError) unknown = NULL;
    g_autoptr(GPtrArray) names = wanted ? functions_find(profile, wanted, &unknown) : NULL;
    g_autoptr(GHashTable) name_set = wanted ? g_hash_table_new(NULL, NULL) : NULL;
    for (guint i = 0; names && i < names->len; i++)
        g_hash_table_add(name_set, names->pdata[i]);
    g_autoptr(GHashTable) by_code = mapping_table_new(NULL);
    g_autoptr(GHashTable) matches = mapping_table_new((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) serials = mapping_table_new((GDestroyNotify)g_hash_table_unref);
    g_autoptr(GArray) passages = g_array_new(false, false, sizeof(struct passage));
    add_measured(&(struct mapper){mapping, profile, name_set, by_code, matches, serials, passages});
    if (wanted)
        add_unmeasured(mapping, wanted);
    sort_pointers_by_counts(mapping->functions, offsetof(struct typed_mapped, total),
                            METRIC_ALLOCATIONS);
    g_ptr_array_sort(mapping->functions, compare_by_inlining);
    if (mapping->functions->len || !unknown)
        return true;
    g_propagate_error(error, g_steal_pointer(&unknown));
    return false;
}

void typed_mapping_init_unmeasured(struct typed_mapping *mapping, const GPtrArray *functions) {
    init_empty(mapping, NULL);
    for (guint i = 0; i < functions->len; i++) {
        const struct typed_function *typed = functions->pdata[i];
        add_function(mapping, (struct typed_mapped){typed->name, .typed = typed});
    }
}

void typed_mapping_deinit(struct typed_mapping *mapping) {
    g_ptr_array_unref(mapping->functions);
    g_hash_table_unref(mapping->reaches);
}
