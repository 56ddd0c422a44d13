#include "replay/workers.h"

#include "base/containers.h"
#include "replay/blocks.h"

/* Tasks in a row from one line are stored as one, so few traces come near this limit. Beyond it,
 * only the other rules apply. */
enum { MOST_TASKS = 1 << 20 };

/* A caller's stay on one line. */
struct call {
    uint64_t stamp, libraries;
    uint32_t node, thread, region;
};

struct task {
    uint64_t queued, freed; /* stamps */
    uint32_t node, thread, region;
};

/* Tasks in the order in which they were freed. */
struct task_list {
    GArray *tasks; /* NULL if there is none */
    guint next;
    guint lead;     /* of the last task's line in its vote */
    bool is_ending; /* no worker of the list has allocated since the last task was freed */
};

struct thread_role {
    struct call call;
    struct task_list tasks;
    uint64_t last_stamp;   /* of its last event in the trace */
    uint64_t taken_blocks; /* how many blocks of callers it freed while it was a worker */
    uint32_t region;       /* the one that it is in now */
    bool is_main, is_working, is_listed;
};

/* Rule 2's answer for a set of libraries. It holds until a call changes, or until `expiry`. */
struct verdict {
    uint64_t libraries, expiry;
    const struct call *call;
    bool is_valid, is_ambiguous;
};

struct inference {
    struct workers *workers;
    const struct catalog *catalog;
    struct thread_role *threads;
    uint32_t thread_count;
    GPtrArray *callers;    /* the threads whose call is in some library of the workers */
    struct call wakes[64]; /* the latest wake from within each library, by its bit */
    struct task_list all_tasks;
    guint task_count;
    struct verdict verdict;
    struct event copies[EVENT_BATCH];
};

struct workers *workers_new(uint32_t node_count) {
    struct workers workers = {node_count, g_new0(struct stack_role, node_count + 1),
                              g_array_new(false, false, sizeof(struct worker_pair)),
                              g_hash_table_new(hash_number, NULL)};
    return g_memdup2(&workers, sizeof workers);
}

void workers_free(struct workers *workers) {
    if (!workers)
        return;
    g_free(workers->roles);
    g_array_unref(workers->pairs);
    g_hash_table_unref(workers->pair_nodes);
    g_free(workers);
}

static const struct stack_role *role_of(const struct inference *inference, uint32_t node) {
    return &inference->workers->roles[MIN(node, inference->workers->node_count)];
}

static struct thread_role *thread_of(const struct inference *inference, uint32_t id) {
    return &inference->threads[MIN(id, inference->thread_count)];
}

/* ---- The first reading, which finds the tasks ---- */

/* Makes the list's last two tasks one, if they are alike and were queued at the same time. */
static void join_last_tasks(struct inference *inference, GArray *tasks) {
    struct task *two = tasks->len > 1 ? &g_array_index(tasks, struct task, tasks->len - 2) : NULL;
    if (two && two[0].node == two[1].node && two[0].thread == two[1].thread &&
        two[0].region == two[1].region && two[1].queued <= two[0].freed) {
        two[0].freed = two[1].freed;
        g_array_set_size(tasks, tasks->len - 1);
        inference->task_count--;
    }
}

/* When work ends, its worker may also free a few blocks of earlier work, and of the work that
 * waited for it. So tasks that are freed with no allocation in between count as one, whose line
 * is chosen by a majority vote. */
static void add_task(struct inference *inference, struct task_list *list, struct task task) {
    if (!list->tasks)
        list->tasks = g_array_new(false, false, sizeof task);
    if (list->is_ending) {
        struct task *last = &g_array_index(list->tasks, struct task, list->tasks->len - 1);
        if (task.node == last->node) {
            list->lead++;
        } else if (list->lead) {
            list->lead--;
        } else if (task.queued < last->freed) {
            task.freed = last->freed;
            *last = task;
            list->lead = 1;
        }
        return;
    }
    join_last_tasks(inference, list->tasks);
    if (inference->task_count == MOST_TASKS)
        return;
    inference->task_count++;
    g_array_append_val(list->tasks, task);
    list->is_ending = true;
    list->lead = 1;
}

/* The live blocks that callers allocated inside the workers' libraries. A block's `size` holds the
 * stamp of its allocation, and its `cell` the node. For a task, `regions` has the region as well.
 */
struct survey {
    struct blocks blocks, regions;
};

static void survey_free(struct inference *inference, struct survey *survey,
                        const struct event *event) {
    struct thread_role *thread = thread_of(inference, event->thread);
    struct block block = blocks_take(&survey->blocks, event->address);
    if (!block.address)
        return;
    const struct stack_role *role = role_of(inference, block.cell);
    uint32_t region = role->queues ? blocks_take(&survey->regions, event->address).cell : 0;
    if (!thread->is_working || block.thread == event->thread)
        return;
    thread->taken_blocks++;
    if (!role->queues)
        return;
    struct task task = {block.size, event->stamp, role->caller, block.thread, region};
    add_task(inference, &thread->tasks, task);
    add_task(inference, &inference->all_tasks, task);
}

static void survey_event(struct inference *inference, struct survey *survey,
                         const struct event *event) {
    struct thread_role *thread = thread_of(inference, event->thread);
    thread->last_stamp = event->stamp;
    if (event->mark || event->argument || event->cpu_sample || !event->address)
        return;
    if (event->is_free)
        return survey_free(inference, survey, event);
    const struct stack_role *role = role_of(inference, event->node);
    thread->is_working = !role->line && !thread->is_main;
    thread->tasks.is_ending = false;
    inference->all_tasks.is_ending &= !role->continues;
    struct heap heap = CATALOG_GET(inference->catalog->heaps, struct heap, event->heap);
    if (!role->line || !role->libraries || !(heap.flags & HEAP_FREES_KNOWN))
        return;
    blocks_put(&survey->blocks,
               (struct block){event->address, event->stamp, event->node, {event->thread}});
    if (role->queues)
        blocks_put(&survey->regions,
                   (struct block){event->address, 0, event->contexts[CONTEXT_REGION]});
}

struct inference *inference_new(struct workers *workers, struct trace *trace,
                                const struct catalog *catalog, uint64_t from) {
    struct inference *inference = g_new0(struct inference, 1);
    inference->workers = workers;
    inference->catalog = catalog;
    inference->thread_count = catalog->threads->len;
    inference->threads = g_new0(struct thread_role, inference->thread_count + 1);
    inference->callers = g_ptr_array_new();
    for (uint32_t i = 0; i < inference->thread_count; i++)
        inference->threads[i].is_main =
            g_array_index(catalog->threads, struct thread, i).tid == trace->header.pid;
    workers->ambiguous_allocations = workers->ambiguous_bytes = 0;

    /* The replay reads the same segments, and counts their damage then. */
    struct trace uncounted = *trace;
    struct survey survey = {0};
    struct event_reader *reader = event_reader_new(&uncounted, from);
    const struct event *events[EVENT_BATCH];
    for (size_t count; (count = event_reader_next(reader, events));)
        for (size_t i = 0; i < count; i++)
            survey_event(inference, &survey, events[i]);
    event_reader_free(reader);
    blocks_deinit(&survey.blocks);
    blocks_deinit(&survey.regions);
    return inference;
}

void inference_free(struct inference *inference) {
    if (!inference)
        return;
    for (uint32_t i = 0; i <= inference->thread_count; i++)
        g_clear_pointer(&inference->threads[i].tasks.tasks, g_array_unref);
    g_clear_pointer(&inference->all_tasks.tasks, g_array_unref);
    g_ptr_array_unref(inference->callers);
    g_free(inference->threads);
    g_free(inference);
}

/* ---- The replay ---- */

static void see_caller(struct inference *inference, struct thread_role *thread,
                       const struct stack_role *role, const struct event *event) {
    struct call *call = &thread->call;
    bool stays =
        role->line == role_of(inference, call->node)->line && thread->region == call->region;
    uint64_t libraries = role->libraries | (stays ? call->libraries : 0);
    inference->verdict.is_valid &= libraries == call->libraries && (stays || !libraries);
    *call = (struct call){event->stamp, libraries, role->caller, event->thread, thread->region};
    if (libraries && !thread->is_listed) {
        thread->is_listed = true;
        g_ptr_array_add(inference->callers, thread);
    }
    for (uint64_t bits = event->mark ? role->libraries : 0; bits; bits &= bits - 1)
        inference->wakes[__builtin_ctzll(bits)] = *call;
}

/* Rule 1. */
static bool find_task(struct task_list *list, uint64_t stamp, struct call *found) {
    for (; list->tasks && list->next < list->tasks->len; list->next++) {
        struct task task = g_array_index(list->tasks, struct task, list->next);
        if (task.freed < stamp)
            continue;
        *found = (struct call){.node = task.node, .thread = task.thread, .region = task.region};
        return task.queued <= stamp;
    }
    return false;
}

/* Rule 2. A caller that has no later event may have ended, so it yields to any that has one. */
static struct verdict judge_callers(struct inference *inference, uint64_t libraries,
                                    uint64_t stamp) {
    struct verdict verdict = {libraries, UINT64_MAX, .is_valid = true};
    const struct call *silent = NULL;
    for (guint i = inference->callers->len; i-- > 0;) {
        struct thread_role *thread = inference->callers->pdata[i];
        const struct call *call = &thread->call;
        bool is_silent = thread->last_stamp < stamp && !thread->is_main;
        bool matches = call->libraries & libraries;
        if (matches && is_silent && (!silent || silent->stamp < call->stamp)) {
            silent = call;
        } else if (!call->libraries || (matches && is_silent)) {
            thread->is_listed = false;
            g_ptr_array_remove_index_fast(inference->callers, i);
        } else if (matches) {
            verdict.is_ambiguous |= verdict.call && role_of(inference, verdict.call->node)->line !=
                                                        role_of(inference, call->node)->line;
            if (!verdict.call || verdict.call->stamp < call->stamp)
                verdict.call = call;
            if (!thread->is_main)
                verdict.expiry = MIN(verdict.expiry, thread->last_stamp);
        }
    }
    if (silent && (!verdict.call || verdict.call->stamp < silent->stamp)) {
        verdict.is_ambiguous |= verdict.call && role_of(inference, verdict.call->node)->line !=
                                                    role_of(inference, silent->node)->line;
        verdict.call = silent;
    }
    return verdict;
}

/* Rule 3. A thread frees one block of its maker even if it takes no work: its own start. */
static bool find_wake(const struct inference *inference, const struct thread_role *worker,
                      uint64_t libraries, struct call *found) {
    *found = (struct call){0};
    for (uint64_t bits = worker->taken_blocks > 1 ? libraries : 0; bits; bits &= bits - 1)
        if (inference->wakes[__builtin_ctzll(bits)].stamp > found->stamp)
            *found = inference->wakes[__builtin_ctzll(bits)];
    return found->node;
}

static bool find_call(struct inference *inference, struct thread_role *worker,
                      const struct stack_role *role, const struct event *event,
                      struct call *found) {
    if (find_task(role->continues ? &inference->all_tasks : &worker->tasks, event->stamp, found))
        return true;
    struct verdict *verdict = &inference->verdict;
    if (!verdict->is_valid || verdict->libraries != role->libraries ||
        verdict->expiry < event->stamp)
        *verdict = judge_callers(inference, role->libraries, event->stamp);
    if (verdict->is_ambiguous) {
        inference->workers->ambiguous_allocations += !event->cpu_sample;
        inference->workers->ambiguous_bytes += event->cpu_sample ? 0 : event->size;
        return false;
    }
    if (!verdict->call)
        return find_wake(inference, worker, role->libraries, found);
    *found = *verdict->call;
    return true;
}

static uint32_t node_for(struct workers *workers, struct worker_pair pair) {
    gpointer key = GSIZE_TO_POINTER((uint64_t)pair.worker << 32 | pair.caller);
    uint32_t node = GPOINTER_TO_UINT(g_hash_table_lookup(workers->pair_nodes, key));
    if (!node) {
        node = workers->node_count + workers->pairs->len;
        g_array_append_val(workers->pairs, pair);
        g_hash_table_insert(workers->pair_nodes, key, GUINT_TO_POINTER(node));
    }
    return node;
}

static uint32_t region_around(const struct inference *inference, uint32_t region) {
    return CATALOG_GET(inference->catalog->contexts, struct context, region).parent;
}

/* Returns the innermost region of the call that its thread has not left since. */
static uint32_t open_region(const struct inference *inference, const struct call *call) {
    uint32_t then = call->region, now = thread_of(inference, call->thread)->region;
    while (then != now) {
        uint32_t *inner = then > now ? &then : &now;
        *inner = region_around(inference, *inner);
    }
    return then;
}

void inference_apply(struct inference *inference, const struct event **events, size_t count) {
    struct workers *workers = inference->workers;
    for (size_t i = 0; i < count; i++) {
        const struct event *event = events[i];
        if (event->is_free || event->argument)
            continue;
        struct thread_role *thread = thread_of(inference, event->thread);
        const struct stack_role *role = role_of(inference, event->node);
        struct event *copy = &inference->copies[i];
        struct call call;
        thread->region = event->contexts[CONTEXT_REGION];
        if (event->mark == MARK_END)
            thread->region = region_around(inference, thread->region);
        if (G_UNLIKELY(event->node >= workers->node_count)) {
            /* A node that the catalog lacks must not be taken for a new one. */
            *copy = *event;
            copy->node = UINT32_MAX;
            events[i] = copy;
        } else if (role->line) {
            see_caller(inference, thread, role, event);
        } else if (role->is_worker && !thread->is_main && !event->mark) {
            if (thread->call.libraries)
                see_caller(inference, thread, role_of(inference, 0), event);
            if (!find_call(inference, thread, role, event, &call))
                continue;
            *copy = *event;
            copy->node = node_for(workers, (struct worker_pair){event->node, call.node});
            if (!thread->region)
                copy->contexts[CONTEXT_REGION] = open_region(inference, &call);
            events[i] = copy;
        }
    }
}
