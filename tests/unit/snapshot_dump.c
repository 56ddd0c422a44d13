/* Prints a trace's snapshots, a line for each thing in them, for tests/test_snapshots.py. With a
 * second argument it leaves the pointers out. */
#include <stdio.h>

#include "trace/snapshot.h"

#define EACH(type, name, array)                                                                    \
    for (const type *name = (const void *)(array)->data, *end = name + (array)->len; name < end;   \
         name++)

static void print_pointers(const struct pointer *batch, size_t count, void *unused) {
    for (size_t i = 0; i < count; i++)
        printf("pointer %lu %lu\n", batch[i].place, batch[i].target);
}

static void print_thread(const struct snapshot_thread *thread) {
    printf("thread %u %u %lu %lu %lu %lu %lu\n", thread->tid, thread->stop, thread->stack_pointer,
           thread->stack_start, thread->stack_end, thread->locals_start, thread->locals_end);
    EACH(struct snapshot_register, held, thread->registers)
    printf("register %u %lu %s\n", thread->tid, held->value, held->name);
    EACH(struct snapshot_frame, frame, thread->frames)
    printf("frame %u %lu %lu %u\n", thread->tid, frame->start, frame->end, frame->node);
}

static void print_snapshot(const struct snapshot *snapshot) {
    printf("snapshot %u %u %u %lu\n", snapshot->moment, snapshot_is_exact(snapshot),
           snapshot->knows_pages, snapshot->pointer_count);
    EACH(struct snapshot_mapping, mapping, snapshot->mappings)
    printf("mapping %lu %lu %u %lu %s\n", mapping->start, mapping->end, mapping->kind,
           mapping->resident_bytes, mapping->path);
    EACH(struct page_run, run, snapshot->pages)
    printf("pages %lu %lu %u\n", run->start, run->end, run->state);
    EACH(struct snapshot_thread, thread, snapshot->threads)
    print_thread(thread);
}

int main(int count, char **arguments) {
    struct trace *trace = count > 1 ? trace_open(arguments[1], NULL) : NULL;
    if (!trace)
        return 2;
    g_autoptr(GPtrArray) snapshots = snapshots_read(trace, NULL);
    bool is_sound = true;
    for (guint i = 0; i < snapshots->len; i++) {
        print_snapshot(snapshots->pdata[i]);
        if (count == 2)
            is_sound &= snapshot_each_pointer(snapshots->pdata[i], trace, print_pointers, NULL);
    }
    is_sound &= !trace->damaged_parts;
    trace_close(trace);
    return !is_sound;
}
