/* Tells from a block's contents which type of object it holds, and names that type. */
#include <limits.h>
#include <stdio.h>

#include "base/after_fork.h"
#include "sources/python/objects.h"
#include "sources/python/python.h"
#include "store/catalog.h"
#include "store/file.h"

/* Offsets in a type, from the end of its header. */
enum { TYPE_FLAGS = 152, TYPE_DICT = 248 };

#define FLAG_MANAGED (3UL << 3) /* from 3.11 on: it has two words in front, for its attributes */
#define FLAG_HEAP_TYPE (1UL << 9)
#define FLAG_COLLECTED (1UL << 14)
#define FLAG_METACLASS (1UL << 31)

/* An object's prefix is what comes before it in its block. It has up to two parts of this size: the
 * words for managed attributes, and the collector's links. */
enum { PREFIX_PART = 16, LONGEST_PREFIX = 2 * PREFIX_PART, PREFIX_BITS = 8 };

size_t types_guard_bytes;

/* By a type's address: its id, and in the low PREFIX_BITS the length of its objects' prefix. */
static struct table types = {.hash_of = table_hash_of_key};
static uint32_t storage_id, dict_id, float_id;
static bool is_ready;

AFTER_FORK(begin_types_anew) { is_ready = false; }

/* Call it under the catalog's lock. `prefix` is the distance from a block's start to its object. */
static uint32_t announce(const char *name, size_t prefix) {
    uint32_t id = file_next_id(ID_TYPE);
    CATALOG_WRITE(RECORD_TYPE, NUMBER(id), TEXT(name), NUMBER(python_heap.id), NUMBER(prefix));
    return id;
}

SLOW static bool start(void) {
    if (!heap_ready(&python_heap) || !catalog_lock())
        return false;
    if (!is_ready && table_reset(&types)) {
        storage_id = announce("[storage]", 0);
        dict_id = announce("dict", 0);
        float_id = announce("float", 0);
        STORE(is_ready, true);
    }
    catalog_unlock();
    return is_ready;
}

bool types_ready(void) {
    return (likely(tracer_state() == TRACER_ON) && likely(LOAD(is_ready))) ||
           (tracer_start() && start());
}

uint32_t types_storage(void) { return storage_id; }

/* ---- Learning a type ---- */

static uintptr_t field_of(uintptr_t type, size_t offset) {
    return word_at(type + python.layout.object_header + offset);
}

static uintptr_t type_of(uintptr_t object) {
    return word_at(object + python.layout.object_header - WORD);
}

INLINE bool may_be_address(uintptr_t word) {
    enum { LOWEST = 1 << 16, ADDRESS_BITS = 47 };
    return word % WORD == 0 && word >= LOWEST && !(word >> ADDRESS_BITS);
}

static bool can_read_type(uintptr_t type) {
    return may_be_address(type) && sys_readable(type) &&
           sys_readable(type + python.layout.object_header + TYPE_DICT);
}

/* A type's own type is a metaclass, and the chain of those soon ends in `type`. */
static bool is_type(uintptr_t candidate) {
    enum { MOST_METACLASSES = 8 };
    if (!can_read_type(candidate))
        return false;
    for (int i = 0; i < MOST_METACLASSES; i++) {
        candidate = type_of(candidate);
        if (candidate == (uintptr_t)python.type_type)
            return true;
        if (!can_read_type(candidate) || !(field_of(candidate, TYPE_FLAGS) & FLAG_METACLASS))
            return false;
    }
    return false;
}

static size_t prefix_of(uintptr_t type) {
    uintptr_t flags = field_of(type, TYPE_FLAGS);
    return (flags & FLAG_COLLECTED && !python.layout.is_free_threaded ? PREFIX_PART : 0) +
           (flags & FLAG_MANAGED && python.layout.minor_version >= 11 ? PREFIX_PART : 0);
}

static struct field string_or_nothing(void *object, char room[PATH_MAX]) {
    return type_of((uintptr_t)object) == (uintptr_t)python.string_type
               ? python_read_string((uintptr_t)object, room)
               : TEXT("");
}

static bool spells(struct field text, const char *word) {
    return text.number == strlen(word) && memcmp(text.bytes, word, text.number) == 0;
}

/* A class's `__module__`. PyDict_Next neither allocates nor runs any of the program's code. */
static struct field module_of(uintptr_t type, char room[PATH_MAX]) {
    void *dict = (void *)field_of(type, TYPE_DICT), *key, *value;
    for (ssize_t position = 0; dict && python.dict_next(dict, &position, &key, &value);)
        if (spells(string_or_nothing(key, room), "__module__"))
            return string_or_nothing(value, room);
    return TEXT("");
}

/* Returns the type's id, or 0 if this is no type whose objects have that prefix. */
SLOW static uint32_t learn(uintptr_t type, size_t prefix) {
    static char room[PATH_MAX], name[PATH_MAX];
    if (!is_type(type) || prefix_of(type) != prefix ||
        !sys_readable(field_of(type, TYPE_NAME) & -(uintptr_t)WORD) || !catalog_lock())
        return 0;
    uint32_t id = (uint32_t)(table_get(&types, type) >> PREFIX_BITS);
    if (!id) {
        /* Only a type that is defined in C has its module in its name. */
        const char *own = (const char *)field_of(type, TYPE_NAME);
        bool lacks_module = field_of(type, TYPE_FLAGS) & FLAG_HEAP_TYPE && !strchr(own, '.');
        bool can_name = !lacks_module || python.holds_gil();
        struct field module = lacks_module && can_name ? module_of(type, room) : TEXT("");
        int length = spells(module, "builtins") ? 0 : (int)module.number;
        (void)snprintf(name, sizeof name, "%.*s%s%s", length, (const char *)module.bytes,
                       length ? "." : "", own);
        id = announce(name, types_guard_bytes + prefix);
        if (can_name)
            table_put(&types, type, (uint64_t)id << PREFIX_BITS | prefix);
    }
    catalog_unlock();
    return id;
}

void types_forget_at(const void *address) {
    for (size_t prefix = 0; LOAD(is_ready) && prefix <= LONGEST_PREFIX; prefix += PREFIX_PART) {
        uintptr_t type = (uintptr_t)address + types_guard_bytes + prefix;
        if (table_get(&types, type) && catalog_lock_briefly()) {
            table_put(&types, type, 0);
            catalog_unlock();
        }
    }
}

/* ---- Reading a block ---- */

void types_wipe(const struct python_block *block) {
    const uintptr_t debugging_fill = 0xcdcdcdcdcdcdcdcdU; /* which Python's own checks look for */
    /* Other threads of a free-threaded Python may still read a freed object's header. */
    if (python.layout.is_free_threaded)
        return;
    uintptr_t *words = block->address;
    for (size_t i = 1; i <= 1 + LONGEST_PREFIX / WORD && (i + 1) * WORD <= block->size; i += 2)
        words[i] = words[i] == debugging_fill ? debugging_fill : 0;
}

/* True for the hash table of a dict, whose head must agree with the block's size. */
INLINE bool is_dict_table(uintptr_t start, size_t size) {
    enum { HEAD = 32, OLD_HEAD = 40, ENTRY = 24, STRING_ENTRY = 16, MOST_BITS = 40 };
    if (size <= OLD_HEAD)
        return false;
    if (python.layout.minor_version < 11) {
        size_t slots = word_at(start + WORD);
        size_t width = slots <= UINT8_MAX ? 1 : slots <= UINT16_MAX ? 2 : 4;
        return !(slots & (slots - 1)) && size == OLD_HEAD + slots * width + slots * 2 / 3 * ENTRY;
    }
    const struct {
        uint8_t slot_bits, index_bits, has_string_keys;
    } *head = (const void *)(start + WORD);
    return head->slot_bits < MOST_BITS && head->index_bits < MOST_BITS &&
           size == HEAD + ((size_t)1 << head->index_bits) +
                       ((size_t)2 << head->slot_bits) / 3 *
                           (head->has_string_keys ? STRING_ENTRY : ENTRY);
}

uint32_t types_identify(const struct python_block *block) {
    /* The debugging allocator also puts a word after each block. */
    size_t guards = types_guard_bytes ? types_guard_bytes + WORD : 0;
    uintptr_t start = (uintptr_t)block->address + types_guard_bytes;
    size_t size = block->size - guards, header = python.layout.object_header;
    if (block->domain != DOMAIN_OBJECTS)
        return is_dict_table(start, size) ? dict_id : 0;
    for (size_t prefix = 0; prefix <= LONGEST_PREFIX && prefix + header <= size;
         prefix += PREFIX_PART) {
        uint64_t known = table_get(&types, type_of(start + prefix));
        if (known && (uint8_t)known == prefix)
            return (uint32_t)(known >> PREFIX_BITS);
    }
    if (is_dict_table(start, size))
        return dict_id;
    for (size_t prefix = 0; prefix <= LONGEST_PREFIX && prefix + header <= size;
         prefix += PREFIX_PART) {
        uintptr_t type = type_of(start + prefix);
        uint32_t id = may_be_address(type) ? learn(type, prefix) : 0;
        if (id)
            return id;
    }
    /* Before 3.14, a float that is on its free list has a link in place of its type. */
    bool is_dead = size == header + sizeof(double) && !word_at(start + header - 2 * (size_t)WORD);
    return is_dead && python.layout.minor_version < 14 ? float_id : 0;
}
