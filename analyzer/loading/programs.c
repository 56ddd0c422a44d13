#include "loading/programs.h"

#include "base/intern.h"
#include "base/patterns.h"

/* Programs whose job is to start others. A compiler's driver is one. */
static const char launchers[] =
    "sh|bash|dash|zsh|ksh|fish|csh|tcsh|busybox|env|time|timeout|nice|nohup|setsid|stdbuf|taskset|"
    "numactl|flock|xargs|sudo|su|runuser|tini|dumb-init|make|gmake|ninja|just|ctest|cargo|rustup|"
    "uv|uvx|pixi|micromamba|mamba|juliaup|julialauncher|mpirun*|mpiexec*|orterun|orted|prterun|"
    "prte|prted|hydra_*|srun|ssh|ccache|collect2|cc|c++|gcc|g++|gfortran|gcc-*|g++-*|*-gcc|*-g++|"
    "*-gcc-*|*-g++-*|*-gfortran*";

static const char *name_of(const struct process *process) {
    const char *path = process->program ? process->program : "unknown", *slash = strrchr(path, '/');
    return intern(slash ? slash + 1 : path);
}

/* Returns the process's parent, or NULL if it began its run. If the parent left no trace, the first
 * process of the run stands in for it. */
static const struct process *parent_of(const GPtrArray *processes, const struct process *child) {
    const struct process *parent = NULL, *first = NULL;
    for (guint i = 0; child->parent_pid && i < processes->len; i++) {
        const struct process *other = processes->pdata[i];
        if (other->run != child->run || other->start_unix_ns >= child->start_unix_ns)
            continue;
        if (!other->parent_pid)
            first = other;
        if (other->pid == child->parent_pid && other->host == child->host &&
            (!parent || other->start_unix_ns > parent->start_unix_ns))
            parent = other;
    }
    return parent ? parent : first;
}

void programs_note_process(struct profile *profile, const struct replayed_trace *replayed,
                           struct memory before) {
    struct process *process = profile->processes->pdata[profile->processes->len - 1];
    process->run = replayed->trace->header.run;
    process->parent_pid = replayed->trace->header.parent_pid;
    process->memory =
        (struct memory){profile->memory.peak_anonymous - before.peak_anonymous,
                        profile->memory.peak_file - before.peak_file, replayed->catalog.allocator};
    process->peak_bytes = replayed->result.peak_bytes;
    process->live_before_bytes = replayed->result.live_before_bytes;
}

static void subtract_memory(struct profile *profile, const struct process *process) {
    struct memory *all = &profile->memory;
    all->peak_anonymous -= process->memory.peak_anonymous;
    all->peak_file -= process->memory.peak_file;
    all->jemalloc.allocated -= process->memory.jemalloc.allocated;
    all->jemalloc.active -= process->memory.jemalloc.active;
    all->jemalloc.resident -= process->memory.jemalloc.resident;
    profile->whole_peak_bytes -= process->peak_bytes;
    profile->live_before_bytes -= process->live_before_bytes;
}

/* Takes out the processes whose program's name is not in the set, with their buckets. Their gaps
 * stay, since a helper that crashed is news too. */
static void keep_programs(struct profile *profile, GHashTable *names) {
    g_autoptr(GHashTable) dropped = g_hash_table_new(NULL, NULL);
    for (guint i = profile->processes->len; i-- > 0;) {
        struct process *process = profile->processes->pdata[i];
        if (g_hash_table_contains(names, name_of(process)))
            continue;
        subtract_memory(profile, process);
        g_hash_table_add(dropped, process);
        g_ptr_array_add(profile->other_processes, g_ptr_array_steal_index(profile->processes, i));
    }
    struct bucket *buckets = (struct bucket *)profile->buckets->data;
    guint remaining = 0;
    for (guint i = 0; i < profile->buckets->len; i++)
        if (!g_hash_table_contains(dropped, buckets[i].process))
            buckets[remaining++] = buckets[i];
    g_array_set_size(profile->buckets, remaining);
}

bool programs_keep_named(struct profile *profile, const char *name, GError **error) {
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) list = g_string_new("");
    for (guint i = 0; i < profile->processes->len; i++) {
        const char *each = name_of(profile->processes->pdata[i]);
        if (g_hash_table_add(names, (gpointer)each))
            g_string_append_printf(list, "%s%s", i ? ", " : "", each);
    }
    if (!g_hash_table_contains(names, intern(name)))
        return FAIL(error, "--program: no process ran '%s'. Name one of: %s%s", name, list->str,
                    profile->has_children ? "." : "; or add --children.");
    g_hash_table_remove_all(names);
    g_hash_table_add(names, (gpointer)intern(name));
    keep_programs(profile, names);
    return true;
}

/* Returns the names of the programs that have something to show. */
static GHashTable *list_busy(const struct profile *profile) {
    GHashTable *names = g_hash_table_new(NULL, NULL);
    const struct process *last = NULL;
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        if (bucket->process != last && bucket->phase == PHASE_PROGRAM)
            g_hash_table_add(names, (gpointer)name_of(last = bucket->process));
    }
    return names;
}

/* A program that allocates nothing is taken for a launcher, whatever its name. */
static bool is_launcher(const struct process *process, GHashTable *busy) {
    const char *name = name_of(process);
    return patterns_match(launchers, name) || !g_hash_table_contains(busy, name);
}

static void sum_others(struct profile *profile, GHashTable *leading, GHashTable *parents) {
    GArray *others = profile->other_programs;
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL); /* by name, and by process */
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct process *process = profile->processes->pdata[i], *root = process;
        const char *name = name_of(process);
        if (g_hash_table_contains(leading, name))
            continue;
        while (g_hash_table_lookup(parents, root))
            root = g_hash_table_lookup(parents, root);
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));
        if (!number)
            number =
                g_array_append_vals(others, &(struct other_program){name, root->trace}, 1)->len;
        g_hash_table_insert(numbers, (gpointer)name, GUINT_TO_POINTER(number));
        g_hash_table_insert(numbers, (gpointer)process, GUINT_TO_POINTER(number));
        g_array_index(others, struct other_program, number - 1).processes++;
    }
    for (guint i = 0; i < profile->buckets->len; i++) {
        const struct bucket *bucket = &g_array_index(profile->buckets, struct bucket, i);
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, bucket->process));
        if (number)
            counts_add(&g_array_index(others, struct other_program, number - 1).counts,
                       &bucket->counts);
    }
    sort_by_counts(others, offsetof(struct other_program, counts), profile->metric);
}

void programs_keep_leading(struct profile *profile) {
    const GPtrArray *processes = profile->processes;
    g_autoptr(GHashTable) busy = list_busy(profile);
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) leading = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < processes->len; i++)
        g_hash_table_insert(parents, processes->pdata[i],
                            (gpointer)parent_of(processes, processes->pdata[i]));
    for (guint i = 0; i < processes->len; i++) {
        const struct process *process = processes->pdata[i],
                             *above = g_hash_table_lookup(parents, process);
        while (above && is_launcher(above, busy))
            above = g_hash_table_lookup(parents, above);
        if (!above && !is_launcher(process, busy))
            g_hash_table_add(leading, (gpointer)name_of(process));
    }
    if (!g_hash_table_size(leading))
        return;
    sum_others(profile, leading, parents);
    keep_programs(profile, leading);
}
