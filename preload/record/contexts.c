#include "record/contexts.h"

#include "base/after_fork.h"
#include "record/call.h"
#include "record/events.h"
#include "record/lanes.h"
#include "record/pause.h"
#include "store/catalog.h"
#include "store/file.h"

enum { DEEPEST = 128, LONGEST_NAME = 1024, ROOM = 64 << 10 };

/* All contexts: by a hash of their space, parent and name, and as a list. */
static struct table contexts = {.hash_of = table_hash_of_key};
static struct context *newest;

AFTER_FORK(forget_context_ids) {
    for (struct context *each = newest; each; each = each->older) {
        each->id = 0;
        each->is_marked_missed = false;
    }
}

static struct context *make(unsigned space, struct context *parent, const char *name, size_t size) {
    static uint8_t *at, *end;
    size_t whole = (sizeof(struct context) + size + WORD) & -(size_t)WORD;
    if (!at || (size_t)(end - at) < whole) {
        uint8_t *room = pages_map(ROOM);
        if (!room)
            return NULL;
        at = room;
        end = room + ROOM;
    }
    struct context *context = (struct context *)at;
    at += whole;
    *context =
        (struct context){parent, newest, .depth = parent ? parent->depth + 1 : 1, .space = space};
    memcpy(context->name, name, size);
    STORE(newest, context);
    return context;
}

struct context *context_named(unsigned space, struct context *parent, const char *name,
                              size_t size) {
    size = size < LONGEST_NAME ? size : LONGEST_NAME;
    uint64_t key = XXH3_64bits_withSeed(name, size, (uintptr_t)parent + space);
    struct context *context =
        LOAD(contexts.entries_and_shift) ? (void *)table_get(&contexts, key) : NULL;
    if (likely(context) || !tracer_start() || !catalog_lock())
        return context;
    if (contexts.entries_and_shift || table_reset(&contexts)) {
        context = (void *)table_get(&contexts, key);
        if (!context && (context = make(space, parent, name, size)))
            table_put(&contexts, key, (uintptr_t)context);
    }
    catalog_unlock();
    return context;
}

static void write_record(const struct context *context, uint32_t id, struct field name) {
    CATALOG_WRITE(RECORD_CONTEXT, NUMBER(id),
                  NUMBER(id - (context->parent ? context->parent->id : 0)), NUMBER(context->space),
                  name, NUMBER(context->stamp));
}

/* A context's parent must be announced before it. */
static void announce(struct context *context) {
    while (!context->id) {
        struct context *outermost = context;
        while (outermost->parent && !outermost->parent->id)
            outermost = outermost->parent;
        uint32_t id = file_next_id(ID_CONTEXT);
        outermost->stamp = clock_stamp();
        write_record(outermost, id, TEXT(outermost->name));
        STORE(outermost->id, id);
    }
}

uint32_t context_id(struct context *context) {
    if (!context || tracer_state() == TRACER_UNSTARTED)
        return 0;
    if (!LOAD(context->id) && catalog_lock()) {
        announce(context);
        catalog_unlock();
    }
    return LOAD(context->id);
}

void context_rename(struct context *context, const char *name, size_t size) {
    if (context_id(context) && catalog_lock()) {
        write_record(context, context->id, BYTES(name, size));
        catalog_unlock();
    }
}

void context_switch(enum context_kind kind, struct context *context) {
    if (self.contexts[kind] == context)
        return;
    self.contexts[kind] = context;
    SIGNAL_FENCE();
    thread_expire();
}

struct context *context_begin_job(const char *name, size_t size) {
    struct context *outer = self.contexts[CONTEXT_JOB];
    if (!size || (outer && strncmp(outer->name, name, size) == 0 && !outer->name[size]))
        return outer;
    /* At the greatest depth, a job takes the place of the one that it runs in. */
    struct context *parent = outer && outer->depth == DEEPEST ? outer->parent : outer;
    context_switch(CONTEXT_JOB, context_named(CONTEXT_JOB, parent, name, size));
    return outer;
}

void context_add_fact(const char *lines) {
    if (self.contexts[CONTEXT_JOB] && *lines)
        context_id(context_named(CONTEXT_JOB, self.contexts[CONTEXT_JOB], lines, strlen(lines)));
}

static void (*load_region)(void), (*store_region)(void);

void contexts_share_regions(void (*load)(void), void (*store)(void)) {
    store_region = store;
    STORE(load_region, load);
}

/* How many regions the thread has begun beyond DEEPEST, and not ended. */
static _Thread_local uint64_t too_deep __attribute__((tls_model("initial-exec")));

/* The thread's regions down to this depth were open while it recorded, so their ends are marked
 * even in a pause. */
static _Thread_local uint32_t owed_depth __attribute__((tls_model("initial-exec")));

void context_owe_marks(void) {
    owed_depth = self.contexts[CONTEXT_REGION] ? self.contexts[CONTEXT_REGION]->depth : 0;
}

/* One such mark is enough to tell a reader that the region's figures are not whole. */
static void mark_missed_entry(struct context *region, struct frame caller) {
    if (region && tracer_start() && !LOAD(region->is_marked_missed)) {
        STORE(region->is_marked_missed, true);
        log_mark(MARK_MISSED, caller);
    }
}

/* Begins the region of that name, or with NULL ends the innermost. Returns the region that the
 * thread was in. No CPU sample can load the region between its change and its store. */
static struct context *change_region(const char *name) {
    const struct callee *callee = call_enter_tracer();
    if (LOAD(load_region))
        load_region();
    struct context *outer = self.contexts[CONTEXT_REGION];
    if (name && outer && outer->depth == DEEPEST) {
        static bool said;
        too_deep++;
        if (!__atomic_exchange_n(&said, true, __ATOMIC_RELAXED))
            catalog_note("Regions were nested more than %d deep, and the inner ones are left out. "
                         "Check that each is ended.",
                         DEEPEST);
    } else if (name) {
        context_switch(CONTEXT_REGION, context_named(CONTEXT_REGION, outer, name, strlen(name)));
        context_id(self.contexts[CONTEXT_REGION]); /* so that the trace knows an empty region too */
        if (!all_paused()) {
            log_mark(MARK_BEGIN, CALLER_FRAME);
            context_owe_marks();
        } else {
            mark_missed_entry(self.contexts[CONTEXT_REGION], CALLER_FRAME);
        }
    } else if (too_deep) {
        too_deep--;
    } else if (outer) {
        if (!all_paused() || outer->depth <= owed_depth)
            log_mark(MARK_END, CALLER_FRAME);
        owed_depth = owed_depth < outer->depth ? owed_depth : outer->depth - 1;
        context_switch(CONTEXT_REGION, outer->parent);
    }
    if (LOAD(load_region))
        store_region();
    call_enter(callee);
    return outer;
}

void context_begin_region(const char *name) { change_region(name && *name ? name : "(unnamed)"); }
void context_end_region(void) { change_region(NULL); }
struct context *context_leave_region(void) {
    return change_region(NULL);
}
