#include "ir/reach.h"

struct caller {
    struct vertex *vertex;
    bool leads_to_throw;
};

struct vertex {
    enum reach_level level;
    const char *cause;
    GArray *callers; /* or NULL */
};

struct call_graph {
    const struct ir *ir;
    GHashTable *vertices; /* by function */
    GHashTable *by_name;  /* functions by the name that their language gives them, once needed */
};

static void vertex_free(gpointer pointer) {
    g_clear_pointer(&((struct vertex *)pointer)->callers, g_array_unref);
    g_free(pointer);
}

struct call_graph *call_graph_new(const struct ir *ir) {
    struct call_graph graph = {ir, g_hash_table_new_full(NULL, NULL, NULL, vertex_free)};
    return g_memdup2(&graph, sizeof graph);
}

void call_graph_free(struct call_graph *graph) {
    g_hash_table_unref(graph->vertices);
    g_clear_pointer(&graph->by_name, g_hash_table_unref);
    g_free(graph);
}

/* Finds a function by its name in its own language. NULL if no function or several have that
 * name. */
static struct ir_function *function_named(struct call_graph *graph, const char *symbol) {
    if (!graph->by_name) {
        graph->by_name = g_hash_table_new(NULL, NULL);
        for (guint i = 0; i < graph->ir->functions->len; i++) {
            struct ir_function *function = graph->ir->functions->pdata[i];
            gpointer name = (gpointer)runtimes_function_of(function->symbol);
            g_hash_table_insert(graph->by_name, name,
                                g_hash_table_contains(graph->by_name, name) ? NULL : function);
        }
    }
    return g_hash_table_lookup(graph->by_name, runtimes_callee_name(symbol));
}

/* Finds the callee's IR. If several modules define the symbol, the caller's own module wins. */
static struct ir_function *definition_of(struct call_graph *graph, const struct ir_function *caller,
                                         const char *symbol, const struct call_rule *rule) {
    struct ir_function *any = g_hash_table_lookup(graph->ir->by_symbol, symbol);
    for (struct ir_function *each = any; each; each = each->namesake)
        if (each->module == caller->module)
            return each;
    return !any && rule->kind == CALL_BY_NAME ? function_named(graph, symbol) : any;
}

struct reach call_graph_reach(struct call_graph *graph, const struct ir_function *caller,
                              const struct ir_instruction *call) {
    struct reach reach = {REACH_UNKNOWN, runtimes_call(call->callee), NULL, call->callee};
    enum call_kind kind = reach.rule->kind;
    if (kind != CALL_ALLOCATES && call->callee && !call->indirect)
        reach.function = definition_of(graph, caller, call->callee, reach.rule);
    const struct vertex *vertex = g_hash_table_lookup(graph->vertices, reach.function);
    if (vertex) {
        reach.level = vertex->level;
        reach.cause = vertex->cause;
    } else if (kind == CALL_ALLOCATES || kind == CALL_MAY_ALLOCATE || kind == CALL_DISPATCHES) {
        reach.level = REACH_ALLOCATOR;
    } else if (kind == CALL_THROWS || kind == CALL_HARMLESS) {
        reach.level =
            kind == CALL_THROWS && reach.rule->meaning ? REACH_WHEN_THROWING : REACH_NOTHING;
    }
    return reach;
}

static struct vertex *vertex_for(struct call_graph *graph, const struct ir_function *function,
                                 GPtrArray *unvisited) {
    struct vertex *vertex = g_hash_table_lookup(graph->vertices, function);
    if (!vertex) {
        vertex = g_new0(struct vertex, 1);
        g_hash_table_insert(graph->vertices, (gpointer)function, vertex);
        g_ptr_array_add(unvisited, (gpointer)function);
    }
    return vertex;
}

static void raise_level(struct caller caller, enum reach_level level, const char *cause,
                        GPtrArray *raised) {
    if (caller.leads_to_throw)
        level = MIN(level, REACH_WHEN_THROWING);
    if (level <= caller.vertex->level)
        return;
    caller.vertex->level = level;
    caller.vertex->cause = cause;
    g_ptr_array_add(raised, caller.vertex);
}

static void visit(struct call_graph *graph, const struct ir_function *function,
                  GPtrArray *unvisited, GPtrArray *raised) {
    struct vertex *vertex = g_hash_table_lookup(graph->vertices, function);
    for (guint i = 0; i < function->instructions->len; i++) {
        const struct ir_instruction *call =
            &g_array_index(function->instructions, struct ir_instruction, i);
        if (call->kind != IR_CALL)
            continue;
        struct caller caller = {vertex, call->leads_to_throw};
        struct reach reach = call_graph_reach(graph, function, call);
        if (reach.function) {
            struct vertex *callee = vertex_for(graph, reach.function, unvisited);
            if (!callee->callers)
                callee->callers = g_array_new(false, false, sizeof caller);
            g_array_append_val(callee->callers, caller);
            reach.level = callee->level;
            reach.cause = callee->cause;
        }
        raise_level(caller, reach.level, reach.cause, raised);
    }
}

bool call_graph_add(struct call_graph *graph, struct ir_function *function, GError **error) {
    g_autoptr(GPtrArray) unvisited = g_ptr_array_new();
    g_autoptr(GPtrArray) raised = g_ptr_array_new();
    vertex_for(graph, function, unvisited);
    for (guint i = 0; i < unvisited->len; i++) {
        if (!ir_parse(unvisited->pdata[i], error))
            return false;
        visit(graph, unvisited->pdata[i], unvisited, raised);
    }
    for (guint i = 0; i < raised->len; i++) {
        const struct vertex *callee = raised->pdata[i];
        for (guint n = 0; callee->callers && n < callee->callers->len; n++)
            raise_level(g_array_index(callee->callers, struct caller, n), callee->level,
                        callee->cause, raised);
    }
    return true;
}
