/* Turns an instruction of Python's into a site. A code object holds its bytecode, so the
 * instruction's address identifies both the function and the line. Every word is probed before it
 * is read, since a frame may be half built. */
#include <limits.h>

#include "base/after_fork.h"
#include "sources/python/python.h"
#include "store/catalog.h"
#include "store/file.h"

/* By address: a code object's id, and an instruction's site. */
static struct table places = {.hash_of = table_hash_of_key};
static bool is_ready; /* the table is of this process's trace */

AFTER_FORK(begin_places_anew) { is_ready = false; }

uint32_t python_places_epoch = 1;

static void say_what_is_counted(void) {
    const char *name = python.allocator_name ? python.allocator_name() : NULL;
    if (python.records_objects)
        catalog_note("Python's small objects are counted, and what is leaked is what was live just "
                     "before Python shut down.");
    else if (python.counts_all)
        catalog_note("Python's small objects are counted, as this build is free-threaded.");
    else if (name && strncmp(name, "malloc", strlen("malloc")) == 0)
        catalog_note("Python's small objects are counted, as PYTHONMALLOC=%s is set.", name);
    else if (!python.layout.is_free_threaded)
        catalog_note("Python's objects of up to 512 bytes are not counted. For those, record "
                     "with --objects.");
}

SLOW static bool start(void) {
    if (!catalog_lock())
        return false;
    bool is_new = !is_ready && table_reset(&places);
    if (is_new)
        STORE(is_ready, true);
    catalog_unlock();
    if (is_new && !(file_header->modes & MODE_CPU_ONLY))
        say_what_is_counted();
    if (is_new && python.layout.minor_version > PYTHON_NEWEST)
        catalog_note("Python 3.%u is untested: its frames are read by the offsets that it "
                     "publishes. The newest that is tested is 3.%d.",
                     python.layout.minor_version, PYTHON_NEWEST);
    return is_ready;
}

bool python_places_ready(void) { return likely(LOAD(is_ready)) || start(); }

static char *put_utf8(char *at, uint32_t letter) {
    if (letter < 0x80 ||
        letter - 0xdc80 < 0x80) { /* Python escapes a stray byte of a file name so */
        *at = (char)letter;
        return at + 1;
    }
    int more = 1 + (letter >= 0x800) + (letter >= 0x10000);
    *at++ = (char)(0xff80 >> more | letter >> 6 * more);
    while (more-- > 0)
        *at++ = (char)(0x80 | (letter >> 6 * more & 0x3f));
    return at;
}

/* The number of items in a string, a bytes object or a code object. */
static size_t length_of(uintptr_t object) { return word_at(object + python.layout.object_header); }

struct field python_read_string(uintptr_t string, char room[PATH_MAX]) {
    enum { WIDTH = 7, COMPACT = 1 << 3, ASCII = 1 << 4, LONGEST_LETTER = 4 };
    if (!sys_readable(string) || !sys_readable(string + python.layout.string_state))
        return TEXT("");
    unsigned state =
        *(const uint16_t *)(string + python.layout.string_state) >> python.layout.string_width_bit;
    unsigned width = state & WIDTH;
    uintptr_t text = string + (state & ASCII && state & COMPACT ? python.layout.ascii_text
                                                                : python.layout.compact_text);
    if (!(state & COMPACT))
        text = sys_readable(text) ? word_at(text) : 0;
    char *end = room;
    size_t length = length_of(string);
    for (size_t i = 0;
         text && i < length && width <= LONGEST_LETTER && end < room + PATH_MAX - LONGEST_LETTER;
         i++, text += width) {
        uint32_t letter = 0;
        if ((i == 0 || text % PAGE_BYTES == 0) && !sys_readable(text & -(uintptr_t)WORD))
            break;
        memcpy(&letter, (const void *)text, width);
        end = put_utf8(end, letter);
    }
    return BYTES(room, (size_t)(end - room));
}

static int int_at(uintptr_t address) { return *(const int *)address; }

static uint32_t code_id(uintptr_t code) {
    static char name[PATH_MAX], file[PATH_MAX];
    uint32_t id = (uint32_t)table_get(&places, code);
    if (id || !catalog_lock())
        return id;
    id = (uint32_t)table_get(&places, code);
    if (!id) {
        id = file_next_id(ID_CODE);
        CATALOG_WRITE(RECORD_SCRIPT, NUMBER(id),
                      python_read_string(word_at(code + python.layout.code_name), name),
                      python_read_string(word_at(code + python.layout.code_file), file),
                      NUMBER(int_at(code + python.layout.code_first_line)));
        table_put(&places, code, id);
    }
    catalog_unlock();
    return id;
}

/* An object begins with its count of references, except in a free-threaded build. */
static bool is_live_code(uintptr_t code) {
    return table_get(&places, code) ||
           (code % WORD == 0 && sys_readable(code) &&
            sys_readable(code + python.layout.code_bytecode) &&
            word_at(code + python.layout.object_header - WORD) == (uintptr_t)python.code_type &&
            (python.layout.is_free_threaded || word_at(code) != 0));
}

static bool has_indexes(void) { return python.layout.style == FRAMES_AS_OBJECTS; }

static size_t instruction_count(uintptr_t code) {
    return has_indexes() ? length_of(word_at(code + python.layout.code_bytecode)) / CODE_UNIT
                         : length_of(code);
}

static uintptr_t instruction_at(uintptr_t code, size_t index) {
    return has_indexes() ? python_indexed_instruction(code, (int)index)
                         : code + python.layout.code_bytecode + index * CODE_UNIT;
}

static intptr_t index_of(uintptr_t code, uintptr_t instruction) {
    return has_indexes() ? (intptr_t)(instruction >> INDEX_BIT) - INDEX_BIAS
                         : (intptr_t)(instruction - instruction_at(code, 0)) / CODE_UNIT;
}

/* The instructions before this index only set a frame up. An untested version may keep something
 * else in that place, so a value that no function would have is ignored. */
static intptr_t first_traceable(uintptr_t code) {
    int index = has_indexes() ? 0 : int_at(code + python.layout.code_first_traceable);
    return index >= 0 && index <= UINT16_MAX ? index : 0;
}

/* While Python ends, it frees the frames of threads that still run. */
SLOW static uint32_t announce(uintptr_t code, uintptr_t instruction) {
    if (!is_live_code(code) || (python.is_finalizing() && !table_get(&places, code)))
        return SITE_UNSHOWN;
    intptr_t index = index_of(code, instruction);
    if (index < first_traceable(code) || index >= (intptr_t)instruction_count(code))
        return SITE_UNSHOWN;
    int line = has_indexes() && index == LAST_INDEX
                   ? 0
                   : python.line_at((const void *)code, (int)index * CODE_UNIT);
    uint32_t id = code_id(code);
    uint32_t site = id ? stacks_site(SITE_INTERPRETED, id, line > 0 ? (uint32_t)line : 0) : 0;
    if (site && catalog_lock_briefly()) {
        table_put(&places, instruction, site);
        catalog_unlock();
    }
    return site;
}

uint32_t python_site(uintptr_t code, uintptr_t instruction) {
    uint32_t site = (uint32_t)table_get(&places, instruction);
    return likely(site) ? site : announce(code, instruction);
}

void python_forget_code(void *object) {
    uintptr_t code = (uintptr_t)object;
    if (LOAD(is_ready) && table_get(&places, code) && catalog_lock_briefly()) {
        for (size_t i = 0, count = instruction_count(code); i < count; i++)
            if (table_get(&places, instruction_at(code, i)))
                table_put(&places, instruction_at(code, i), 0);
        table_put(&places, code, 0);
        ADD(python_places_epoch, 1);
        catalog_unlock();
    }
    /* Under PYTHONMALLOC=malloc these versions never ask for an arena, which is the usual moment.
     */
    if (python.layout.minor_version < 11)
        python_restore_hooks();
    python.dealloc_code(object);
}
