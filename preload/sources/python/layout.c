#include "sources/python/layout.h"

#include <stdlib.h>

#include "elf/dynamic.h"

enum { FIRST_PUBLISHING = 13, USUAL_HEADER = 16, FREE_THREADED_HEADER = 32 };

#define VERSION_3(minor) [(minor)-PYTHON_OLDEST]

static const struct python_layout listed[FIRST_PUBLISHING - PYTHON_OLDEST] = {
    VERSION_3(9) = {.style = FRAMES_AS_OBJECTS,
                    .current_frame = 24,
                    .frame_in_c_frame = -1,
                    .frame_code = 32,
                    .frame_previous = 24,
                    .frame_instruction = 104,
                    .frame_last_word = 104,
                    .frame_index_shift = 1,
                    .code_file = 104,
                    .code_name = 112,
                    .code_first_line = 40,
                    .code_bytecode = 48,
                    .ascii_text = 48,
                    .compact_text = 72},
    VERSION_3(10) = {.style = FRAMES_AS_OBJECTS,
                     .current_frame = 24,
                     .frame_in_c_frame = -1,
                     .frame_code = 32,
                     .frame_previous = 24,
                     .frame_instruction = 96,
                     .frame_last_word = 96,
                     .code_file = 104,
                     .code_name = 112,
                     .code_first_line = 40,
                     .code_bytecode = 48,
                     .ascii_text = 48,
                     .compact_text = 72},
    VERSION_3(11) = {.style = FRAMES_WITH_FLAGS,
                     .current_frame = 56,
                     .frame_in_c_frame = 8,
                     .frame_code = 32,
                     .frame_previous = 48,
                     .frame_instruction = 56,
                     .frame_last_word = 72,
                     .code_file = 112,
                     .code_name = 128,
                     .code_first_line = 72,
                     .code_first_traceable = 168,
                     .code_bytecode = 184,
                     .ascii_text = 48,
                     .compact_text = 72},
    VERSION_3(12) = {.style = FRAMES_WITH_ENTRIES,
                     .current_frame = 56,
                     .frame_in_c_frame = 0,
                     .frame_code = 0,
                     .frame_previous = 8,
                     .frame_instruction = 56,
                     .frame_owner = 70,
                     .frame_last_word = 72,
                     .code_file = 112,
                     .code_name = 128,
                     .code_first_line = 68,
                     .code_first_traceable = 176,
                     .code_bytecode = 192,
                     .ascii_text = 40,
                     .compact_text = 56},
};

/* ---- The published table ----
 *
 * After its head, the table has a group of words for each struct of Python's: the struct's size,
 * and then offsets in it. Every version adds groups, and adds words at the end of groups, and only
 * its C headers say where each begins. So a group is recognized by how its words relate. */

struct table_head {
    char cookie[8];
    uint64_t version, is_free_threaded;
};

struct thread_group {
    uint64_t size, previous, next, interpreter, current_frame;
};

struct frame_group {
    uint64_t size, previous, code, instruction, locals, owner, stack_pointer, copy;
};

struct code_group {
    uint64_t size, file, name, qualified_name, line_table, first_line, argument_count, local_names,
        local_kinds, bytecode, copies;
};

struct string_group {
    uint64_t size, state, length, ascii_size;
};

/* The table is far shorter than TABLE_WORDS, and begins a struct that is far longer. */
enum { TABLE_WORDS = 384, LARGEST_STRUCT = 4096 };

/* The sizes that Python's own type objects state. */
struct known_sizes {
    uint64_t header, code, string;
};

static bool is_word_in(uint64_t offset, uint64_t size) {
    return offset % WORD == 0 && offset < size;
}

static bool is_thread_group(const void *words, const struct known_sizes *sizes) {
    const struct thread_group *group = words;
    return group->size < LARGEST_STRUCT && is_word_in(group->previous, group->size) &&
           group->next == group->previous + WORD && group->interpreter == group->next + WORD &&
           group->previous == 0 && group->current_frame > group->interpreter &&
           is_word_in(group->current_frame, group->size);
}

static bool is_frame_group(const void *words, const struct known_sizes *sizes) {
    const struct frame_group *group = words;
    return group->size < LARGEST_STRUCT && group->size == group->locals + WORD &&
           is_word_in(group->previous, group->locals) && is_word_in(group->code, group->locals) &&
           is_word_in(group->instruction, group->locals) && group->previous != group->code &&
           group->instruction > group->previous && group->instruction > group->code &&
           group->owner > group->instruction && group->owner < group->locals;
}

static bool is_code_group(const void *words, const struct known_sizes *sizes) {
    const struct code_group *group = words;
    return group->bytecode == sizes->code && group->size == sizes->code + WORD &&
           group->size < LARGEST_STRUCT && is_word_in(group->file, sizes->code) &&
           group->name == group->file + WORD && group->qualified_name == group->name + WORD &&
           is_word_in(group->line_table, sizes->code) && group->first_line % sizeof(int) == 0 &&
           group->first_line > sizes->header && group->first_line < sizes->code;
}

static bool is_string_group(const void *words, const struct known_sizes *sizes) {
    const struct string_group *group = words;
    return group->size == sizes->string && group->length == sizes->header &&
           group->state > group->length && is_word_in(group->state, group->ascii_size) &&
           group->size == group->ascii_size + 3 * (uint64_t)WORD;
}

/* Returns the first group that fits among the words from `start` to `end`, or NULL. */
static const void *find_group(const void *start, const void *end,
                              bool (*fits)(const void *, const struct known_sizes *),
                              const struct known_sizes *sizes) {
    for (const uint64_t *at = start; at && at < (const uint64_t *)end; at++)
        if (fits(at, sizes))
            return at;
    return NULL;
}

static uint64_t type_field(const void *type, size_t header, size_t offset) {
    return *(const uint64_t *)((const char *)type + header + offset);
}

static bool read_published(struct python_layout *layout, const struct table_head *table,
                           const void *code_type, const void *string_type) {
    size_t header = layout->object_header;
    const struct known_sizes sizes = {.header = header,
                                      .code = type_field(code_type, header, TYPE_BASIC_SIZE),
                                      .string = type_field(string_type, header, TYPE_BASIC_SIZE)};
    const uint64_t *end = (const uint64_t *)table + TABLE_WORDS;
    const struct code_group *code = find_group(table + 1, end, is_code_group, &sizes);
    const struct string_group *string = find_group(code, end, is_string_group, &sizes);
    if (!string)
        return false;
    const struct thread_group *thread = find_group(table + 1, code, is_thread_group, &sizes);
    const struct frame_group *frame = find_group(thread, code, is_frame_group, &sizes);
    if (!frame)
        return false;
    bool has_copies = layout->is_free_threaded && layout->minor_version > FIRST_PUBLISHING;
    if (has_copies && !(frame->copy > frame->instruction && frame->copy < frame->locals &&
                        code->copies > code->file && is_word_in(code->copies, code->bytecode)))
        return false;
    layout->style = FRAMES_WITH_ENTRIES;
    layout->current_frame = (uint16_t)thread->current_frame;
    layout->frame_in_c_frame = -1;
    layout->frame_code = (uint16_t)frame->code;
    layout->frame_previous = (uint16_t)frame->previous;
    layout->frame_instruction = (uint16_t)frame->instruction;
    layout->frame_owner = (uint16_t)frame->owner;
    layout->frame_last_word = (uint16_t)(frame->locals - WORD);
    layout->frame_copy = has_copies ? (uint16_t)frame->copy : 0;
    layout->code_copies = has_copies ? (uint16_t)code->copies : 0;
    layout->code_file = (uint16_t)code->file;
    layout->code_name = (uint16_t)code->qualified_name;
    layout->code_first_line = (uint16_t)code->first_line;
    layout->code_line_table = (uint16_t)code->line_table;
    layout->code_bytecode = (uint16_t)code->bytecode;
    layout->string_state = (uint16_t)string->state;
    layout->ascii_text = (uint16_t)string->ascii_size;
    layout->compact_text = (uint16_t)(string->size - WORD);
    /* Python does not publish these two. */
    layout->code_first_traceable =
        (uint16_t)((has_copies ? code->copies : code->bytecode) - 2 * (uint64_t)WORD);
    layout->string_width_bit = has_copies ? 8 : 2;
    return true;
}

static const struct table_head *find_table(const struct link_map *module) {
    struct symbol runtime = dynamic_find_in(module, "_PyRuntime");
    const struct table_head *table = runtime.address;
    return runtime.size >= 2 * (size_t)TABLE_WORDS * WORD &&
                   memcmp(table->cookie, "xdebugpy", sizeof table->cookie) == 0
               ? table
               : NULL;
}

/* N for Python 3.N, and 0 for any other. */
static unsigned find_minor_version(const struct link_map *module, const struct table_head *table) {
    if (table)
        return table->version >> 24 == 3 ? table->version >> 16 & 0xff : 0;
    const char *(*get_version)(void) = dynamic_find_in(module, "Py_GetVersion").address;
    const char *text = get_version ? get_version() : "";
    return strncmp(text, "3.", 2) == 0 ? (unsigned)strtoul(text + 2, NULL, 10) : 0;
}

const char *python_layout_find(struct python_layout *layout, const struct link_map *module) {
    const struct table_head *table = find_table(module);
    unsigned minor = find_minor_version(module, table);
    if (minor < PYTHON_OLDEST)
        return "it is older than CPython 3.9";
    bool is_listed = minor < FIRST_PUBLISHING;
    if (!is_listed && !table)
        return "it does not publish where its frames' fields are";
    *layout = is_listed ? listed[minor - PYTHON_OLDEST] : (struct python_layout){0};
    layout->minor_version = minor;
    layout->is_free_threaded = !is_listed && table->is_free_threaded;
    layout->object_header = layout->is_free_threaded ? FREE_THREADED_HEADER : USUAL_HEADER;
    layout->string_state = 32;
    layout->string_width_bit = 2;

    const void *code_type = dynamic_find_in(module, "PyCode_Type").address;
    const void *string_type = dynamic_find_in(module, "PyUnicode_Type").address;
    uintptr_t name = code_type ? type_field(code_type, layout->object_header, TYPE_NAME) : 0;
    if (!string_type || !name || !sys_readable(name) || strcmp((const char *)name, "code") != 0)
        return "its objects have an unusual header, as in a build that traces references";
    if (!is_listed && !read_published(layout, table, code_type, string_type))
        return "the offsets that it publishes do not fit what alloctrace knows of CPython";
    return NULL;
}
