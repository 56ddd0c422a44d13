#include "runtimes/runtimes.h"

#include "base/intern.h"
#include "base/patterns.h"
#include "frames/names.h"

static const struct runtime *const runtimes[] = {&native_runtime, &rust_runtime,   &julia_runtime,
                                                 &node_runtime,   &python_runtime, &numba_runtime,
                                                 &tvm_runtime,    &llvm_runtime};

static const char *part_of(const struct frame *frame, enum frame_part part) {
    switch (part) {
    case PART_NAME:
        return frame->name;
    case PART_NAME_WITHOUT_FILE:
        return frame->file ? NULL : frame->name;
    case PART_SYSTEM_NAME:
        return frame->traits & FRAME_SYSTEM ? frame->name : NULL;
    case PART_RUNTIME_NAME:
        return frame->traits & FRAME_RUNTIME ? frame->name : NULL;
    case PART_FILE:
        return frame->file;
    default:
        return frame->module;
    }
}

void runtimes_classify(struct frame *frame, unsigned module_flags) {
    if (module_flags & MODULE_TRACER)
        frame->traits |= FRAME_FOLDED | FRAME_LIBRARY | FRAME_SYSTEM;
    if (module_flags & MODULE_INTERPRETER)
        frame->traits |= FRAME_REPLACED;
    if (module_flags & MODULE_LOADER)
        frame->traits |= FRAME_LOADER | FRAME_LIBRARY | FRAME_SYSTEM | FRAME_KEEPS_BUFFER;
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        for (const struct frame_rule *rule = runtimes[i]->rules; rule && rule->patterns; rule++)
            if (rule->traits & ~frame->traits &&
                patterns_match(rule->patterns, part_of(frame, rule->part)))
                frame->traits |= rule->traits;
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        if (runtimes[i]->classify)
            runtimes[i]->classify(frame);
}

const struct stage_rule *runtimes_stage(const struct frame *frame, bool *proves) {
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++) {
        *proves = runtimes[i]->stages_need_no_jit;
        for (const struct stage_rule *rule = runtimes[i]->stages; rule && rule->patterns; rule++)
            if (patterns_match(rule->patterns, part_of(frame, rule->part)))
                return rule;
    }
    return NULL;
}

const char *runtimes_pass_name(const struct frame *frame) {
    const char *name = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes) && !name; i++)
        name = runtimes[i]->pass_name ? runtimes[i]->pass_name(frame) : NULL;
    return name;
}

const char *runtimes_job_name(const char *recorded) {
    recorded = intern_printf("%.*s", (int)strcspn(recorded, "\n"), recorded);
    const char *name = runtimes_callee_name(recorded);
    return strstr(recorded, "_Z") || name_is_mangled(recorded) ? name_shorten(name) : name;
}

void runtimes_prepare(const char *program) {
    g_autofree char *name = g_path_get_basename(program);
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        if (runtimes[i]->programs && patterns_match(runtimes[i]->programs, name))
            g_setenv(runtimes[i]->variable, runtimes[i]->value, false);
}

const char *runtimes_demangle(const char *symbol) {
    const char *name = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes) && !name; i++)
        name = runtimes[i]->demangle ? runtimes[i]->demangle(symbol) : NULL;
    return name ? name : name_demangle(symbol);
}

struct frame runtimes_frame_of(const char *symbol) {
    struct frame frame = {.function = runtimes_demangle(symbol), .symbol = symbol};
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        if (runtimes[i]->classify)
            runtimes[i]->classify(&frame);
    return frame;
}

const char *runtimes_function_of(const char *symbol) { return runtimes_frame_of(symbol).function; }

/* What is known of a symbol that IR calls. It is worked out once for each symbol. */
struct callee {
    const struct call_rule *rule;
    const struct runtime *runtime;
    const char *name; /* once it is needed */
};

static struct callee *callee_for(const char *symbol) {
    static const struct call_rule unknown = {CALL_UNKNOWN};
    static GHashTable *callees;
    if (!callees)
        callees = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct callee *callee = g_hash_table_lookup(callees, symbol);
    if (callee)
        return callee;
    callee = g_memdup2(&(struct callee){&unknown}, sizeof *callee);
    g_hash_table_insert(callees, (gpointer)symbol, callee);
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++) {
        for (const struct call_rule *rule = runtimes[i]->calls; rule && rule->patterns; rule++) {
            if (patterns_match(rule->patterns, symbol)) {
                *callee = (struct callee){rule, runtimes[i]};
                return callee;
            }
        }
    }
    return callee;
}

const struct call_rule *runtimes_call(const char *symbol) { return callee_for(symbol)->rule; }

const char *runtimes_callee_name(const char *symbol) {
    struct callee *callee = callee_for(symbol);
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes) && !callee->name; i++)
        callee->name = runtimes[i]->callee_name ? runtimes[i]->callee_name(symbol) : NULL;
    if (!callee->name)
        callee->name = runtimes_demangle(symbol);
    return callee->name;
}

char *runtimes_explain_allocator(const char *symbol, const char *text, const char *type) {
    const struct callee *callee = callee_for(symbol);
    bool can_say_more = callee->runtime && callee->runtime->explain_allocator;
    char *explanation =
        can_say_more ? callee->runtime->explain_allocator(symbol, text, type) : NULL;
    return explanation ? explanation : g_strdup(callee->rule->meaning);
}

const char *runtimes_library_folder(const char *module) {
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++) {
        g_autofree char *folder =
            runtimes[i]->library_folder ? runtimes[i]->library_folder(module) : NULL;
        if (folder)
            return intern_printf("%s/", folder);
    }
    return NULL;
}

const char *runtimes_package_of(const char *file) {
    const char *name = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes) && !name; i++)
        name = runtimes[i]->package_of ? runtimes[i]->package_of(file) : NULL;
    return name;
}

static const struct runtime *owner_of(const char *heap) {
    for (size_t i = 0; heap && i < G_N_ELEMENTS(runtimes); i++)
        if (g_strcmp0(runtimes[i]->heap, heap) == 0)
            return runtimes[i];
    return &native_runtime;
}

GRegex *runtimes_definition_of(const char *function) {
    g_autofree char *valid = g_utf8_make_valid(function, -1),
                    *name = g_regex_escape_string(valid, -1);
    g_autoptr(GString) pattern = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        if (runtimes[i]->definition)
            g_string_append_printf(pattern, "%s%s", pattern->len ? "|" : "",
                                   runtimes[i]->definition);
    g_string_replace(pattern, "NAME", name, 0);
    return g_regex_new(pattern->str, G_REGEX_MULTILINE, 0, NULL);
}

bool runtimes_lack_lines(const char *producer) {
    for (size_t i = 0; producer && i < G_N_ELEMENTS(runtimes); i++)
        if (g_strcmp0(runtimes[i]->lineless_producer, producer) == 0)
            return true;
    return false;
}

bool runtimes_keep_sizes(const char *heap) { return owner_of(heap)->keeps_sizes; }

const char *runtimes_type_name(const char *heap, const char *recorded) {
    const struct runtime *owner = owner_of(heap);
    return recorded && owner->type_name ? owner->type_name(recorded) : recorded;
}
