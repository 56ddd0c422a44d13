#include "base/table.h"

enum { FIRST_SHIFT = 32 - 10, LAST_SHIFT = 2 };

static size_t capacity_of(uintptr_t entries_and_shift) {
    return (size_t)1 << (32 - (entries_and_shift & TABLE_SHIFT_MASK));
}

static size_t bytes_of(uintptr_t entries_and_shift) {
    return capacity_of(entries_and_shift) * sizeof(struct table_entry);
}

static struct table_entry *entries_of(uintptr_t entries_and_shift) {
    return (void *)(entries_and_shift & ~(uintptr_t)TABLE_SHIFT_MASK);
}

static uintptr_t map_entries(unsigned shift) {
    void *entries = pages_map(bytes_of(shift));
    return entries ? (uintptr_t)entries | shift : 0;
}

uint32_t table_hash_of_key(const struct table_entry *entry) { return hash_word(entry->key); }

bool table_reset(struct table *table) {
    if (table->entries_and_shift)
        pages_unmap(entries_of(table->entries_and_shift), bytes_of(table->entries_and_shift));
    table->count = 0;
    table->entries_and_shift = map_entries(FIRST_SHIFT);
    return table->entries_and_shift != 0;
}

void table_clear(struct table *table) {
    uintptr_t old = table->entries_and_shift, new = map_entries(old & TABLE_SHIFT_MASK);
    if (!new)
        return;
    table->count = 0;
    STORE(table->entries_and_shift, new);
    pages_retire(entries_of(old), bytes_of(old));
}

static void place(struct table *table, uintptr_t entries_and_shift, struct table_entry entry) {
    bool found;
    struct table_entry *slot =
        table_probe(entries_and_shift, entry.key, table->hash_of(&entry), &found);
    STORE(slot->value, entry.value);
    STORE(slot->key, entry.key);
    table->count += !found;
}

/* Moves the entries to new memory. Removed entries take up their slots until now, so the size is
 * doubled only if enough others are left. */
static bool rebuild(struct table *table) {
    uintptr_t old = table->entries_and_shift;
    const struct table_entry *entries = entries_of(old);
    size_t left = 0;
    for (size_t i = 0; i < capacity_of(old); i++)
        left += entries[i].value != 0;
    unsigned shift = (old & TABLE_SHIFT_MASK) - (left > capacity_of(old) / 4);
    uintptr_t new = shift < LAST_SHIFT ? 0 : map_entries(shift);
    if (!new)
        return false;
    table->count = 0;
    for (size_t i = 0; i < capacity_of(old); i++)
        if (entries[i].value)
            place(table, new, entries[i]);
    STORE(table->entries_and_shift, new);
    pages_retire(entries_of(old), bytes_of(old));
    return true;
}

bool table_put(struct table *table, uint64_t key, uint64_t value) {
    if (table->count >= capacity_of(table->entries_and_shift) / 2 && !rebuild(table))
        return false;
    place(table, table->entries_and_shift, (struct table_entry){key, value});
    return true;
}

void table_remove(struct table *table, uint64_t key) {
    bool found;
    struct table_entry *slot = table_probe(table->entries_and_shift, key, hash_word(key), &found);
    if (found)
        STORE(slot->value, 0);
}

void table_remove_range(struct table *table, uint64_t mask, uint64_t start, uint64_t size) {
    struct table_entry *entries = entries_of(table->entries_and_shift);
    for (size_t i = 0; i < capacity_of(table->entries_and_shift); i++)
        if (entries[i].value && (entries[i].key & mask) - start < size)
            STORE(entries[i].value, 0);
}

bool table_next(const struct table *table, size_t *position, struct table_entry *entry) {
    while (*position < capacity_of(table->entries_and_shift)) {
        *entry = entries_of(table->entries_and_shift)[(*position)++];
        if (entry->value)
            return true;
    }
    return false;
}
