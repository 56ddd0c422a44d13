/* The call tree, from the entry points inward or from the allocators outward. Only the branches
 * that are shown are ever built. */
#include "views/json.h"
#include "views/summary.h"
#include "views/text.h"
#include "views/views.h"

enum { USUAL_BRANCHES = 6, SMALLEST_SHARE = 100 /* one in so many */ };

/* A bucket on its way through the tree, with the frames that it has yet to pass. */
struct walker {
    const struct bucket *bucket;
    const struct frame **frames; /* ends with NULL */
};

struct branch {
    const struct frame *frame;
    struct counts counts, self;
    GArray *walkers; /* the walkers that go on below this branch */
};

struct tree {
    const struct profile *part;
    const struct query *query;
    struct columns columns;
    double smallest;
    size_t most;
    struct json *json;
};

static void branch_deinit(gpointer branch) { g_array_unref(((struct branch *)branch)->walkers); }

static GArray *split(const GArray *walkers, enum metric metric) {
    GArray *branches = g_array_new(false, false, sizeof(struct branch));
    g_array_set_clear_func(branches, branch_deinit);
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < walkers->len; i++) {
        struct walker walker = g_array_index(walkers, struct walker, i);
        const struct frame *frame = *walker.frames++;
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, frame));
        if (!number) {
            struct branch new = {frame, .walkers = g_array_new(false, false, sizeof walker)};
            number = g_array_append_val(branches, new)->len;
            g_hash_table_insert(numbers, (gpointer)frame, GUINT_TO_POINTER(number));
        }
        struct branch *branch = &g_array_index(branches, struct branch, number - 1);
        counts_add(&branch->counts, &walker.bucket->counts);
        if (*walker.frames)
            g_array_append_val(branch->walkers, walker);
        else
            counts_add(&branch->self, &walker.bucket->counts);
    }
    sort_by_counts(branches, offsetof(struct branch, counts), metric);
    return branches;
}

static void put_branch(const struct tree *tree, const struct branch *branch, size_t depth) {
    json_object(tree->json, NULL);
    json_number(tree->json, "depth", depth);
    json_part(tree->json, tree->part, tree->query->show.keys);
    json_counts(tree->json, &branch->counts);
    json_object(tree->json, "self");
    json_counts(tree->json, &branch->self);
    json_end_object(tree->json);
    json_array(tree->json, "frames");
    json_frame(tree->json, branch->frame);
    json_end_array(tree->json);
    json_end_object(tree->json);
}

static void print_line(const struct tree *tree, const struct counts *counts, const char *indent,
                       const char *joint, enum style style, const char *text) {
    columns_print(&tree->columns, counts);
    print(DIM, "%s%s", indent, joint);
    print(style, "%s", text);
    newline();
}

static size_t count_shown(const struct tree *tree, const GArray *branches) {
    size_t shown = 0;
    while (shown < MIN(branches->len, tree->most) &&
           counts_get(&g_array_index(branches, struct branch, shown).counts, tree->part->metric) >=
               tree->smallest)
        shown++;
    return shown;
}

/* Shows one level of the tree. A chain of single children is not indented, or deep stacks would
 * leave the screen. */
static void show(const struct tree *tree, const GArray *walkers, size_t depth, const char *indent,
                 bool only_way_on) {
    g_autoptr(GArray) branches = split(walkers, tree->part->metric);
    size_t shown = count_shown(tree, branches);
    bool chain = only_way_on && branches->len == 1;
    struct counts rest = {0};
    for (size_t i = 0; i < branches->len; i++) {
        const struct branch *branch = &g_array_index(branches, struct branch, i);
        if (i >= shown) {
            counts_add(&rest, &branch->counts);
            continue;
        }
        bool last = i + 1 == branches->len;
        g_autofree char *deeper = g_strconcat(indent, chain ? "" : last ? "  " : "│ ", NULL);
        g_autofree char *text = tree->json ? NULL : text_frame(branch->frame);
        if (tree->json)
            put_branch(tree, branch, depth);
        else
            print_line(tree, &branch->counts, indent,
                       chain  ? ""
                       : last ? "└ "
                              : "├ ",
                       branch->frame->traits & FRAME_LIBRARY ? PLAIN : PLACE, text);
        show(tree, branch->walkers, depth + 1, deeper, !counts_any(&branch->self));
    }
    if (shown < branches->len && !tree->json) {
        g_autofree char *text = g_strdup_printf("%zu more", branches->len - shown);
        print_line(tree, &rest, indent, "└ ", DIM, text);
    }
}

/* Returns the path outside the outermost frame of the user's own code, or 0 if there is none. */
static uint32_t outside_own_code(const GArray *paths, uint32_t path) {
    uint32_t outside = 0;
    for (uint32_t at = path_at(paths, path)->own; at; at = path_at(paths, outside)->own)
        outside = path_at(paths, at)->parent;
    return outside;
}

/* Lists the frames from `path` outward, up to but without the path `top`. */
static const struct frame **frames_of(const GArray *paths, uint32_t top, uint32_t path,
                                      bool by_line, bool bottom_up) {
    size_t count = 0;
    for (uint32_t at = path; at != top; at = path_at(paths, at)->parent)
        count++;
    const struct frame **frames = g_new0(const struct frame *, count + 1);
    size_t index = 0;
    for (uint32_t at = path; at != top; at = path_at(paths, at)->parent, index++) {
        const struct frame *frame = path_at(paths, at)->frame;
        frames[bottom_up ? index : count - 1 - index] =
            by_line ? frame->line_key : frame->function_key;
    }
    return frames;
}

static void show_part(struct json *json, const struct profile *profile, const struct query *query,
                      bool bottom_up) {
    g_autoptr(GArray) walkers = g_array_new(false, false, sizeof(struct walker));
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        if (!bucket->path || !counts_get(&bucket->counts, profile->metric))
            continue;
        /* At a prompt, the frames outside the user's code are the prompt's own. */
        uint32_t top = query->show.is_inline ? outside_own_code(profile->paths, bucket->path) : 0;
        struct walker walker = {bucket, frames_of(profile->paths, top, bucket->path,
                                                  !(query->show.keys & BY_FUNCTION), bottom_up)};
        g_ptr_array_add(owned, walker.frames);
        g_array_append_val(walkers, walker);
    }
    bool pruned = query->show.limit == LIMIT_UNSET && !query->show.json;
    struct tree tree = {
        .part = profile,
        .json = json,
        .query = query,
        .columns = columns_for(profile, profile->metric),
        .smallest = pruned ? counts_get(&profile->totals, profile->metric) / SMALLEST_SHARE : 0,
        .most = query->show.limit > 0 ? (size_t)query->show.limit
                : pruned              ? USUAL_BRANCHES
                                      : SIZE_MAX,
    };
    if (!json) {
        text_print_part(profile, query->show.keys);
        columns_print_titles(&tree.columns);
        print(DIM, bottom_up ? "each frame, then its callers" : "each frame, then what it calls");
        newline();
    }
    show(&tree, walkers, 0, "", true);
}

void view_tree(const struct profile *profile, const struct query *query, bool bottom_up) {
    struct json *json = query->show.json ? json_begin(profile) : NULL;
    if (json)
        json_array(json, "rows");
    else
        (query->show.is_inline ? summary_print_inline : summary_print)(profile);
    g_autoptr(GPtrArray) parts = profile_split(profile, query->show.keys, profile->metric);
    for (guint i = 0; i < parts->len; i++)
        show_part(json, parts->pdata[i], query, bottom_up);
    if (json) {
        json_end_array(json);
        json_end(json);
    }
}
