#include "loading/worker_stacks.h"

#include "base/containers.h"
#include "base/numbers.h"
#include "profile/inferred.h"
#include "profile/matching.h"
#include "runtimes/pools.h"

/* What follows from a stack's frames, beyond its role. */
struct stack_facts {
    uint64_t lines, own_lines; /* hashes: of all its lines, and of those as far as its own frame */
    bool is_on_thread;         /* it begins where a thread other than the first does */
    bool is_managed;           /* a runtime runs it, or its outer frames are missing */
    bool is_other_phase;       /* it is start-up or compilation */
    bool has_children;
};

/* What the names of one site's frames say. A site is on many stacks, so they are matched once. */
struct site_facts {
    const struct frames *frames;
    uint64_t own, queues, helps; /* a bit for each of the first 64 frames */
    bool continues;
};

struct finder {
    struct symbolizer *symbolizer;
    const struct catalog *catalog;
    const GRegex *own;
    struct stack_role *roles;
    struct stack_facts *stacks;
    struct site_facts *sites;
    GHashTable *library_bits; /* by module */
    GHashTable *line_numbers; /* by line_key */
};

bool worker_stacks_are_possible(const struct catalog *catalog, const struct query *query) {
    return !query->show.no_inference && catalog->threads->len > 2;
}

static uint64_t mix(uint64_t hash, uint64_t more) {
    const uint64_t both[] = {hash, more};
    return XXH3_64bits(both, sizeof both);
}

/* Numbers the keys from 1, in the order in which they are first asked for. */
static uint32_t number_of(GHashTable *numbers, const void *key) {
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
    if (!number) {
        number = g_hash_table_size(numbers) + 1;
        g_hash_table_insert(numbers, (gpointer)key, GUINT_TO_POINTER(number));
    }
    return number;
}

static uint64_t frame_bit(size_t index) { return (uint64_t)1 << MIN(index, 63); }

static const struct site_facts *facts_of_site(struct finder *finder, uint32_t id) {
    struct site_facts *site = &finder->sites[MIN(id, finder->catalog->sites->len)];
    if (site->frames)
        return site;
    site->frames = symbolizer_frames(finder->symbolizer, finder->catalog, id);
    for (size_t i = 0; i < site->frames->count; i++) {
        const struct frame *frame = &site->frames->at[i];
        /* A thread that runs the user's code is no worker, however narrow --own is. */
        if (!(frame->traits & FRAME_LIBRARY) || (finder->own && frame_matches(finder->own, frame)))
            site->own |= frame_bit(i);
        site->queues |= pools_frame_queues(frame) ? frame_bit(i) : 0;
        site->helps |= pools_frame_is_helper(frame) ? frame_bit(i) : 0;
        site->continues |= pools_frame_continues(frame);
    }
    return site;
}

/* A module gets a bit when it is first seen on a thread's stack outside own code. */
static uint64_t library_bit(struct finder *finder, const struct frame *frame, bool may_be_new) {
    if (!frame->module || frame->traits & (FRAME_SYSTEM | FRAME_HOST | FRAME_RUNTIME))
        return 0;
    uint32_t number =
        may_be_new ? number_of(finder->library_bits, frame->module)
                   : GPOINTER_TO_UINT(g_hash_table_lookup(finder->library_bits, frame->module));
    return number ? (uint64_t)1 << number % 64 : 0;
}

static void add_frames(struct finder *finder, struct stack_role *role, struct stack_facts *stack,
                       struct node node) {
    const struct site_facts *site = facts_of_site(finder, node.site);
    role->continues |= site->continues;
    for (size_t i = 0; i < site->frames->count; i++) {
        const struct frame *frame = &site->frames->at[i];
        stack->lines = mix(stack->lines, (uintptr_t)frame->line_key);
        stack->is_managed |= (frame->traits & (FRAME_RUNTIME | FRAME_SCRIPT | FRAME_CUT)) != 0;
        stack->is_other_phase |= (frame->traits & (FRAME_STARTUP | FRAME_COMPILER)) != 0;
        if (site->own & frame_bit(i) && (node.parent || frame->function)) {
            *role = (struct stack_role){.line = number_of(finder->line_numbers, frame->line_key)};
            stack->own_lines = stack->lines;
            stack->is_other_phase = false;
            continue;
        }
        role->libraries |=
            library_bit(finder, frame, stack->is_on_thread && !role->line && !stack->is_managed);
        role->queues = site->queues & frame_bit(i) || (role->queues && site->helps & frame_bit(i));
    }
}

/* Works a node out from its parent, and from the node that its site may name. */
static void classify(struct finder *finder, uint32_t id) {
    struct node node = g_array_index(finder->catalog->nodes, struct node, id);
    struct site site = CATALOG_GET(finder->catalog->sites, struct site, node.site);
    struct stack_role *role = &finder->roles[id];
    struct stack_facts *stack = &finder->stacks[id];
    struct stack_facts placed = *stack;
    *role = finder->roles[node.parent];
    *stack = finder->stacks[node.parent];
    stack->is_on_thread = placed.is_on_thread;
    stack->has_children = placed.has_children;
    if (site.kind == SITE_SCRIPTS || site.kind == SITE_SPAWN) {
        uint32_t other = site.offset < id ? (uint32_t)site.offset : 0;
        if (!role->line || (site.kind == SITE_SCRIPTS && finder->roles[other].line))
            role->line = finder->roles[other].line;
        stack->own_lines = mix(stack->own_lines, finder->stacks[other].own_lines);
        stack->is_other_phase |= finder->stacks[other].is_other_phase;
        stack->is_managed = true;
    } else {
        add_frames(finder, role, stack, node);
    }
    role->is_worker = stack->is_on_thread && !role->line && role->libraries && !stack->is_managed &&
                      !stack->is_other_phase;
}

/* The first thread begins in the program or the loader, and the others in libc. */
static void place_stacks(struct finder *finder) {
    const struct catalog *catalog = finder->catalog;
    for (uint32_t id = 1; id < catalog->nodes->len; id++) {
        struct node node = g_array_index(catalog->nodes, struct node, id);
        struct site site = CATALOG_GET(catalog->sites, struct site, node.site);
        struct code code = CATALOG_GET(catalog->codes, struct code, site.code);
        finder->stacks[node.parent].has_children = true;
        finder->stacks[id].is_on_thread =
            node.parent
                ? finder->stacks[node.parent].is_on_thread
                : code.kind == CODE_MODULE && !(code.flags & (MODULE_PROGRAM | MODULE_LOADER));
    }
}

/* Gives the callers whose stacks agree as far as their own frame one node. Returns false if no
 * caller enters a library of the workers. */
static bool unite_callers(struct finder *finder) {
    g_autoptr(GHashTable) firsts = g_hash_table_new(hash_number, NULL);
    bool has_caller = false;
    for (uint32_t id = 1; id < finder->catalog->nodes->len; id++) {
        struct stack_role *role = &finder->roles[id];
        if (!role->line)
            continue;
        gpointer key = GSIZE_TO_POINTER(finder->stacks[id].own_lines);
        if (finder->stacks[id].is_other_phase)
            role->libraries = 0;
        has_caller |= role->libraries != 0;
        role->caller = GPOINTER_TO_UINT(g_hash_table_lookup(firsts, key));
        if (role->caller)
            continue;
        role->caller = id;
        if (!finder->stacks[id].is_other_phase)
            g_hash_table_insert(firsts, key, GUINT_TO_POINTER(id));
    }
    return has_caller;
}

struct workers *worker_stacks_find(struct symbolizer *symbolizer, const struct catalog *catalog,
                                   const struct query *query) {
    uint32_t count = catalog->nodes->len;
    struct workers *workers = workers_new(count);
    g_autofree struct stack_facts *stacks = g_new0(struct stack_facts, count + 1);
    g_autofree struct site_facts *sites = g_new0(struct site_facts, catalog->sites->len + 1);
    g_autoptr(GHashTable) bits = g_hash_table_new(NULL, NULL), lines = g_hash_table_new(NULL, NULL);
    struct finder finder = {symbolizer, catalog, query->show.own, workers->roles, stacks, sites,
                            bits,       lines};
    place_stacks(&finder);
    /* Most traces have no worker, and then the first thread's frames need no names here. */
    bool has_worker = false;
    for (uint32_t id = 1; id < count; id++) {
        if (stacks[id].is_on_thread)
            classify(&finder, id);
        has_worker |= workers->roles[id].is_worker && !stacks[id].has_children;
    }
    for (uint32_t id = 1; has_worker && id < count; id++)
        classify(&finder, id);
    if (has_worker && unite_callers(&finder))
        return workers;
    workers_free(workers);
    return NULL;
}

void worker_stacks_add(struct catalog *catalog, const struct workers *workers) {
    for (guint i = 0; i < workers->pairs->len; i++) {
        struct worker_pair pair = g_array_index(workers->pairs, struct worker_pair, i);
        struct site site = {
            .offset = pair.caller, .kind = SITE_SPAWN, .known = true, .is_inferred = true};
        struct node node = {pair.worker, catalog->sites->len};
        g_array_append_val(catalog->sites, site);
        g_array_append_val(catalog->nodes, node);
    }
}

void worker_stacks_explain(struct profile *profile) {
    struct counts inferred = {0};
    uint64_t allocations = 0, bytes = 0;
    for (guint i = 0; profile->workers->len && i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        if (bucket_is_inferred(profile, bucket))
            counts_add(&inferred, &bucket->counts);
    }
    for (guint i = 0; i < profile->workers->len; i++) {
        const struct workers *workers = profile->workers->pdata[i];
        allocations += workers->ambiguous_allocations;
        bytes += workers->ambiguous_bytes;
    }
    if (counts_any(&inferred))
        profile_note(profile,
                     "What is marked as inferred ran on worker threads. Its line is inferred from "
                     "what the calling thread was doing (--no-inference turns that off).");
    if (allocations)
        profile_note(profile,
                     "Worker threads made %s allocation%s (%s) while threads on several lines were "
                     "calling their library. Those are charged to none of the lines.",
                     format_count(allocations).text, plural(allocations), format_bytes(bytes).text);
}
