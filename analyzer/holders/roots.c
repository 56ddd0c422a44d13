/* Groups the pointers from outside all blocks into roots, and names and ranks those. */
#include "base/containers.h"
#include "base/files.h"
#include "base/intern.h"
#include "holders/analysis.h"
#include "runtimes/references.h"
#include "runtimes/runtimes.h"
#include "symbols/modules.h"
#include "symbols/spans.h"

struct root_key {
    const void *name, *module, *file, *variable, *local;
    uint32_t sort, tid;
};

DEFINE_KEY_FUNCTIONS(root_key)

struct finder {
    const struct inspection *inspection;
    struct symbolizer *symbolizer;
    GArray *modules;    /* spans of the struct code that were loaded at the snapshot */
    GHashTable *traits; /* by a module's or a script's path */
};

/* ---- Modules ---- */

/* The catalog also has the modules that were unloaded, or that belong to the time before an exec.
 * Of those that overlap, the last one counts. */
static void list_modules(struct finder *finder) {
    const GArray *codes = finder->inspection->catalog->codes;
    for (guint i = codes->len; i-- > 0;) {
        const struct code *code = &g_array_index(codes, struct code, i);
        const struct snapshot_mapping *mapping =
            code->kind == CODE_MODULE
                ? snapshot_mapping_at(finder->inspection->snapshot, code->start)
                : NULL;
        if (!mapping || mapping->kind != MAPPING_FILE || mapping->file_offset)
            continue;
        spans_add(finder->modules, code->start, code->start + code->size, code, codes->len - i);
    }
    spans_sort(finder->modules);
}

/* The traits that a frame in that module or that file would have. */
static unsigned traits_of(struct finder *finder, struct frame frame, unsigned module_flags) {
    gpointer key = (gpointer)(frame.module ? frame.module : frame.file), traits;
    if (g_hash_table_lookup_extended(finder->traits, key, NULL, &traits))
        return GPOINTER_TO_UINT(traits);
    runtimes_classify(&frame, module_flags);
    if (modules_came_with_runtime(symbolizer_modules(finder->symbolizer), frame.module))
        frame.traits |= FRAME_LIBRARY | FRAME_HOST;
    if (references_is_image(frame.module))
        frame.traits |= FRAME_HOST;
    g_hash_table_insert(finder->traits, key, GUINT_TO_POINTER(frame.traits));
    return frame.traits;
}

static const char *path_of(const struct finder *finder, const struct code *code) {
    return modules_find(symbolizer_modules(finder->symbolizer), code)->name;
}

static enum rank rank_of_module(struct finder *finder, const struct code *code, const char *path) {
    unsigned traits = traits_of(finder, (struct frame){.module = path}, code->flags);
    if (traits & (FRAME_HOST | FRAME_LOADER))
        return RANK_RUNTIME;
    if (traits & FRAME_SYSTEM || (traits & FRAME_LIBRARY && references_is_extension(path)))
        return RANK_THREAD;
    return traits & FRAME_LIBRARY ? RANK_LIBRARY_VARIABLE : RANK_OWN_VARIABLE;
}

/* ---- Each kind of root ---- */

static const char *name_by_offset(const char *path, uint64_t offset) {
    return intern_printf("%s+0x%" G_GINT64_MODIFIER "x", file_name_of(path), offset);
}

static struct root root_in_memory(const struct finder *finder, uint64_t place) {
    const struct snapshot_mapping *mapping =
        snapshot_mapping_at(finder->inspection->snapshot, place);
    const char *path = mapping && *mapping->path ? mapping->path : NULL;
    return (struct root){SORT_MEMORY, RANK_RUNTIME,
                         intern(path ? file_name_of(path) : "[anonymous memory]"), path};
}

static struct root root_in_data(struct finder *finder, uint64_t place) {
    const struct code *code = spans_find(finder->modules, place);
    if (!code)
        return root_in_memory(finder, place);
    const char *path = path_of(finder, code);
    struct root root = {SORT_GLOBAL, rank_of_module(finder, code, path), .module = path,
                        .variable = variable_at(finder->symbolizer, code, place - code->bias)};
    if (!root.variable)
        root.name =
            intern_printf("%s+0x%" G_GINT64_MODIFIER "x", file_name_of(path), place - code->bias);
    return root;
}

static struct root root_by_name(struct finder *finder, const struct snapshot_root *named) {
    bool is_local = g_str_has_suffix(named->module, "()");
    bool is_own = references_is_main(named->module) ||
                  (*named->file && !g_str_has_suffix(named->file, ".so") &&
                   !(traits_of(finder, (struct frame){.file = named->file}, 0) & FRAME_LIBRARY));
    struct root root = {SORT_VARIABLE, is_own ? RANK_OWN_VARIABLE : RANK_LIBRARY_VARIABLE,
                        named->name, named->module, *named->file ? named->file : NULL};
    if (is_local) {
        root.sort = SORT_LOCAL;
        root.rank = is_own ? RANK_OWN_FRAME : RANK_THREAD;
        root.module = intern_printf("%.*s", (int)(strlen(named->module) - 2), named->module);
    }
    return root;
}

static struct root root_in_thread_locals(struct finder *finder,
                                         const struct snapshot_thread *thread, uint64_t place) {
    const GArray *all = finder->inspection->snapshot->locals;
    for (guint i = 0; i < all->len; i++) {
        struct snapshot_locals locals = g_array_index(all, struct snapshot_locals, i);
        uint64_t offset = place - (thread->thread_pointer - locals.distance);
        const struct code *code =
            offset < locals.size ? spans_find(finder->modules, locals.module) : NULL;
        if (!code)
            continue;
        const char *path = path_of(finder, code);
        struct variable *variable = variable_in_thread(finder->symbolizer, code, offset);
        return (struct root){SORT_THREAD_LOCAL, rank_of_module(finder, code, path),
                             variable ? NULL : name_by_offset(path, offset), path,
                             .variable = variable};
    }
    /* libc's record of the thread has the values of pthread_setspecific. */
    return (struct root){
        SORT_THREAD_LOCAL, RANK_THREAD,
        intern(place < thread->thread_pointer ? "[thread-local]" : "[thread's keys]")};
}

/* The index of the first of a thread's frames that ends above the place. */
static guint frame_around(const GArray *frames, uint64_t place) {
    guint index = 0;
    while (index < frames->len && g_array_index(frames, struct snapshot_frame, index).end <= place)
        index++;
    return index;
}

static uint32_t site_of(const struct finder *finder, const struct snapshot_frame *frame) {
    return CATALOG_GET(finder->inspection->catalog->nodes, struct node, frame->node).site;
}

/* A machine frame also holds the functions that were inlined in it. The outermost one that is the
 * user's own stands for them. */
static const struct frame *function_of(const struct finder *finder, const GArray *machine_frames,
                                       guint index) {
    const struct frames *frames = symbolizer_frames(
        finder->symbolizer, finder->inspection->catalog,
        site_of(finder, &g_array_index(machine_frames, struct snapshot_frame, index)));
    for (size_t i = 0; i < frames->count; i++)
        if (!(frames->at[i].traits & FRAME_LIBRARY))
            return &frames->at[i];
    return frames->at;
}

/* Names the root after the frame with that index. What libc's functions have in their registers, or
 * have saved from them, is mostly their caller's, so the caller is named in their place. */
static struct root root_in_frame(const struct finder *finder, const GArray *frames, guint index,
                                 enum root_sort sort) {
    if (index >= frames->len)
        return (struct root){sort, RANK_THREAD, intern("[stack]")};
    guint caller = index;
    while (caller < frames->len && function_of(finder, frames, caller)->traits & FRAME_SYSTEM)
        caller++;
    const struct frame *frame = function_of(finder, frames, caller < frames->len ? caller : index);
    bool is_own = !(frame->traits & FRAME_LIBRARY) && caller == index && sort == SORT_FRAME;
    struct root root = {
        sort,
        frame->traits & FRAME_HOST ? RANK_RUNTIME : is_own ? RANK_OWN_FRAME : RANK_THREAD,
        frame->name,
        frame->module,
        frame->file,
        frame->line};
    if (!root.name)
        root.name = name_by_offset(frame->module ? frame->module : "", frame->offset);
    return root;
}

static struct root root_in_stack(const struct finder *finder, const struct snapshot_thread *thread,
                                 uint64_t place) {
    guint index = frame_around(thread->frames, place);
    struct root root = root_in_frame(finder, thread->frames, index, SORT_FRAME);
    if (root.rank == RANK_OWN_FRAME) {
        const struct snapshot_frame *frame =
            &g_array_index(thread->frames, struct snapshot_frame, index);
        root.local = variable_in_frame(
            finder->symbolizer, finder->inspection->catalog, site_of(finder, frame),
            (struct frame_slot){place - frame->start, frame->end - place});
    }
    return root;
}

static struct root root_of(struct finder *finder, const struct root_edge *edge) {
    const struct snapshot *snapshot = finder->inspection->snapshot;
    if (edge->root == ROOT_DATA)
        return root_in_data(finder, edge->place);
    if (edge->root == ROOT_NAMED)
        return root_by_name(finder,
                            &g_array_index(snapshot->roots, struct snapshot_root, edge->owner));
    if (edge->root == ROOT_OTHER || edge->owner >= snapshot->threads->len)
        return root_in_memory(finder, edge->place);
    const struct snapshot_thread *thread =
        &g_array_index(snapshot->threads, struct snapshot_thread, edge->owner);
    struct root root = edge->root == ROOT_STACK ? root_in_stack(finder, thread, edge->place)
                       : edge->root == ROOT_REGISTER
                           ? root_in_frame(finder, thread->frames, 0, SORT_REGISTER)
                           : root_in_thread_locals(finder, thread, edge->place);
    root.thread = CATALOG_GET(finder->inspection->catalog->threads, struct thread, thread->id);
    root.thread.tid = thread->tid;
    return root;
}

/* ---- All roots ---- */

uint32_t roots_add(struct analysis *analysis, struct root root) {
    uint32_t index = analysis->result->roots->len;
    g_array_append_val(analysis->result->roots, root);
    g_array_append_vals(analysis->result->links, &(struct link){NO_INDEX, NO_INDEX, index}, 1);
    return index;
}

static int compare_holds(gconstpointer left, gconstpointer right, gpointer holders) {
    return (int)holders_root(holders, ((const struct hold *)left)->root)->rank -
           (int)holders_root(holders, ((const struct hold *)right)->root)->rank;
}

void roots_find(struct analysis *analysis) {
    g_autoptr(GArray) modules = spans_new();
    g_autoptr(GHashTable) traits = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) numbers =
        g_hash_table_new_full(hash_root_key, equal_root_key, g_free, NULL);
    struct finder finder = {analysis->inspection, analysis->inspection->profile->symbolizer,
                            modules, .traits = traits};
    list_modules(&finder);
    const GArray *edges = analysis->graph->roots;
    for (guint i = 0; i < edges->len; i++) {
        const struct root_edge *edge = &g_array_index(edges, struct root_edge, i);
        struct root root = root_of(&finder, edge);
        struct root_key key = {root.name,  root.module, root.file,      root.variable,
                               root.local, root.sort,   root.thread.tid};
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, &key));
        if (!number) {
            number = roots_add(analysis, root) + 1;
            g_hash_table_insert(numbers, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(number));
        }
        struct hold hold = {number - 1, edge->target, grips_of_root_edge(analysis, edge)};
        g_array_append_val(analysis->holds, hold);
    }
    g_array_sort_with_data(analysis->holds, compare_holds, analysis->result);
}

const struct root *holders_describe(const struct profile *profile,
                                    const struct process_holders *holders, uint32_t index) {
    struct root *root = holders_root(holders, index);
    if (root->variable) {
        variable_describe(profile->symbolizer, root->variable);
        root->name = root->variable->name;
        root->file = root->variable->file;
        root->line = root->variable->line;
    }
    return root;
}
