#include "mapping/listing.h"

#include "analyses/definitions.h"
#include "analyses/functions.h"
#include "base/intern.h"
#include "frames/names.h"

static void listed_function_free(gpointer pointer) {
    struct listed_function *function = pointer;
    for (guint i = 0; i < function->routine.instructions->len; i++)
        g_clear_pointer(&function->tallies[i].targets, g_ptr_array_unref);
    g_free(function->tallies);
    routine_deinit(&function->routine);
    g_free(function);
}

const struct frame *listing_wanted_frame(const struct listing *listing, const struct frame *frames,
                                         size_t count) {
    for (size_t i = 0; i < count; i++)
        if (g_hash_table_contains(listing->wanted, frames[i].function))
            return &frames[i];
    return NULL;
}

static void add_problem(struct listing *listing, const char *problem) {
    if (!g_ptr_array_find(listing->problems, intern(problem), NULL))
        g_ptr_array_add(listing->problems, (gpointer)intern(problem));
}

/* Finds the listed function that has the address, and the index of its instruction there. */
static struct listed_function *find_function(const struct listing *listing,
                                             const struct module *module, uint64_t address,
                                             int *index) {
    for (guint i = 0; i < listing->functions->len; i++) {
        struct listed_function *function = listing->functions->pdata[i];
        if (function->routine.code->module == module &&
            (*index = routine_find(&function->routine, address)) >= 0)
            return function;
    }
    return NULL;
}

/* Adds the function around the address, unless it is there already. */
static void add_function(struct listing *listing, struct module_code *code, uint64_t address,
                         bool is_measured) {
    struct listed_function function = {0};
    if (!code->binary)
        return add_problem(listing, code->problem);
    if (find_function(listing, code->module, address, &(int){0}))
        return;
    if (!routine_init(&function.routine, code, address))
        return add_problem(listing,
                           intern_printf("%s has no code at 0x%" G_GINT64_MODIFIER
                                         "x that a symbol or an unwind table covers. Use an offset "
                                         "from a report, and a binary that is not only debug data.",
                                         code->name, address));
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
    module_code_frames(code, g_array_index(function.routine.parts, struct span, 0).start, frames);
    function.entry = g_array_index(frames, struct frame, 0);
    module_code_frames(code, address, frames);
    const struct frame *all = (const void *)frames->data,
                       *wanted = listing_wanted_frame(listing, all, frames->len);
    function.inlined = wanted && wanted != all ? wanted->function : NULL;
    if (!is_measured && (frame_is_wrapper(&function.entry) ||
                         definitions_hide(listing->profile, (wanted ? wanted : all)->file)))
        return routine_deinit(&function.routine);
    function.tallies = g_new0(struct tally_at, function.routine.instructions->len);
    g_ptr_array_add(listing->functions, g_memdup2(&function, sizeof function));
}

/* True if the call is in a wanted function. An entry wrapper counts only where it boxes a result.
 */
static bool is_wanted_call(const struct listing *listing, const struct bucket *bucket,
                           const struct call *call) {
    if (bucket->counts.allocations && call_boxes_result(call))
        if (g_hash_table_contains(listing->wanted, call_target_name(call->frames)))
            return true;
    return !(frame_is_wrapper(call->frames) && call->count == 1) &&
           listing_wanted_frame(listing, call->frames, call->count);
}

static void add_measured_functions(struct listing *listing) {
    const GArray *buckets = listing->profile->buckets;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(buckets, struct bucket, i);
        for (struct call call = {0}; call_next(listing->profile->paths, bucket, &call);) {
            if (!is_wanted_call(listing, bucket, &call) ||
                !g_hash_table_add(seen, (gpointer)call.frames))
                continue;
            struct module *module = machine_code_module_of(listing->code, call.frames);
            if (module)
                add_function(listing, machine_code_open(listing->code, module), call.frames->offset,
                             true);
        }
    }
}

static void add_unmeasured_functions(struct listing *listing, bool inlined) {
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(struct code_address));
    machine_code_find(listing->code, listing->wanted, inlined, addresses);
    for (guint i = 0; i < addresses->len; i++) {
        struct code_address found = g_array_index(addresses, struct code_address, i);
        add_function(listing, found.code, found.address, false);
    }
}

static void tally_call(struct tally_at *tally, const struct bucket *bucket,
                       const struct call *call) {
    bucket_count_once(&tally->counts, &tally->last, bucket);
    if (!call->callee)
        tally->own_nanoseconds += bucket->counts.nanoseconds;
    if (call->target && !tally->targets)
        tally->targets = g_ptr_array_new();
    if (call->target && !g_ptr_array_find(tally->targets, call->target->function_key, NULL))
        g_ptr_array_add(tally->targets, (gpointer)call->target->function_key);
    if (!bucket->counts.allocations)
        return;
    tally->several_types |= tally->leader && tally->leader->type != bucket->type;
    if (!tally->leader ||
        counts_compare(&bucket->counts, &tally->leader->counts, METRIC_ALLOCATIONS) < 0) {
        tally->leader = bucket;
        tally->leaders_call = *call;
    }
}

/* The instruction that a frame stands for; `function` is NULL if it is not listed. */
struct located {
    struct listed_function *function;
    int index;
};

static void measure(struct listing *listing) {
    const GArray *buckets = listing->profile->buckets;
    g_autoptr(GHashTable) places = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(buckets, struct bucket, i);
        for (struct call call = {0}; call_next(listing->profile->paths, bucket, &call);) {
            struct located *at = g_hash_table_lookup(places, call.frames);
            if (!at) {
                at = g_new0(struct located, 1);
                at->function =
                    find_function(listing, machine_code_module_of(listing->code, call.frames),
                                  call.frames->offset, &at->index);
                g_hash_table_insert(places, (gpointer)call.frames, at);
            }
            if (!at->function)
                continue;
            struct tally_at *tally = &at->function->tallies[at->index];
            tally_call(tally, bucket, &call);
            tally->is_wanted = listing_wanted_frame(listing, call.frames, call.count);
            if (!at->function->inlined || tally->is_wanted)
                bucket_count_once(&at->function->total, &at->function->last, bucket);
        }
    }
}

static int compare_functions(gconstpointer left, gconstpointer right, gpointer profile) {
    const struct listed_function *a = *(const struct listed_function *const *)left,
                                 *b = *(const struct listed_function *const *)right;
    int order = (a->inlined != NULL) - (b->inlined != NULL);
    if (!order)
        order = counts_compare(&a->total, &b->total, ((const struct profile *)profile)->metric);
    return order ? order
                 : (a->entry.offset > b->entry.offset) - (a->entry.offset < b->entry.offset);
}

/* Returns false unless `wanted` has the form FILE+0xOFFSET. */
static bool add_by_offset(struct listing *listing, const char *wanted) {
    const char *plus = g_strrstr(wanted, "+0x");
    guint64 offset;
    if (!plus || !g_ascii_string_to_unsigned(plus + 3, 16, 0, UINT64_MAX, &offset, NULL))
        return false;
    g_autofree char *file = g_strndup(wanted, (size_t)(plus - wanted));
    struct module_code *code = machine_code_of_file(listing->code, file);
    if (code)
        add_function(listing, code, offset, true);
    else
        add_problem(listing, intern_printf("The program loaded no file %s. Name it as reports do, "
                                           "without its folder.",
                                           file));
    return true;
}

/* gfortran names a procedure `name_`, or in a module `__module_MOD_name`. */
static bool is_fortran_symbol_of(const char *symbol, const char *wanted) {
    const char *in_module = strstr(symbol, "_MOD_");
    return in_module
               ? strcmp(in_module + strlen("_MOD_"), wanted) == 0
               : g_str_has_prefix(symbol, wanted) && strcmp(symbol + strlen(wanted), "_") == 0;
}

static bool is_idle_library_code(const struct listed_function *function) {
    return !counts_any(&function->total) && function->entry.traits & FRAME_LIBRARY &&
           strcmp(function->entry.module, JIT_MODULE) != 0;
}

/* Libraries have namesakes of many functions. Those with no figures are shown only if alone. */
static void drop_namesakes(GPtrArray *functions) {
    bool has_others = false;
    for (guint i = 0; i < functions->len; i++)
        has_others |= !is_idle_library_code(functions->pdata[i]);
    for (guint i = functions->len; has_others && i-- > 0;)
        if (is_idle_library_code(functions->pdata[i]))
            g_ptr_array_remove_index(functions, i);
}

static bool add_by_name(struct listing *listing, const char *wanted, GError **error) {
    g_autoptr(GError) unknown = NULL;
    g_autoptr(GPtrArray) names = functions_find(listing->profile, wanted, &unknown);
    for (guint i = 0; names && i < names->len; i++)
        g_hash_table_add(listing->wanted, names->pdata[i]);
    /* Those may be only the names on stacks, such as that of an interpreted namesake. */
    g_autoptr(GHashTable) known = symbolizer_list_functions(listing->profile->symbolizer);
    g_autofree const char **all = (const char **)g_hash_table_get_keys_as_array(known, NULL);
    for (const char **name = all; *name; name++)
        if (name_matches(*name, wanted) || is_fortran_symbol_of(*name, wanted))
            g_hash_table_add(listing->wanted, (gpointer)*name);
    if (!g_hash_table_size(listing->wanted)) {
        g_propagate_error(error, g_steal_pointer(&unknown));
        return false;
    }
    add_measured_functions(listing);
    add_unmeasured_functions(listing, false);
    bool has_own_code = false;
    for (guint i = 0; i < listing->functions->len; i++) {
        const struct listed_function *function = listing->functions->pdata[i];
        has_own_code |= function->inlined || !(function->entry.traits & FRAME_LIBRARY);
    }
    if (!has_own_code && !listing->problems->len)
        add_unmeasured_functions(listing, true);
    return true;
}

bool listing_init(struct listing *listing, const struct profile *profile, const char *wanted,
                  GError **error) {
    *listing = (struct listing){profile, g_hash_table_new(NULL, NULL),
                                g_ptr_array_new_with_free_func(listed_function_free),
                                g_ptr_array_new(), machine_code_new(profile->symbolizer)};
    if (!add_by_offset(listing, wanted) && !add_by_name(listing, wanted, error))
        return false;
    if (!listing->functions->len)
        return FAIL(error, "there is no machine code for %s. %s", wanted,
                    listing->problems->len
                        ? (const char *)listing->problems->pdata[0]
                        : "It was interpreted, or its compiler left no instruction of it. Try: "
                          "alloctrace source.");
    measure(listing);
    drop_namesakes(listing->functions);
    g_ptr_array_sort_with_data(listing->functions, compare_functions, (gpointer)profile);
    return true;
}

void listing_deinit(struct listing *listing) {
    g_ptr_array_unref(listing->functions);
    g_ptr_array_unref(listing->problems);
    g_hash_table_unref(listing->wanted);
    machine_code_free(listing->code);
}
