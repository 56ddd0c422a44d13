/* A hash table from words to words. Readers take no lock; writers must share one.
 *
 * Neither a key nor a value may be 0. A reader may miss a key while the table grows, so after a
 * miss it must look again under the writers' lock. */
#ifndef PRELOAD_TABLE_H
#define PRELOAD_TABLE_H

#include "base/sys.h"

struct table_entry {
    uint64_t key, value;
};

struct table {
    /* The address of the entries, and in its low bits the shift that turns a hash into an index.
     * They share one word so that a reader always gets a matching pair. */
    uintptr_t entries_and_shift;
    size_t count;
    uint32_t (*hash_of)(const struct table_entry *entry);
};

enum { TABLE_SHIFT_MASK = 63 };

/* Empties the table and frees its old memory. No other thread may be reading it. */
bool table_reset(struct table *table);

/* Empties the table while other threads may be reading it. Call it under the writers' lock. */
void table_clear(struct table *table);

/* The entry that holds `key`, or the empty one where it belongs. */
INLINE struct table_entry *table_probe(uintptr_t entries_and_shift, uint64_t key, uint32_t hash,
                                       bool *found) {
    struct table_entry *entries = (void *)(entries_and_shift & ~(uintptr_t)TABLE_SHIFT_MASK);
    unsigned shift = entries_and_shift & TABLE_SHIFT_MASK;
    for (uint32_t index = hash >> shift;; index = (index + 1) & (UINT32_MAX >> shift)) {
        uint64_t held = LOAD(entries[index].key);
        *found = held == key;
        if (likely(*found) || !held)
            return &entries[index];
    }
}

/* The value of `key`, or 0. */
INLINE uint64_t table_find(const struct table *table, uint64_t key, uint32_t hash) {
    bool found;
    struct table_entry *entry = table_probe(LOAD(table->entries_and_shift), key, hash, &found);
    return found ? LOAD(entry->value) : 0;
}

INLINE void table_prefetch(const struct table *table, uint32_t hash) {
    uintptr_t both = LOAD(table->entries_and_shift);
    struct table_entry *entries = (void *)(both & ~(uintptr_t)TABLE_SHIFT_MASK);
    __builtin_prefetch(&entries[hash >> (both & TABLE_SHIFT_MASK)]);
}

/* Fails when memory has run out. The value 0 removes the key. */
bool table_put(struct table *table, uint64_t key, uint64_t value);

/* For a table whose `hash_of` is table_hash_of_key. Unlike table_put, it cannot fail. */
void table_remove(struct table *table, uint64_t key);

/* Removes the entries for which `(key & mask) - start < size`. */
void table_remove_range(struct table *table, uint64_t mask, uint64_t start, uint64_t size);

/* Gets the entry at or after `*position`, which starts at 0, and moves past it. False at the end.
 * Call it under the writers' lock. */
bool table_next(const struct table *table, size_t *position, struct table_entry *entry);

INLINE uint32_t hash_word(uint64_t word) { return (uint32_t)(word * 0x9e3779b97f4a7c15U >> 32); }

/* table_find for a table whose `hash_of` is table_hash_of_key. The key 0 is allowed here, and is
 * never found. */
INLINE uint64_t table_get(const struct table *table, uint64_t key) {
    return key ? table_find(table, key, hash_word(key)) : 0;
}

/* The usual `hash_of`: hash_word of the key. */
uint32_t table_hash_of_key(const struct table_entry *entry);

#endif
