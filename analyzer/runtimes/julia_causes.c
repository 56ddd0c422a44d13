#include "runtimes/julia_causes.h"

static bool passes(const struct evidence *evidence, const char *patterns) {
    for (size_t i = 0; i < evidence->count; i++)
        if (patterns_match(patterns, evidence->frames[i]->name))
            return true;
    return false;
}

const char *julia_explain(const struct evidence *evidence) {
    const char *first = evidence->count ? evidence->frames[0]->name : NULL;
    if (g_strcmp0(evidence->type, "Core.Box") == 0)
        return "a captured variable";
    if (evidence->wrapper)
        return "a result boxed for dynamic dispatch";
    if (patterns_match("ijl_box_*", first))
        return "a value boxed for a dynamic call or an untyped place";
    if (passes(evidence, "rehash!"))
        return "a hash table's growth";
    if (passes(evidence, "_growend!|_growbeg!|_growat!|ijl_array_grow_*"))
        return "an array's growth";
    if (patterns_match("getindex", first) && passes(evidence, "similar"))
        return "a slice's copy";
    if (patterns_match("materialize", first) && passes(evidence, "similar"))
        return "a broadcast's result";
    return NULL;
}
