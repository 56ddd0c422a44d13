#include "analyses/calls.h"

#include "runtimes/runtimes.h"

/* Returns the path that ends in the outermost frame of the same machine frame. The frames of one
 * site are neighbours in one array, which is how they are recognized. */
static uint32_t outermost_of_site(const GArray *paths, uint32_t path) {
    for (const struct path *at; (at = path_at(paths, path))->frame->inlined && at->parent &&
                                path_at(paths, at->parent)->frame == at->frame - 1;)
        path = at->parent;
    return path;
}

bool call_next(const GArray *paths, const struct bucket *bucket, struct call *call) {
    uint32_t path = bucket->path;
    if (call->frames) {
        const struct frame *left = call->frames;
        path = path_at(paths, outermost_of_site(paths, call->path))->parent;
        call->callee = left;
        /* A wrapper that only passed the call on is not its target. */
        if (!(left->traits & (FRAME_RUNTIME | FRAME_MACHINERY)) ||
            (left->traits & FRAME_WRAPPER && !call->target))
            call->target = left;
    }
    if (!path)
        return false;
    call->path = path;
    call->frames = path_at(paths, outermost_of_site(paths, path))->frame;
    call->count = (size_t)(path_at(paths, path)->frame - call->frames) + 1;
    return true;
}

const char *call_target_name(const struct frame *target) {
    return target->traits & FRAME_WRAPPER ? runtimes_callee_name(target->symbol) : target->function;
}

/* A method is one function however often it was compiled, and wherever its code lies. */
static bool is_same_function(const struct frame *a, const struct frame *b) {
    if (!a->file || !a->function)
        return a->function_key == b->function_key;
    return a->function == b->function && a->file == b->file && a->function_line == b->function_line;
}

/* A line is one place also in an inlined copy, for which Julia gives the function no first line. */
static bool is_same_place(const struct frame *a, const struct frame *b) {
    if (a->line != b->line)
        return false;
    if (a->line && a->file && a->function)
        return a->function == b->function && a->file == b->file;
    return is_same_function(a, b) && (a->line || a->line_key == b->line_key);
}

static void add_hidden_call(struct hidden *hidden, const struct bucket *bucket,
                            const struct call *call, size_t index, const GArray *paths,
                            enum metric metric) {
    const struct frame *place = &call->frames[index];
    struct hidden_call *found = NULL, *all = (struct hidden_call *)hidden->calls->data;
    for (guint i = 0; i < hidden->calls->len && !found; i++)
        if (is_same_place(all[i].place, place) && is_same_function(all[i].target, call->target))
            found = &all[i];
    if (!found) {
        g_array_append_vals(hidden->calls, &(struct hidden_call){place, call->target}, 1);
        found = &g_array_index(hidden->calls, struct hidden_call, hidden->calls->len - 1);
    }
    counts_add(&found->counts, &bucket->counts);
    found->several_types |= found->leader && found->leader->type != bucket->type;
    found->dynamic |= call->callee != call->target || call->target->traits & FRAME_WRAPPER;
    if (found->leader && counts_compare(&bucket->counts, &found->leader->counts, metric) >= 0)
        return;
    found->leader = bucket;
    found->leader_path = call->path;
    for (size_t i = index + 1; i < call->count; i++)
        found->leader_path = path_at(paths, found->leader_path)->parent;
}

static void add_bucket(struct hidden *hidden, const struct profile *profile,
                       const struct bucket *bucket, enum metric metric) {
    const GArray *paths = profile->paths;
    for (struct call call = {0}; call_next(paths, bucket, &call);) {
        if (call_boxes_result(&call) && call_target_name(call.frames) == hidden->function)
            counts_add(&hidden->wrapper, &bucket->counts);
        for (size_t i = call.count; i-- > 0;) {
            if (call.frames[i].function != hidden->function ||
                call.frames[i].traits & profile->unshown)
                continue;
            if (call.target)
                add_hidden_call(hidden, bucket, &call, i, paths, metric);
            else
                counts_add(&hidden->direct, &bucket->counts);
            return;
        }
    }
}

struct hidden hidden_collect(const struct profile *profile, const char *function,
                             enum metric metric) {
    struct hidden hidden = {function,
                            .calls = g_array_new(false, false, sizeof(struct hidden_call))};
    for (guint i = 0; i < profile->buckets->len; i++)
        add_bucket(&hidden, profile, &g_array_index(profile->buckets, struct bucket, i), metric);
    sort_by_counts(hidden.calls, offsetof(struct hidden_call, counts), metric);
    return hidden;
}
