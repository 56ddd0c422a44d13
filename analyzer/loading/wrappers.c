#include "loading/wrappers.h"

#include "base/patterns.h"
#include "profile/matching.h"

/* These are wrappers whatever their code does: they may keep accounts, retry, copy a text, or carve
 * blocks from larger ones. A compiler may add a suffix such as ".part.0". */
static const char known_names[] =
    "(?:^|::)(?:operator new(?:\\[\\])?"
    "|(?:do_|ruby_)?x[in2]*(?:m|c|z|p|re)alloc(?:z|2|array|_gently)?|x(?:strn?|mem)dup[z0]?"
    "|_?(?:e|safe_|checked_)(?:m|c|re)alloc|_?estrn?dup"
    "|z(?:try)?(?:m|c|re)alloc(?:_usable|_num|_no_tcache|_with_flags)?(?:_internal)?|zstrdup"
    "|(?:re)?palloc(?:0|0?_extended|_aligned|_huge)?|pn?strdup|pg_(?:malloc\\w*|realloc|strdup)"
    "|MemoryContext(?:Alloc\\w*|Strdup)|(?:AllocSet|Generation|Slab|Bump)(?:Alloc\\w*|Realloc)"
    "|g_(?:try_)?(?:m|re)alloc0?(?:_n)?|g_(?:slice|aligned)_alloc0?|g_(?:strn?|mem)dup2?"
    "|sqlite3_(?:m|re)alloc(?:64)?|sqlite3(?:Db|Mem)?(?:Malloc(?:Raw|RawNN|Zero)?|Realloc(?:OrFree)"
    "?"
    "|StrN?Dup)|db(?:MallocRaw|Realloc)Finish"
    "|(?:CRYPTO|av|ngx|apr|luaM)_(?:p?n?|m|p?c|z|re)alloc(?:z|_|_array)?|(?:CRYPTO|av)_strn?dup"
    "|__rust_(?:alloc|alloc_zeroed|realloc))(?:\\.[\\w.]+)?$"
    "|GlobalAlloc(?:>::| for )";

struct wrappers {
    GArray *paths;
    struct symbolizer *symbolizer;
    const struct presentation *show;
    GHashTable *named;    /* by a function's key: whether its name makes it a wrapper */
    GHashTable *passings; /* struct passing by frame */
    GHashTable *results;  /* by path */
    /* By path, from `first_path` on: the path that ends in its outermost named wrapper, or 0. */
    GArray *outermost_named;
    uint32_t first_path;
};

struct wrappers *wrappers_new(GArray *paths, struct symbolizer *symbolizer,
                              const struct presentation *show) {
    struct wrappers wrappers = {.paths = paths,
                                .symbolizer = symbolizer,
                                .show = show,
                                .named = g_hash_table_new(NULL, NULL),
                                .passings = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                .results = g_hash_table_new(NULL, NULL),
                                .outermost_named = g_array_new(false, false, sizeof(uint32_t)),
                                .first_path = paths->len};
    return g_memdup2(&wrappers, sizeof wrappers);
}

void wrappers_free(struct wrappers *wrappers) {
    g_hash_table_unref(wrappers->named);
    g_hash_table_unref(wrappers->passings);
    g_hash_table_unref(wrappers->results);
    g_array_unref(wrappers->outermost_named);
    g_free(wrappers);
}

/* Only --alloc-fn makes a wrapper of a script's function, of a JIT's, or of a runtime's own. */
static bool is_native(const struct frame *frame) {
    return !(frame->traits & (FRAME_SCRIPT | FRAME_COMPILED | FRAME_RUNTIME)) && frame->module &&
           frame->module[0] != '[' && !patterns_match("*.jl", frame->file);
}

static bool has_known_name(const struct frame *frame) {
    static GRegex *known;
    if (!known)
        known = g_regex_new(known_names, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    return frame->name && is_native(frame) && g_regex_match(known, frame->name, 0, NULL);
}

static bool is_named(struct wrappers *wrappers, const struct frame *frame) {
    gpointer key = (gpointer)frame->function_key, answer;
    if (!g_hash_table_lookup_extended(wrappers->named, key, NULL, &answer)) {
        bool named = !wrappers->show->charges_wrappers && has_known_name(frame);
        const GPtrArray *given = wrappers->show->wrappers;
        for (guint i = 0; given && i < given->len && !named; i++)
            named = function_matches(given->pdata[i], frame);
        g_hash_table_insert(wrappers->named, key, answer = GINT_TO_POINTER(named));
    }
    return answer;
}

/* The library's `operator new` calls the user's code only to have it make room, which is no part of
 * the allocation. */
static bool is_new_handler(const GArray *paths, uint32_t path) {
    const struct frame *caller = path_at(paths, path_at(paths, path)->parent)->frame;
    return path_at(paths, path)->own == path && caller->traits & FRAME_LIBRARY &&
           patterns_match("operator new*", caller->name);
}

static uint32_t outermost_named(struct wrappers *wrappers, uint32_t path) {
    GArray *known = wrappers->outermost_named;
    uint32_t first = wrappers->first_path;
    for (uint32_t next = first + known->len; next <= path; next++) {
        const struct path *each = path_at(wrappers->paths, next);
        uint32_t found =
            each->parent < first ? 0 : g_array_index(known, uint32_t, each->parent - first);
        if (found && is_new_handler(wrappers->paths, next))
            found = 0;
        if (!found && each->parent && is_named(wrappers, each->frame))
            found = next;
        g_array_append_val(known, found);
    }
    return path < first ? 0 : g_array_index(known, uint32_t, path - first);
}

static const struct passing *passing_of(struct wrappers *wrappers, const struct frame *frame) {
    struct passing *passing = g_hash_table_lookup(wrappers->passings, frame);
    if (!passing) {
        passing = g_new0(struct passing, 1);
        if (is_native(frame))
            *passing = symbolizer_passing(wrappers->symbolizer, frame);
        g_hash_table_insert(wrappers->passings, (gpointer)frame, passing);
    }
    return passing;
}

/* Returns the arguments of a call that give the size. `inner` has them if the callee is a proved
 * wrapper. Any other callee takes its size first, unless it is given a constant second, as in
 * `allocate(pool, 16)`. */
static unsigned size_arguments(const struct passing *passing, unsigned inner) {
    return passing->callee_sizes     ? passing->callee_sizes
           : inner                   ? inner
           : passing->constants & 2U ? 2U
                                     : 1U;
}

/* How many of a frame's inner neighbors were inlined into the same machine function. */
static size_t depth_in_site(const GArray *paths, uint32_t innermost, uint32_t path) {
    size_t depth = 0;
    for (uint32_t at = innermost; at != path; at = path_at(paths, at)->parent)
        depth++;
    return depth;
}

/* Returns the path that ends in the caller of the wrappers, or `path` if it ends in none. All
 * frames from `named` inward are wrappers already. */
static uint32_t find_caller(struct wrappers *wrappers, uint32_t path, uint32_t named) {
    const GArray *paths = wrappers->paths;
    unsigned inner_sizes = 0;
    uint32_t site = path; /* the innermost frame of the current machine function */
    for (uint32_t at = path;; at = path_at(paths, at)->parent) {
        const struct path *each = path_at(paths, at);
        if (!each->parent || path_at(paths, each->parent)->frame->traits & FRAME_CUT)
            return at;
        const struct passing *passing = passing_of(wrappers, each->frame);
        unsigned sizes = size_arguments(passing, inner_sizes), sources = 0;
        size_t inlined = 0;
        for (int i = 0; i < REGISTER_ARGUMENTS; i++) {
            sources |= sizes & 1U << i ? passing->sources[i] : 0;
            inlined = MAX(inlined, sizes & 1U << i ? passing->inlined[i] : 0U);
        }
        if (!sources && !(named && at >= named) &&
            !(each->frame->inlined && depth_in_site(paths, site, at) < inlined))
            return at;
        if (!each->frame->inlined) {
            inner_sizes = sources;
            site = each->parent;
        }
    }
}

/* False if the frame is certainly no wrapper by its code, whatever it calls. This spares the
 * libraries below the user's code from being decoded. */
static bool may_pass(struct wrappers *wrappers, const struct frame *frame) {
    static const uint8_t none[REGISTER_ARGUMENTS];
    const struct passing *passing = passing_of(wrappers, frame);
    return memcmp(passing->sources, none, sizeof none) != 0 ||
           (frame->inlined && memcmp(passing->inlined, none, sizeof none) != 0);
}

/* Copies the frames of `path` that lie inside `caller`, as frames that are never charged. */
static uint32_t copy_uncharged(GArray *paths, uint32_t path, uint32_t caller) {
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (uint32_t at = path; at != caller; at = path_at(paths, at)->parent)
        g_ptr_array_add(frames, (gpointer)path_at(paths, at)->frame);
    const struct path *outer = path_at(paths, caller);
    struct path copy = {NULL, caller, outer->own, outer->shown ? outer->shown : caller};
    for (guint i = frames->len; i-- > 0; copy.parent = paths->len - 1) {
        copy.frame = frames->pdata[i];
        g_array_append_val(paths, copy);
    }
    return copy.parent;
}

static uint32_t pass_over(struct wrappers *wrappers, uint32_t path) {
    GArray *paths = wrappers->paths;
    uint32_t named = outermost_named(wrappers, path), charged = path_charged(paths, path);
    uint32_t caller = named ? path_at(paths, named)->parent : path;
    if (!wrappers->show->charges_wrappers &&
        (charged > caller || may_pass(wrappers, path_at(paths, charged)->frame)))
        caller = find_caller(wrappers, path, named);
    /* If --own names nothing but a wrapper, the user wants to see that one. */
    bool is_wanted =
        wrappers->show->own && path_at(paths, path)->own && !path_at(paths, caller)->own;
    return charged <= caller || is_wanted ? path : copy_uncharged(paths, path, caller);
}

uint32_t wrappers_pass_over(struct wrappers *wrappers, uint32_t path) {
    uint32_t result =
        GPOINTER_TO_UINT(g_hash_table_lookup(wrappers->results, GUINT_TO_POINTER(path)));
    if (!result && path) {
        result = pass_over(wrappers, path);
        g_hash_table_insert(wrappers->results, GUINT_TO_POINTER(path), GUINT_TO_POINTER(result));
    }
    return result;
}
