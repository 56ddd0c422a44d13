/* Where a CPython keeps the fields that the tracer reads. From 3.13 on, Python publishes that in a
 * table, _Py_DebugOffsets. The offsets of older versions are listed in layout.c. */
#ifndef PRELOAD_PYTHON_LAYOUT_H
#define PRELOAD_PYTHON_LAYOUT_H

#include <link.h>

#include "base/sys.h"

/* The versions, as N in 3.N, that the tests run. */
enum { PYTHON_OLDEST = 9, PYTHON_NEWEST = 15 };

/* The "loop" is the C function that interprets bytecode. A frame is an "entry" if C called the loop
 * to run it, or to run the frames inside it. */
enum frame_style {
    FRAMES_WITH_ENTRIES, /* from 3.12 on: an entry is an extra frame, which has no code */
    FRAMES_WITH_FLAGS,   /* 3.11: an entry is a usual frame with a flag */
    FRAMES_AS_OBJECTS,   /* before 3.11: every frame is an entry, and holds an index in place of its
                            instruction's address */
};

/* The members from `current_frame` on are offsets in bytes, unless a comment says otherwise. */
struct python_layout {
    enum frame_style style;
    unsigned minor_version;
    bool is_free_threaded;

    uint16_t current_frame;   /* in the thread's state; in 3.11 and 3.12, a C frame instead */
    int16_t frame_in_c_frame; /* negative if there are no C frames */
    uint16_t frame_code, frame_previous, frame_instruction, frame_owner, frame_last_word;
    uint16_t frame_index_shift; /* the shift that turns a frame's index into one of code units */

    /* From 3.14 on, each thread of a free-threaded build runs its own copy of the bytecode. These
     * are the index of a frame's copy and the array of a code object's copies, or else 0. */
    uint16_t frame_copy, code_copies;

    uint16_t code_file, code_name, code_first_line, code_line_table, code_first_traceable;
    uint16_t code_bytecode; /* with FRAMES_AS_OBJECTS, a pointer to a bytes object */

    uint16_t object_header; /* a size; the type is the header's last word, and a length follows */
    uint16_t string_state, ascii_text, compact_text;
    uint16_t string_width_bit; /* the position of the width in a string's state */
};

/* Offsets from the end of an object's header. */
enum { BYTES_DATA = 16, TYPE_NAME = 8, TYPE_BASIC_SIZE = 16, TYPE_DEALLOC = 32 };

enum { CODE_UNIT = 2 };

/* Fills in the layout of the Python in `module`, and checks it against that Python's types. Returns
 * what went wrong, or NULL. */
const char *python_layout_find(struct python_layout *layout, const struct link_map *module);

#endif
