#include "log/catalog.h"
#include "log/file.h"
#include "log/stacks.h"
#include "runtimes/julia/julia.h"

/* Tasks that make tasks without end would give stacks without end. */
enum { LONGEST_LINEAGE = 64 };

static struct table files = {.hash_of = table_hash_of_key}; /* the text's address: its code id */
static struct table tasks = {.hash_of = table_hash_of_key}; /* its address: lineage, spawn site */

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

static uint32_t top_level_site(void) {
    const char *file = julia.file && julia.line ? LOAD(*julia.file) : NULL;
    uint32_t code = (uint32_t)table_get(&files, (uintptr_t)file);
    if (unlikely(!code) && file)
        code = announce_file(file);
    return code ? stacks_site(SITE_INTERPRETED, code, (uint32_t)LOAD(*julia.line)) : 0;
}

static uint64_t current_origin(void) { return table_get(&tasks, (uintptr_t)julia.current_task()); }

uint32_t julia_annotate(uint32_t node) {
    return stacks_annotate(stacks_annotate(node, top_level_site()), (uint32_t)current_origin());
}

void julia_task_made(const void *task, uint32_t node) {
    uint64_t lineage = (current_origin() >> 32) + 1;
    if (lineage > LONGEST_LINEAGE) {
        node = stacks_cut(CUT_TOO_DEEP).node;
        lineage = 1;
    }
    uint32_t site = node ? stacks_site(SITE_SPAWN, 0, node) : 0;
    if (!site || !catalog_lock_briefly())
        return;
    table_put(&tasks, (uintptr_t)task, lineage << 32 | site);
    catalog_unlock();
}
