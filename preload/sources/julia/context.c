#include "sources/julia/julia.h"
#include "store/catalog.h"
#include "store/file.h"
#include "store/stacks.h"

/* Tasks that make tasks without end would give stacks without end. */
enum { LONGEST_LINEAGE = 64 };

static struct table files = {
    .hash_of = table_hash_of_key}; /* by the address of a file's name: its code id */
static struct table tasks = {
    .hash_of = table_hash_of_key}; /* by a task's address: its generation, and its spawn site */

/* The region of each task, by the task's address. Regions outlive a fork, and so does this table.
 */
static struct table regions = {.hash_of = table_hash_of_key};

bool julia_context_reset(void) { return table_reset(&files) && table_reset(&tasks); }

/* File names are symbols, which are never freed. */
SLOW static uint32_t announce_file(const char *file) {
    if (!sys_readable((uintptr_t)file) || !catalog_lock())
        return 0;
    uint32_t code = (uint32_t)table_get(&files, (uintptr_t)file);
    if (!code) {
        code = file_next_id(ID_CODE);
        CATALOG_WRITE(RECORD_SCRIPT, NUMBER(code), TEXT("top-level scope"), TEXT(file));
        table_put(&files, (uintptr_t)file, code);
    }
    catalog_unlock();
    return code;
}

void julia_forget_file(const char *file) {
    if (files.entries_and_shift && table_get(&files, (uintptr_t)file))
        table_put(&files, (uintptr_t)file, 0);
}

static uint32_t top_level_site(struct last_line *last) {
    const char *file = julia.file && julia.line ? LOAD(*julia.file) : NULL;
    if (!file)
        return 0;
    uint32_t line = (uint32_t)LOAD(*julia.line);
    if (likely(last->file == file && last->line == line && last->site))
        return last->site;
    uint32_t code = (uint32_t)table_get(&files, (uintptr_t)file);
    code = code ? code : announce_file(file);
    *last = (struct last_line){file, line, code ? stacks_site(SITE_INTERPRETED, code, line) : 0};
    return last->site;
}

static uint64_t current_origin(void) { return table_get(&tasks, (uintptr_t)julia.current_task()); }

static void load_region(void) {
    const void *task = LOAD(regions.entries_and_shift) ? julia.current_task() : NULL;
    if (task)
        context_switch(CONTEXT_REGION, (struct context *)table_get(&regions, (uintptr_t)task));
}

/* Under the catalog's lock. */
static void give_region(const void *task) {
    uintptr_t region = (uintptr_t)thread_context(CONTEXT_REGION);
    if (regions.entries_and_shift ? table_get(&regions, (uintptr_t)task) != region
                                  : region && table_reset(&regions))
        table_put(&regions, (uintptr_t)task, region);
}

static void store_region(void) {
    if (julia.current_task() && catalog_lock_briefly()) {
        give_region(julia.current_task());
        catalog_unlock();
    }
}

void julia_keep_regions_in_tasks(void) { contexts_share_regions(load_region, store_region); }

uint32_t julia_annotate(struct last_line *last_line, uint32_t node) {
    if (unlikely(LOAD(regions.entries_and_shift)))
        load_region();
    return stacks_annotate(stacks_annotate(node, top_level_site(last_line)),
                           (uint32_t)current_origin());
}

void julia_task_made(const void *task, uint32_t node) {
    uint64_t lineage = (current_origin() >> 32) + 1;
    if (node && lineage > LONGEST_LINEAGE) {
        node = stacks_cut(CUT_TOO_DEEP).node;
        lineage = 1;
    }
    uint32_t site = node ? stacks_site(SITE_SPAWN, 0, node) : 0;
    load_region();
    if (!catalog_lock_briefly())
        return;
    if (site || table_get(&tasks, (uintptr_t)task))
        table_put(&tasks, (uintptr_t)task, site ? lineage << 32 | site : 0);
    give_region(task);
    catalog_unlock();
}
