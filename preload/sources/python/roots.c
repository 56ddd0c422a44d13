/* Names Python's variables in a snapshot: those of each module in sys.modules, and the locals of
 * each running function. It needs no GIL, and reads no value but a module's name and file. */
#include "elf/dynamic.h"
#include "sources/peek.h"
#include "sources/python/python.h"

/* These bounds end a walk through a structure that is half updated. */
enum { MOST_ENTRIES = 1 << 20, MOST_LOCALS = 1 << 12, MOST_THREADS = 1 << 14 };

static uintptr_t dict_type, string_type, tuple_type, frame_type;
static void *(*main_interpreter)(void);

void python_find_roots(const struct link_map *module) {
    dict_type = (uintptr_t)python_find_data(module, "PyDict_Type");
    string_type = (uintptr_t)python_find_data(module, "PyUnicode_Type");
    tuple_type = (uintptr_t)python_find_data(module, "PyTuple_Type");
    frame_type = (uintptr_t)python_find_data(module, "PyFrame_Type");
    main_interpreter = dynamic_find_in(module, "PyInterpreterState_Main").address;
}

/* ---- Objects ---- */

/* The word at that offset from the end of an object's header. */
static uintptr_t field_of(uintptr_t object, intptr_t offset) {
    return peek_word(object + python.layout.object_header + (uintptr_t)offset);
}

static bool has_type(uintptr_t object, uintptr_t type) {
    return object && type && field_of(object, -(intptr_t)WORD) == type;
}

/* Returns the text of a str in `room`, and "" for any other object. */
static const char *text_of(uintptr_t string, char room[PATH_MAX]) {
    room[has_type(string, string_type) ? python_read_string(string, room).number : 0] = '\0';
    return room;
}

/* The entries of a dict that are still to be visited. Each ends in a key and a value. */
struct entries {
    uintptr_t key_place, end;
    size_t stride;
};

/* There are no entries unless the object is a dict that keeps its values beside its keys, as a
 * module's does. */
static struct entries entries_of(uintptr_t dict) {
    enum { KEYS = 16, SEPARATE_VALUES = 24, HEAD = 32, OLD_HEAD = 40, MOST_INDEX_BITS = 32 };
    if (!has_type(dict, dict_type) || field_of(dict, SEPARATE_VALUES))
        return (struct entries){0};
    uintptr_t keys = field_of(dict, KEYS), shape = peek_word(keys + WORD);
    size_t head = HEAD, index_bytes, stride = 3 * (size_t)WORD;
    if (python.layout.minor_version < 11) {
        head = OLD_HEAD;
        index_bytes = shape * (shape <= UINT8_MAX ? 1 : shape <= UINT16_MAX ? 2 : 4);
    } else {
        struct {
            uint8_t slot_bits, index_bits, has_string_keys;
        } bits;
        memcpy(&bits, &shape, sizeof bits);
        index_bytes = (size_t)1 << bits.index_bits % MOST_INDEX_BITS;
        stride -= bits.has_string_keys ? WORD : 0;
    }
    uintptr_t count = peek_word(keys + head - WORD);
    uintptr_t first = keys + head + index_bytes + stride - 2 * (size_t)WORD;
    return (struct entries){first, first + (count < MOST_ENTRIES ? count : 0) * stride, stride};
}

#define EACH_ENTRY(each, dict)                                                                     \
    for (struct entries each = entries_of(dict); (each).key_place < (each).end;                    \
         (each).key_place += (each).stride)

/* The value of a key among the dict's first few; 0 if it is not among them. */
static uintptr_t early_value(uintptr_t dict, const char *key) {
    enum { MOST_SEARCHED = 32 };
    static char room[PATH_MAX];
    size_t searched = 0;
    EACH_ENTRY(each, dict) {
        if (searched++ == MOST_SEARCHED)
            break;
        if (strcmp(text_of(peek_word(each.key_place), room), key) == 0)
            return peek_word(each.key_place + WORD);
    }
    return 0;
}

/* ---- Modules ---- */

/* The place of sys.modules in an interpreter's state differs between builds. It is the one dict
 * there that begins with the module sys. */
static uintptr_t find_modules(uintptr_t interpreter) {
    enum { BYTES_SEARCHED = 128 << 10 };
    for (uintptr_t at = interpreter; at < interpreter + BYTES_SEARCHED; at += WORD) {
        uintptr_t dict = peek_word(at), sys = early_value(dict, "sys");
        if (sys && has_type(field_of(sys, 0), dict_type) && early_value(dict, "builtins"))
            return dict;
    }
    return 0;
}

static void name_variables(const struct root_namer *namer, uintptr_t dict) {
    static char module[PATH_MAX], file[PATH_MAX], name[PATH_MAX];
    if (!*text_of(early_value(dict, "__name__"), module))
        return;
    text_of(early_value(dict, "__file__"), file);
    EACH_ENTRY(each, dict) {
        if (*text_of(peek_word(each.key_place), name))
            namer->name((const void *)(each.key_place + WORD), WORD, module, name, file);
    }
}

/* ---- Frames ---- */

static void name_locals(const struct root_namer *namer, uintptr_t frame) {
    enum { REFERENCE_TAGS = 3, OLD_LOCAL_NAMES = 72, FIRST_PUBLISHING = 13 };
    static char room[PATH_MAX], file[PATH_MAX], function[PATH_MAX + sizeof "()"];
    const struct python_layout *layout = &python.layout;
    uintptr_t code = peek_word(frame + layout->frame_code) & ~(uintptr_t)REFERENCE_TAGS;
    if (!has_type(code, (uintptr_t)python.code_type))
        return;
    bool is_object = layout->style == FRAMES_AS_OBJECTS;
    uintptr_t names =
        peek_word(code + (is_object ? OLD_LOCAL_NAMES : layout->code_file - 2 * (size_t)WORD));
    uintptr_t locals = frame + layout->frame_last_word;
    if (is_object)
        locals = frame + field_of(frame_type, TYPE_BASIC_SIZE) - WORD;
    else if (layout->minor_version >= FIRST_PUBLISHING)
        locals += WORD;
    uintptr_t count = has_type(names, tuple_type) ? field_of(names, 0) : 0;
    uintptr_t items = names + field_of(tuple_type, TYPE_BASIC_SIZE);
    text_of(peek_word(code + layout->code_name), function);
    memcpy(function + strlen(function), "()", sizeof "()");
    text_of(peek_word(code + layout->code_file), file);
    for (size_t i = 0; i < count && count < MOST_LOCALS; i++)
        if (*text_of(peek_word(items + i * WORD), room))
            namer->name((const void *)(locals + i * WORD), WORD, function, room, file);
}

static void name_frames(const struct root_namer *namer, uintptr_t thread) {
    uintptr_t frame = peek_word(thread + python.layout.current_frame);
    if (python.layout.frame_in_c_frame >= 0)
        frame = peek_word(frame + (uintptr_t)python.layout.frame_in_c_frame);
    for (size_t depth = 0; frame && depth < TRACE_MAX_DEPTH; depth++) {
        name_locals(namer, frame);
        frame = peek_word(frame + python.layout.frame_previous);
    }
}

/* A thread's state begins with its two neighbours and its interpreter. The interpreter points to
 * the first state, which has no neighbour before it. */
enum { THREAD_NEXT = 8, THREAD_INTERPRETER = 16 };

static uintptr_t find_first_thread(uintptr_t interpreter) {
    enum { BYTES_SEARCHED = 16 << 10 };
    for (uintptr_t at = interpreter; at < interpreter + BYTES_SEARCHED; at += WORD) {
        uintptr_t thread = peek_word(at);
        if (peek_word(thread + THREAD_INTERPRETER) == interpreter && !peek_word(thread))
            return thread;
    }
    return 0;
}

void python_name_roots(const struct root_namer *namer) {
    /* PyInterpreterState_Main only reads a variable. */
    uintptr_t interpreter = main_interpreter ? (uintptr_t)main_interpreter() : 0;
    if (!interpreter)
        return;
    peek_begin(namer);
    EACH_ENTRY(each, find_modules(interpreter)) {
        name_variables(namer, field_of(peek_word(each.key_place + WORD), 0));
    }
    uintptr_t thread = find_first_thread(interpreter);
    for (size_t count = 0; thread && count < MOST_THREADS; count++) {
        name_frames(namer, thread);
        thread = peek_word(thread + THREAD_NEXT);
    }
}
