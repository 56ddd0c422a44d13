/* CPython, from 3.9 on. Its frames are read in place, with no need of the GIL. */
#ifndef PRELOAD_PYTHON_H
#define PRELOAD_PYTHON_H

#include <limits.h>

#include "elf/image.h"
#include "record/contexts.h"
#include "record/thread.h"
#include "sources/python/layout.h"
#include "store/catalog.h"
#include "store/tracer.h"

/* ---- attach.c ---- */

HOT_EXTERN struct python {
    struct python_layout layout;
    struct image image;
    bool counts_all;      /* the hooks of heap.c see its objects of every size */
    bool records_objects; /* --objects was given, and the hooks are in place */
    void *code_type, *type_type, *string_type;
    int (*dict_next)(void *dict, ssize_t *position, void **key, void **value);
    int (*holds_gil)(void);
    void *(*thread_state)(void);
    int (*line_at)(const void *code, int offset);
    int (*is_finalizing)(void);
    const char *(*allocator_name)(void);
    void (*dealloc_code)(void *code);
    /* With FRAMES_AS_OBJECTS: the loop's code, and the part of it that the compiler set apart as
     * cold. */
    struct code_range {
        uintptr_t start, size;
    } loop_parts[2];
} python;

/* One of Python's variables. A program that embeds Python may have its own copy, which counts. */
void *python_find_data(const struct link_map *module, const char *name);

/* ---- places.c: from an instruction to its site ---- */

/* Changes when an instruction's address may have come to mean another. Never 0. */
HOT_EXTERN uint32_t python_places_epoch;

/* The site of a frame that is not shown, just as tracebacks leave it out. */
enum { SITE_UNSHOWN = UINT32_MAX };

/* Whether this process has the tables that python_site needs. They are made at the first call. */
bool python_places_ready(void);

/* With FRAMES_AS_OBJECTS, code objects may share their bytecode, so an instruction's address does
 * not tell its function. This value stands in for the address. Its high bits hold the instruction's
 * index plus INDEX_BIAS, which keeps it apart from every true address. An index that is too large
 * for those bits becomes LAST_INDEX, whose line is unknown. */
enum { INDEX_BIT = 44, INDEX_BIAS = 16, LAST_INDEX = (1 << (64 - INDEX_BIT)) - INDEX_BIAS - 1 };

INLINE uintptr_t python_indexed_instruction(uintptr_t code, int index) {
    return (uintptr_t)((index < LAST_INDEX ? index : LAST_INDEX) + INDEX_BIAS) << INDEX_BIT |
           code / WORD;
}

/* The site of an instruction in a code object, announced if it is new; 0 on failure. */
uint32_t python_site(uintptr_t code, uintptr_t instruction);

/* The text of a str, as UTF-8. It is cut to fit the room. */
struct field python_read_string(uintptr_t string, char room[PATH_MAX]);

/* Takes the place of the code type's destructor. */
void python_forget_code(void *code);

/* ---- frames.c ---- */

/* The last bytes of the interpreter's room in a lane are left to objects.c. */
enum { ROOM_FOR_OBJECTS = 32 };

uint32_t python_annotate(struct walker *walker, struct annotator_memory *room, uint32_t node);

/* The node of a stack that has only the thread's Python frames; 0 if there are none. */
uint32_t python_frames_alone(struct walker *walker, struct annotator_memory *room);

/* ---- line_table.c ---- */

/* Does what PyCode_Addr2Line does from 3.11 on. A free-threaded Python may lock the code object in
 * that function, which a thread must not do while it runs foreign code or a signal handler. */
int python_line_at(const void *code, int offset);

/* ---- heap.c ---- */

/* Hooks Python's allocators if --objects or a free-threaded build needs that. False if it is needed
 * and not possible. */
bool python_hook_allocators(const struct link_map *module);

/* Puts those hooks back if Python's start-up has removed them. */
void python_restore_hooks(void);

/* ---- arenas.c ---- */

bool python_hook_arenas(const struct link_map *module);

/* ---- roots.c ---- */

struct root_namer;

void python_find_roots(const struct link_map *module);
void python_name_roots(const struct root_namer *namer);

/* ---- run.c ---- */

/* Runs the source as a module that the program cannot import. Returns false, with the reason, if it
 * raised an exception. */
bool python_run(const char *file, const char *source, char *reason, size_t capacity);

#endif
