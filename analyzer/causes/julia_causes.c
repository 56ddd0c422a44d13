/* The causes in Julia that a stack and a type show. */
#include "base/patterns.h"
#include "causes/causes.h"
#include "runtimes/julia_calls.h"
#include "runtimes/telling.h"

/* Returns the index of the first frame from `from` on that matches none of the patterns. */
static size_t skip(const struct evidence *evidence, size_t from, const char *patterns) {
    while (from < evidence->count && patterns_match(patterns, evidence->frames[from]->name))
        from++;
    return from;
}

static bool is_at(const struct evidence *evidence, size_t index, const char *patterns) {
    return index < evidence->count && patterns_match(patterns, evidence->frames[index]->name);
}

static bool passes(const struct evidence *evidence, const char *patterns) {
    for (size_t i = 0; i < evidence->count; i++)
        if (is_at(evidence, i, patterns))
            return true;
    return false;
}

/* True if a function that matches made the allocation for itself. What its other callees allocate,
 * such as a key's `hash` under `rehash!`, has another cause. */
static bool is_storage_of(const struct evidence *evidence, const char *patterns) {
    for (size_t i = evidence->count; i-- > 0;) {
        const struct frame *frame = evidence->frames[i];
        if (patterns_match(patterns, frame->name))
            return true;
        if (!frame_only_gets_storage(frame) &&
            !patterns_match("zeros|copy|resize!|*_growend!*|ijl_array_grow_*", frame->name))
            return false;
    }
    return false;
}

/* True if the user's line called `outer`, and that reached `similar` through its `helpers` only. */
static bool is_result_of(const struct evidence *evidence, const char *outer, const char *helpers) {
    return is_at(evidence, 0, outer) &&
           is_at(evidence, skip(evidence, skip(evidence, 0, outer), helpers), "similar");
}

const struct cause *julia_cause(const struct evidence *evidence) {
    if (g_strcmp0(evidence->type, "Core.Box") == 0)
        return cause_new("a captured variable");
    if (evidence->wrapper)
        return cause_new("a result boxed for dynamic dispatch");
    if (is_at(evidence, 0, "ijl_box_*") || patterns_match(JULIA_PRIMITIVE_TYPES, evidence->type))
        return cause_new("a value boxed for a dynamic call or an untyped place");
    if (is_storage_of(evidence, "rehash!"))
        return cause_new("a hash table's growth");
    if (passes(evidence, "_growend!|_growbeg!|_growat!|ijl_array_grow_*"))
        return cause_new("an array's growth");
    if (is_storage_of(evidence, "unaliascopy"))
        return cause_new("a copy in case arrays overlap (unaliascopy)");
    if (is_result_of(evidence, "getindex", "_getindex|_unsafe_getindex"))
        return cause_new("a slice's copy");
    if (is_result_of(evidence, "materialize", "copy"))
        return cause_new("a broadcast's result");
    return NULL;
}
