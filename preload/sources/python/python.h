/* CPython 3.11 to 3.14. Its frames are read in place, with no need of the GIL. */
#ifndef PRELOAD_PYTHON_H
#define PRELOAD_PYTHON_H

#include "elf/image.h"
#include "record/contexts.h"
#include "record/thread.h"
#include "store/tracer.h"

/* ---- attach.c ---- */

/* Offsets in bytes, which differ between versions. */
struct python_layout {
    uint8_t current_frame;   /* in the thread's state; before 3.13, a C frame that leads to it */
    int8_t frame_in_c_frame; /* negative if there are no C frames */
    uint8_t frame_code, frame_previous, frame_owner;
    uint8_t frame_is_entry; /* 0 from 3.12 on, where an entry is a frame of its own */
    uint8_t code_first_line, code_first_traceable, code_bytecode;
    uint8_t ascii_text, compact_text;
};

enum {
    OBJECT_TYPE = 8,
    OBJECT_LENGTH = 16,
    TYPE_NAME = 24,
    TYPE_DEALLOC = 48,
    C_FRAME_PREVIOUS = 16, /* in 3.11 */
    FRAME_INSTRUCTION = 56,
    FRAME_LAST_WORD = 72,
    CODE_FILE = 112,
    CODE_QUALIFIED_NAME = 128,
    CODE_UNIT = 2,
    STRING_STATE = 32,
    FIRST_ENTRY_OWNER = 3,
};

extern struct python {
    struct python_layout layout;
    struct image image;
    void *code_type;
    void *(*thread_state)(void);
    int (*line_at)(const void *code, int offset);
    int (*is_finalizing)(void);
    const char *(*allocator_name)(void);
    void (*dealloc_code)(void *code);
} python;

/* ---- places.c: from an instruction to its site ---- */

/* Changes when an instruction's address may have come to mean another. Never 0. */
extern uint32_t python_places_epoch;

/* The site of a frame that is not shown, just as tracebacks leave it out. */
enum { SITE_UNSHOWN = UINT32_MAX };

/* Whether this process has the tables that python_site needs. They are made at the first call. */
bool python_places_ready(void);

/* The site of an instruction in a code object, announced if it is new; 0 on failure. */
uint32_t python_site(uintptr_t code, uintptr_t instruction);

/* Takes the place of the code type's destructor. */
void python_forget_code(void *code);

/* ---- frames.c ---- */

uint32_t python_annotate(struct walker *walker, struct annotator_memory *room, uint32_t node);

/* ---- run.c ---- */

/* Runs the source as a module that the program cannot import. Returns false, with the reason, if it
 * raised an exception. */
bool python_run(const char *file, const char *source, char *reason, size_t capacity);

#endif
