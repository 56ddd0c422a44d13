#include "elf/patch.h"
#include "record/heap.h"
#include "sources/python/python.h"
#include "sources/source.h"
#include "store/catalog.h"
#include "unwind/modules.h"

enum { OLDEST_MINOR = 11 };

#define VERSION_3(minor) [(minor)-OLDEST_MINOR]

static const struct python_layout layouts[] = {
    VERSION_3(11) = {.current_frame = 56,
                     .frame_in_c_frame = 8,
                     .frame_code = 32,
                     .frame_previous = 48,
                     .frame_owner = 69,
                     .frame_is_entry = 68,
                     .code_first_line = 72,
                     .code_first_traceable = 168,
                     .code_bytecode = 184,
                     .ascii_text = 48,
                     .compact_text = 72},
    VERSION_3(12) = {.current_frame = 56,
                     .frame_in_c_frame = 0,
                     .frame_code = 0,
                     .frame_previous = 8,
                     .frame_owner = 70,
                     .frame_is_entry = 0,
                     .code_first_line = 68,
                     .code_first_traceable = 176,
                     .code_bytecode = 192,
                     .ascii_text = 40,
                     .compact_text = 56},
    VERSION_3(13) = {.current_frame = 72,
                     .frame_in_c_frame = -1,
                     .frame_code = 0,
                     .frame_previous = 8,
                     .frame_owner = 70,
                     .frame_is_entry = 0,
                     .code_first_line = 68,
                     .code_first_traceable = 184,
                     .code_bytecode = 200,
                     .ascii_text = 40,
                     .compact_text = 56},
    VERSION_3(14) = {.current_frame = 72,
                     .frame_in_c_frame = -1,
                     .frame_code = 0,
                     .frame_previous = 8,
                     .frame_owner = 74,
                     .frame_is_entry = 0,
                     .code_first_line = 68,
                     .code_first_traceable = 192,
                     .code_bytecode = 208,
                     .ascii_text = 40,
                     .compact_text = 56},
};

struct python python;

/* A free-threaded build, or one that traces references, has longer objects. */
static bool has_usual_objects(void) {
    const char *name = *(const char **)((char *)python.code_type + TYPE_NAME);
    return sys_readable((uintptr_t)name) && strcmp(name, "code") == 0;
}

/* A program that embeds Python may have its own copy of the type, and that one counts. */
static void *find_code_type(const struct link_map *module) {
    size_t position = 0;
    void **bound = dynamic_next_slot(module, "PyCode_Type", &position);
    return bound ? *bound : dynamic_find_in(module, "PyCode_Type").address;
}

/* Returns what went wrong, or NULL. */
static const char *follow_frames(const struct link_map *module) {
    const unsigned long *version = dynamic_find_in(module, "Py_Version").address;
    size_t index =
        version && *version >> 24 == 3 ? (*version >> 16 & 0xff) - OLDEST_MINOR : SIZE_MAX;
    if (index >= COUNT_OF(layouts))
        return "only CPython 3.11 to 3.14 are known";
    if (python.dealloc_code)
        return "another Python is loaded already";
    python = (struct python){
        .layout = layouts[index],
        .code_type = find_code_type(module),
        .thread_state = dynamic_find_in(module, "PyGILState_GetThisThreadState").address,
        .line_at = dynamic_find_in(module, "PyCode_Addr2Line").address,
        .is_finalizing =
            dynamic_find_in(module, index < 2 ? "_Py_IsFinalizing" : "Py_IsFinalizing").address,
        .allocator_name = dynamic_find_in(module, "_PyMem_GetCurrentAllocatorName").address,
    };
    if (!python.code_type || !python.thread_state || !python.line_at || !python.is_finalizing ||
        !image_find((uintptr_t)python.line_at, &python.image))
        return "it lacks functions that we need";
    if (!has_usual_objects())
        return "it is a free-threaded or debugging build";
    void **destructor = (void **)((char *)python.code_type + TYPE_DEALLOC);
    python.dealloc_code = *destructor;
    if (!patch_bytes(destructor, &(void *){python_forget_code}, WORD) ||
        !stacks_annotate_all_with(python_annotate))
        return "it could not be hooked";
    modules_mark_interpreter(module);
    return NULL;
}

static void attach(const struct link_map *module) {
    if (!dynamic_find_in(module, "PyEval_EvalCode").address)
        return;
    const char *obstacle = follow_frames(module);
    if (obstacle)
        catalog_gap(GAP_UNNAMED,
                    "Stacks show this Python's own C frames and no Python lines, because %s. "
                    "Use a Python that the manual lists.",
                    obstacle);
}

const struct source python_source = {.on_module = attach};
