/* Infers which line of own code set a worker thread working. A worker is a thread whose stack has
 * no own code, and a caller is a thread whose stack has some. The first rule that applies decides:
 *
 *  1. A caller queued a task, which the worker is running. A task is a block that was allocated by
 *     a function that queues work, and a worker frees it once the work is done. So the work belongs
 *     to the task that the worker frees next, if that task exists already.
 *  2. A caller was last seen in a library that is on the worker's stack. If callers on different
 *     lines were, the allocation is only counted as ambiguous.
 *  3. The callers have moved on, but one of them woke a thread from within such a library, and the
 *     worker is known to take blocks from callers.
 *
 * An event whose caller is inferred gets a new node, which stands for the pair of stacks. */
#ifndef ANALYZER_REPLAY_WORKERS_H
#define ANALYZER_REPLAY_WORKERS_H

#include "trace/catalog.h"
#include "trace/events.h"

/* What the inference knows of one node's stack. */
struct stack_role {
    /* A bit for each library that workers run. A caller has those inside its own frame. */
    uint64_t libraries;
    uint32_t line;   /* a number for the innermost line of own code; 0 if there is none */
    uint32_t caller; /* one node for all the stacks that agree as far as that line */
    bool is_worker;
    bool queues;    /* a caller's stack that allocates a task */
    bool continues; /* a worker's stack that carries on a task which another worker began */
};

struct worker_pair {
    uint32_t worker, caller; /* nodes */
};

/* Replays of one trace share this, and so agree on the new nodes. */
struct workers {
    uint32_t node_count;      /* of the catalog, before any new nodes */
    struct stack_role *roles; /* by node */
    GArray *pairs;            /* pair N is node `node_count + N` */
    GHashTable *pair_nodes;
    uint64_t ambiguous_allocations, ambiguous_bytes; /* in the latest replay */
};

/* All roles start as zeros. */
struct workers *workers_new(uint32_t node_count);
void workers_free(struct workers *workers);

/* The state of the inference during one replay. */
struct inference;

/* Reads the trace once from the stamp `from`, to find the tasks. */
struct inference *inference_new(struct workers *workers, struct trace *trace,
                                const struct catalog *catalog, uint64_t from);
void inference_free(struct inference *inference);

/* Takes the next batch of events. Each worker's event whose caller is inferred is replaced by a
 * copy with the new node and the caller's region, which lasts until the next call. */
void inference_apply(struct inference *inference, const struct event **events, size_t count);

#endif
