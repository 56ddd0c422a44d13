/* The words that the text and the JSON of `resident` share. */
#include "views/resident.h"

#include "base/numbers.h"

const struct part_words memory_part_words[MEMORY_PARTS] = {
    [MEMORY_LIVE] = {"live", "live blocks", "in live blocks"},
    [MEMORY_ROUNDING] = {"rounding", "the allocator's headers and rounding",
                         "the allocator's headers and rounding"},
    [MEMORY_FREE] = {"free", "free memory that the allocator keeps",
                     "free memory that the allocator keeps"},
    [MEMORY_PYTHON] = {"python", "Python's arenas, beyond any live blocks above",
                       "in Python's arenas for small objects"},
    [MEMORY_JULIA] = {"julia", "Julia's pages, beyond any live blocks above",
                      "in Julia's pages, beyond its live objects"},
    [MEMORY_MAPPINGS] = {"mappings", "the program's own mappings (--heap mmap)",
                         "in mappings that the program made itself"},
    [MEMORY_STACKS] = {"stacks", "stacks", "in stacks"},
    [MEMORY_CODE] = {"code", "code, from files and from JITs", "code"},
    [MEMORY_DATA] = {"data", "static data", "static data"},
    [MEMORY_FILES] = {"files", "mapped files", "in mapped files"},
    [MEMORY_TRACER] = {"tracer", "the tracer", "the tracer's"},
    [MEMORY_REMAINDER] = {"remainder", "the remainder", "not explained"},
};

static uint64_t total_of(const struct free_figures *figures) {
    return figures->pinned + figures->loose;
}

static char *remedy_for_glibc(const struct free_figures *figures, bool is_measured) {
    struct formatted trimmable = format_bytes(trimmable_bytes(figures));
    if (figures->loose > figures->pinned && figures->loose_in_brk > figures->loose / 2)
        return g_strdup_printf(
            "No live block holds most of the free memory. glibc keeps it at the top of its heap, "
            "or below freed blocks that it has cached. malloc_trim(0) would give back about %s.",
            trimmable.text);
    if (figures->loose > figures->pinned)
        return g_strdup(
            "No live block holds most of the free memory. glibc keeps it in the arenas of threads, "
            "whose tops malloc_trim(0) leaves alone. Set MALLOC_TRIM_THRESHOLD_=131072, or have "
            "fewer arenas with MALLOC_ARENA_MAX.");
    if (figures->whole_pages < figures->pinned / 4)
        return g_strdup_printf("The survivors lie on nearly every page, so malloc_trim(0) would "
                               "give back only about %s. Allocate them apart from the short-lived "
                               "blocks: before those, or from a pool of their own.",
                               trimmable.text);
    return g_strdup_printf("By itself glibc shrinks a heap only from its top. malloc_trim(0) would "
                           "give back %s %s in whole free pages. For the rest, allocate the "
                           "survivors apart from the short-lived blocks: before those, or from a "
                           "pool of their own.",
                           is_measured ? "about" : "up to", trimmable.text);
}

/* Says where to look if free memory is not the trouble; or NULL. */
static const char *next_step(const struct account *account) {
    enum memory_part part = account_greatest_part(account);
    if (part == MEMORY_LIVE)
        return account->is_measured
                   ? "For what keeps them alive: alloctrace holders TRACE"
                   : "For the lines that made them: alloctrace report TRACE --metric live";
    if (part == MEMORY_MAPPINGS)
        return "For the lines that made them, add --heap mmap.";
    if (part == MEMORY_PYTHON && !account->free[KEEPER_PYTHON].pinned)
        return "To see which objects fill them or keep them mapped, record with --objects.";
    return NULL;
}

char *resident_remedy(const struct account *account) {
    /* What to do if live blocks hold most of the free memory, and what if they do not. */
    static const struct {
        const char *pinned, *loose;
    } remedies[KEEPER_COUNT] = {
        [KEEPER_OTHER] = {"A page can be given back only when all of it is free. Allocate the "
                          "survivors apart from the short-lived blocks.",
                          "No live block holds most of the free memory. The allocator keeps it "
                          "for reuse."},
        [KEEPER_JEMALLOC] = {"jemalloc gives a slab back only when all its blocks are free, so "
                             "purging will not help. Copy the survivors into new blocks, or give "
                             "them an arena of their own (MALLOCX_ARENA).",
                             "jemalloc gives free pages back over dirty_decay_ms (10 s), and only "
                             "while it is being called. Set MALLOC_CONF=background_thread:true, or "
                             "call mallctl with \"arena.4096.purge\"."},
        [KEEPER_MIMALLOC] =
            {"mimalloc gives one of its pages back only when all its blocks are "
             "free. Copy the survivors into new blocks, or give them a heap of "
             "their own (mi_heap_new).",
             "mimalloc gives free pages back after a delay, and only while it is being called. Set "
             "MIMALLOC_PURGE_DELAY=0, or MIMALLOC_DECOMMIT_DELAY=0 before its version 2.1."},
        [KEEPER_TCMALLOC] = {"tcmalloc gives a span back only when all its blocks are free. "
                             "Allocate the survivors apart from the short-lived blocks.",
                             "tcmalloc keeps free pages for reuse. "
                             "MallocExtension_ReleaseFreeMemory() gives them back."},
        [KEEPER_PYTHON] = {"Python unmaps an arena only when all its objects are gone. Make the "
                           "survivors before or after the short-lived objects, or do that work in "
                           "a child process."},
        [KEEPER_FREE_THREADED] =
            {"A free-threaded Python gives a page of 64 KiB back only when all its objects are "
             "gone. Make the survivors before or after the short-lived objects.",
             "A free-threaded Python keeps free pages for reuse, and gives them back after a "
             "delay."},
        [KEEPER_JULIA] = {"Julia never moves an object, so one survivor holds a page of 16 KiB. "
                          "Keep the survivors inline in an array, or make them apart from the "
                          "short-lived objects."},
    };
    enum keeper most = 0;
    for (enum keeper keeper = 0; keeper < KEEPER_COUNT; keeper++)
        if (total_of(&account->free[keeper]) > total_of(&account->free[most]))
            most = keeper;
    const struct free_figures *figures = &account->free[most];
    if (total_of(figures) < MAX(NOTABLE_AMOUNT, account->bytes / 10))
        return g_strdup(next_step(account));
    if (most == KEEPER_GLIBC)
        return remedy_for_glibc(figures, account->is_measured);
    return g_strdup(figures->loose > figures->pinned ? remedies[most].loose
                                                     : remedies[most].pinned);
}
