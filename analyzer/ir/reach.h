/* Works out whether a call can reach an allocator, from the IR alone. */
#ifndef ANALYZER_IR_REACH_H
#define ANALYZER_IR_REACH_H

#include "ir/ir.h"
#include "runtimes/runtimes.h"

/* A function has the highest of the levels of its calls. */
enum reach_level { REACH_NOTHING, REACH_UNKNOWN, REACH_WHEN_THROWING, REACH_ALLOCATOR };

struct reach {
    enum reach_level level;
    const struct call_rule *rule;       /* what the runtimes know of the callee */
    const struct ir_function *function; /* the callee's IR, if that is at hand */
    const char *cause; /* the allocator or unknown function at the end of the way */
};

struct call_graph;

struct call_graph *call_graph_new(const struct ir *ir);
void call_graph_free(struct call_graph *graph);

/* Parses `function` and all that it can call, and works out what they reach. */
bool call_graph_add(struct call_graph *graph, struct ir_function *function, GError **error);

/* Returns what the call reaches. `caller` must have been added to the graph. */
struct reach call_graph_reach(struct call_graph *graph, const struct ir_function *caller,
                              const struct ir_instruction *call);

#endif
