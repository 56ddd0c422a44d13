#include "log/catalog.h"
#include "log/file.h"
#include "log/stacks.h"
#include "runtimes/julia/julia.h"

/* Tasks that make tasks without end would give stacks without end. */
enum { LONGEST_LINEAGE = 64 };

static struct table files = {.hash_of = table_hash_of_key};  /* the text's address: its code id */
static struct table lines = {.hash_of = table_hash_of_key};  /* code id and line: the site */
static struct table spawns = {.hash_of = table_hash_of_key}; /* a node: the site that names it */
static struct table tasks = {.hash_of = table_hash_of_key};  /* its address: lineage, spawn site */

bool julia_context_reset(void) {
    return table_reset(&files) && table_reset(&lines) && table_reset(&spawns) &&
           table_reset(&tasks);
}

INLINE uint64_t find(const struct table *table, uint64_t key) {
    return key ? table_find(table, key, hash_word(key)) : 0;
}

/* Under the catalog's lock. */
static uint32_t site_for(struct table *table, uint64_t key, enum site_kind kind, uint32_t code,
                         uint64_t offset) {
    uint32_t site = (uint32_t)find(table, key);
    if (!site) {
        site = stacks_new_site(kind, code, offset);
        table_put(table, key, site);
    }
    return site;
}

/* File names are symbols, which are never freed. */
SLOW static uint32_t announce_line(const char *file, uint32_t line) {
    if (!sys_readable((uintptr_t)file) || !catalog_lock())
        return 0;
    uint64_t code = find(&files, (uintptr_t)file);
    if (!code) {
        code = file_next_id(ID_CODE);
        CATALOG_WRITE(RECORD_SCRIPT, NUMBER(code), TEXT("top-level scope"), TEXT(file));
        table_put(&files, (uintptr_t)file, code);
    }
    uint32_t site = site_for(&lines, code << 32 | line, SITE_INTERPRETED, (uint32_t)code, line);
    catalog_unlock();
    return site;
}

static uint32_t top_level_site(void) {
    const char *file = julia.file && julia.line ? LOAD(*julia.file) : NULL;
    if (!file)
        return 0;
    uint32_t line = (uint32_t)LOAD(*julia.line);
    uint64_t code = find(&files, (uintptr_t)file),
             site = code ? find(&lines, code << 32 | line) : 0;
    return likely(site) ? (uint32_t)site : announce_line(file, line);
}

static uint64_t current_origin(void) { return find(&tasks, (uintptr_t)julia.current_task()); }

uint32_t julia_annotate(uint32_t node) {
    return stacks_annotate(stacks_annotate(node, top_level_site()), (uint32_t)current_origin());
}

void julia_task_made(const void *task, uint32_t node) {
    uint64_t lineage = (current_origin() >> 32) + 1;
    if (!node || !catalog_lock_briefly())
        return;
    if (lineage > LONGEST_LINEAGE) {
        node = stacks_cut(CUT_TOO_DEEP).node;
        lineage = 1;
    }
    table_put(&tasks, (uintptr_t)task,
              lineage << 32 | site_for(&spawns, node, SITE_SPAWN, 0, node));
    catalog_unlock();
}
