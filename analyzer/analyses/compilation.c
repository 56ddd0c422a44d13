#include "analyses/compilation.h"

/* How far into compilation a path has come. */
struct progress {
    const char *activity;
    uint8_t stage;
    bool compiles, is_pass;
};

/* What one function's name says about the stage of compilation. */
struct hint {
    const struct stage_rule *rule;
    const char *pass;
    bool proves; /* the function alone proves that something is being compiled */
};

const char *stage_name(enum stage stage) {
    static const char *const names[STAGE_COUNT] = {
        NULL, "other", "frontend", "inference", "lowering", "llvm-opt", "llvm-codegen", "link"};
    return names[stage];
}

static const struct hint *hint_for(GHashTable *hints, const struct frame *frame) {
    struct hint *hint = g_hash_table_lookup(hints, frame->function_key);
    if (!hint) {
        hint = g_new(struct hint, 1);
        *hint = (struct hint){.pass = runtimes_pass_name(frame)};
        hint->rule = runtimes_stage(frame, &hint->proves);
        g_hash_table_insert(hints, (gpointer)frame->function_key, hint);
    }
    return hint;
}

static struct progress advance(struct progress progress, const struct frame *frame,
                               const struct hint *hint) {
    if (frame->traits & FRAME_COMPILED)
        return (struct progress){0};
    progress.compiles |= (frame->traits & FRAME_COMPILER) != 0;
    const struct stage_rule *rule = hint->rule;
    if (rule && !(rule->yields && progress.stage >= STAGE_OPT))
        progress =
            (struct progress){rule->activity && !*rule->activity ? frame->name : rule->activity,
                              rule->stage, progress.compiles || hint->proves};
    if (hint->pass && progress.stage >= STAGE_OPT) {
        progress.activity = hint->pass;
        progress.is_pass = true;
    }
    return progress;
}

static struct progress *follow_paths(const GArray *paths) {
    struct progress *all = g_new0(struct progress, paths->len);
    g_autoptr(GHashTable) hints = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 1; i < paths->len; i++) {
        const struct path *path = path_at(paths, i);
        all[i] = advance(all[path->parent], path->frame, hint_for(hints, path->frame));
    }
    return all;
}

static void add_pass(GArray *passes, struct progress progress, const struct counts *counts) {
    guint index = 0;
    const struct pass_cost *all = (const void *)passes->data;
    while (index < passes->len &&
           (all[index].name != progress.activity || all[index].stage != progress.stage))
        index++;
    if (index == passes->len)
        g_array_append_vals(passes,
                            &(struct pass_cost){progress.activity, .stage = progress.stage,
                                                .is_pass = progress.is_pass},
                            1);
    counts_add(&g_array_index(passes, struct pass_cost, index).counts, counts);
}

static GArray *passes_new(void) { return g_array_new(false, false, sizeof(struct pass_cost)); }

static struct function_cost *function_named(GArray *functions, GHashTable *numbers,
                                            const char *name) {
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));
    if (!number) {
        number = g_array_append_vals(functions,
                                     &(struct function_cost){name, .passes = passes_new(),
                                                             .specializations = g_ptr_array_new()},
                                     1)
                     ->len;
        g_hash_table_insert(numbers, (gpointer)name, GUINT_TO_POINTER(number));
    }
    return &g_array_index(functions, struct function_cost, number - 1);
}

static void add_bucket(struct compilation *compilation, GHashTable *numbers,
                       const struct bucket *bucket, struct progress progress) {
    const struct caller *caller = specializations_add(&compilation->specializations, bucket);
    counts_add(&compilation->whole, &bucket->counts);
    counts_add(&compilation->stages[progress.stage ? progress.stage : STAGE_OTHER],
               &bucket->counts);
    struct function_cost *function = function_named(compilation->functions, numbers, caller->name);
    counts_add(&function->own, &bucket->counts);
    if (progress.stage >= STAGE_OPT) {
        counts_add(&compilation->llvm, &bucket->counts);
        add_pass(compilation->passes, progress, &bucket->counts);
        add_pass(function->passes, progress, &bucket->counts);
    }
    do {
        function = function_named(compilation->functions, numbers, caller->name);
        bucket_count_once(&function->with_callees, &function->last, bucket);
        caller = caller->outer;
    } while (caller && caller->name);
}

static void list_specializations(struct compilation *compilation, GHashTable *numbers) {
    const GPtrArray *all = compilation->specializations.all;
    specializations_sort(&compilation->specializations, compilation->metric);
    for (guint i = 0; i < all->len; i++) {
        struct specialization *specialization = all->pdata[i];
        if (specialization->signature)
            g_ptr_array_add(function_named(compilation->functions, numbers, specialization->name)
                                ->specializations,
                            specialization);
    }
}

static void count_definitions(struct compilation *compilation, GHashTable *numbers,
                              const struct ir *ir) {
    for (guint i = 0; i < ir->functions->len; i++) {
        struct ir_function *definition = ir->functions->pdata[i];
        struct frame frame = runtimes_frame_of(definition->symbol);
        bool is_wrapper = frame.traits & FRAME_MACHINERY ? frame.function == definition->symbol
                                                         : frame_is_wrapper(&frame);
        const struct specialization *known =
            g_hash_table_lookup(compilation->specializations.by_symbol, definition->symbol);
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(
            numbers, known ? known->name : runtimes_job_name(definition->symbol)));
        if (!number || is_wrapper || ir_is_copy(definition) || !ir_parse(definition, NULL))
            continue;
        struct function_cost *function =
            &g_array_index(compilation->functions, struct function_cost, number - 1);
        function->times_compiled++;
        for (guint n = 0; n < definition->instructions->len; n++)
            function->instructions +=
                g_array_index(definition->instructions, struct ir_instruction, n).kind != IR_LABEL;
    }
}

void compilation_init(struct compilation *compilation, const struct profile *profile,
                      const struct ir *ir, enum metric metric) {
    *compilation =
        (struct compilation){.passes = passes_new(),
                             .metric = metric,
                             .functions = g_array_new(false, false, sizeof(struct function_cost))};
    specializations_init(&compilation->specializations);
    g_autofree struct progress *progress = follow_paths(profile->paths);
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        if (progress[bucket->path].compiles || bucket->phase == PHASE_COMPILE) {
            add_bucket(compilation, numbers, bucket, progress[bucket->path]);
            continue;
        }
        counts_add(&compilation->running, &bucket->counts);
        if (bucket->phase == PHASE_STARTUP)
            counts_add(&compilation->startup, &bucket->counts);
    }
    list_specializations(compilation, numbers);
    count_definitions(compilation, numbers, ir);
    double in_passes = 0;
    for (guint i = 0; i < compilation->passes->len; i++) {
        const struct pass_cost *pass = &g_array_index(compilation->passes, struct pass_cost, i);
        in_passes += pass->is_pass ? counts_get(&pass->counts, metric) : 0;
    }
    compilation->hides_passes = in_passes < counts_get(&compilation->llvm, metric) / 10;
    sort_by_counts(compilation->passes, offsetof(struct pass_cost, counts), metric);
    sort_by_counts(compilation->functions, offsetof(struct function_cost, with_callees), metric);
    for (guint i = 0; i < compilation->functions->len; i++)
        sort_by_counts(g_array_index(compilation->functions, struct function_cost, i).passes,
                       offsetof(struct pass_cost, counts), metric);
}

void compilation_deinit(struct compilation *compilation) {
    for (guint i = 0; i < compilation->functions->len; i++) {
        struct function_cost *function =
            &g_array_index(compilation->functions, struct function_cost, i);
        g_array_unref(function->passes);
        g_ptr_array_unref(function->specializations);
    }
    specializations_deinit(&compilation->specializations);
    g_array_unref(compilation->functions);
    g_array_unref(compilation->passes);
}
