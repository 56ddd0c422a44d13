#include "analyses/specializations.h"

#include "base/containers.h"
#include "base/intern.h"
#include "runtimes/runtimes.h"

/* Where one job's counts go. */
struct placement {
    struct specialization *specialization;
    struct caller *caller;
    const struct specialization *batch; /* that of the outermost job around it */
};

struct pair {
    const void *first, *second;
};

DEFINE_KEY_FUNCTIONS(pair)

static void specialization_free(gpointer pointer) {
    g_clear_pointer(&((struct specialization *)pointer)->constants, g_array_unref);
    g_free(pointer);
}

static void caller_free(gpointer pointer) {
    struct caller *caller = pointer;
    g_ptr_array_unref(caller->callees);
    g_hash_table_unref(caller->specializations);
    g_free(caller);
}

static struct caller *add_caller(struct specializations *all, struct caller *outer,
                                 const char *name) {
    struct caller *caller = g_new(struct caller, 1);
    *caller = (struct caller){name, outer, .callees = g_ptr_array_new(),
                              .specializations = g_hash_table_new(NULL, NULL)};
    g_ptr_array_add(all->callers, caller);
    if (outer)
        g_ptr_array_add(outer->callees, caller);
    return caller;
}

void specializations_init(struct specializations *all) {
    *all = (struct specializations){.all = g_ptr_array_new_with_free_func(specialization_free),
                                    .callers = g_ptr_array_new_with_free_func(caller_free),
                                    .by_symbol = g_hash_table_new(NULL, NULL),
                                    .placements = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    all->root = add_caller(all, NULL, NULL);
}

void specializations_deinit(struct specializations *all) {
    g_ptr_array_unref(all->all);
    g_ptr_array_unref(all->callers);
    g_hash_table_unref(all->by_symbol);
    g_hash_table_unref(all->placements);
}

/* A function that calls another of its own name, as methods often do, stays one node. */
static struct caller *callee_named(struct specializations *all, struct caller *outer,
                                   const char *name) {
    for (guint i = 0; outer->name != name && i < outer->callees->len; i++)
        if (((struct caller *)outer->callees->pdata[i])->name == name)
            return outer->callees->pdata[i];
    return outer->name == name ? outer : add_caller(all, outer, name);
}

/* Turns "Tuple{typeof(f), Int64}" into "f(Int64)". A callable's type is kept if it tells
 * specializations apart. */
static const char *julia_signature(const char *name, const char *recorded) {
    const char *tuple = runtimes_type_name("julia", recorded);
    if (!g_str_has_prefix(tuple, "Tuple{"))
        return intern_printf("%s(%s)", name, tuple);
    const char *callable = tuple + strlen("Tuple{"), *end = callable;
    for (int depth = 0; *end && (depth || !strchr(",}", *end)); end++)
        depth += (*end == '{' || *end == '(') - (*end == '}' || *end == ')');
    const char *arguments = end + strspn(end, ", "), *close = end;
    for (int depth = 0; *close && (depth || *close != '}'); close++)
        depth += (*close == '{') - (*close == '}');
    int size = (int)(end - callable), length = (int)(MAX(close, arguments) - arguments);
    const char *rest = *close ? close + 1 : "", *cut = *close ? "" : "…";
    if (g_str_has_prefix(callable, "Type{") && end[-1] == '}')
        return intern_printf("%.*s(%.*s%s)%s", size - 6, callable + 5, length, arguments, cut,
                             rest);
    if (memchr(callable, '{', (size_t)size))
        return intern_printf("(::%.*s)(%.*s%s)%s", size, callable, length, arguments, cut, rest);
    return intern_printf("%s(%.*s%s)%s", name, length, arguments, cut, rest);
}

static void add_constant(struct specialization *specialization, const char *fact) {
    char *rest;
    struct constant constant = {.bytes = g_ascii_strtoull(fact, &rest, 10)};
    constant.copies = g_ascii_strtoull(rest, &rest, 10);
    constant.name = intern(rest + (*rest == ' '));
    if (!specialization->constants)
        specialization->constants = g_array_new(false, false, sizeof constant);
    g_array_append_val(specialization->constants, constant);
}

static void add_facts(struct specializations *all, struct specialization *specialization,
                      const struct job *job, GHashTable *by_recorded) {
    const char *fact, *name = specialization->name;
    if ((fact = job_fact(job, "at")))
        specialization->place = fact;
    if (!specialization->signature && (fact = job_fact(job, "types")))
        specialization->signature = julia_signature(name, fact);
    if ((fact = job_fact(job, "arguments"))) {
        specialization->signature = intern_printf("%s(%s)", name, fact);
        specialization->has_code = true;
    }
    if ((fact = job_fact(job, "symbol"))) {
        g_hash_table_insert(by_recorded, (gpointer)fact, specialization);
        g_hash_table_insert(all->by_symbol, (gpointer)fact, specialization);
        specialization->has_code = true;
    }
    if ((fact = job_fact(job, "constant")))
        add_constant(specialization, fact);
}

/* Returns a placement for each job of a trace. An outer job comes before those inside it. */
static struct placement *place_jobs(struct specializations *all, const struct job *jobs) {
    struct placement *placements = g_new0(struct placement, jobs->count);
    g_autoptr(GHashTable) by_recorded = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) callers = g_hash_table_new_full(hash_pair, equal_pair, g_free, NULL);
    for (size_t i = 0; i < jobs->count; i++) {
        const struct job *job = &jobs[i];
        struct placement outer = job->outer ? placements[job->outer - jobs] : (struct placement){0};
        if (!outer.caller)
            outer.caller = all->root;
        placements[i] = outer;
        if (job->facts && outer.specialization)
            add_facts(all, outer.specialization, job, by_recorded);
        if (!job->name)
            continue;
        struct specialization *specialization = g_hash_table_lookup(by_recorded, job->recorded);
        if (!specialization) {
            specialization = g_memdup2(&(struct specialization){job->name}, sizeof *specialization);
            g_ptr_array_add(all->all, specialization);
            g_hash_table_insert(by_recorded, (gpointer)job->recorded, specialization);
        }
        struct pair key = {outer.batch ? outer.batch : specialization, specialization};
        struct caller *caller = g_hash_table_lookup(callers, &key);
        if (!caller) {
            caller = callee_named(all, outer.caller, specialization->name);
            g_hash_table_insert(callers, g_memdup2(&key, sizeof key), caller);
            g_hash_table_add(caller->specializations, specialization);
        }
        placements[i] = (struct placement){specialization, caller, key.first};
    }
    return placements;
}

const struct caller *specializations_add(struct specializations *all, const struct bucket *bucket) {
    const struct job *jobs = bucket->job->first;
    struct placement *placements = g_hash_table_lookup(all->placements, jobs);
    if (!placements) {
        placements = place_jobs(all, jobs);
        g_hash_table_insert(all->placements, (gpointer)jobs, placements);
    }
    struct placement placement = placements[bucket->job - jobs];
    /* All that allocated caused a collection, and not only the job that it interrupted. */
    if (bucket->collects)
        placement = (struct placement){
            .caller = callee_named(all, all->root, intern("[garbage collection]"))};
    if (placement.specialization)
        counts_add(&placement.specialization->own, &bucket->counts);
    counts_add(&placement.caller->own, &bucket->counts);
    for (struct caller *caller = placement.caller; caller; caller = caller->outer)
        counts_add(&caller->with_callees, &bucket->counts);
    return placement.caller;
}

void specializations_sort(struct specializations *all, enum metric metric) {
    sort_pointers_by_counts(all->all, offsetof(struct specialization, own), metric);
    for (guint i = 0; i < all->callers->len; i++)
        sort_pointers_by_counts(((struct caller *)all->callers->pdata[i])->callees,
                                offsetof(struct caller, with_callees), metric);
}
