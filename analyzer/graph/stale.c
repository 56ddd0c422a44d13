#include "graph/stale.h"

#include "trace/events.h"

struct sieve {
    const struct root_edge *roots;
    guint count;
    /* By root, and one more: its own index until it is dropped, and then that of a later root. */
    guint *next;
};

static guint first_kept(const struct sieve *sieve, guint index) {
    guint *next = sieve->next;
    while (next[index] != index)
        index = next[index] = next[next[index]];
    return index;
}

static void drop_range(const struct sieve *sieve, uint64_t address, uint64_t size) {
    guint low = 0, high = sieve->count;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (sieve->roots[middle].place < address)
            low = middle + 1;
        else
            high = middle;
    }
    for (guint i = first_kept(sieve, low);
         i < sieve->count && sieve->roots[i].place - address < size; i = first_kept(sieve, i))
        sieve->next[i] = i + 1;
}

static bool makes_followed_block(const struct catalog *catalog, const struct event *event) {
    unsigned flags = CATALOG_GET(catalog->heaps, struct heap, event->heap).flags;
    return !event->is_free && !event->mark && !event->cpu_sample && !event->argument &&
           event->address &&
           (flags & (HEAP_FREES_KNOWN | HEAP_RANGES | HEAP_COLLECTED)) == HEAP_FREES_KNOWN;
}

void stale_roots_drop(GArray *roots, struct trace *trace, const struct catalog *catalog,
                      uint64_t stamp) {
    if (!roots->len)
        return;
    struct root_edge *all = (struct root_edge *)roots->data;
    g_autofree guint *next = g_new(guint, roots->len + 1);
    for (guint i = 0; i <= roots->len; i++)
        next[i] = i;
    struct sieve sieve = {all, roots->len, next};
    struct event_reader *reader = event_reader_new(trace, 0);
    const struct event *events[EVENT_BATCH];
    for (size_t count; (count = event_reader_next(reader, events)) && events[0]->stamp <= stamp;)
        for (size_t i = 0; i < count && events[i]->stamp <= stamp; i++)
            if (makes_followed_block(catalog, events[i]))
                drop_range(&sieve, events[i]->address, events[i]->size);
    event_reader_free(reader);
    guint remaining = 0;
    for (guint i = 0; i < roots->len; i++)
        if (next[i] == i || all[i].root != ROOT_OTHER)
            all[remaining++] = all[i];
    g_array_set_size(roots, remaining);
}
