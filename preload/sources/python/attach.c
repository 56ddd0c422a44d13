#include "arch/decoder.h"
#include "base/settings.h"
#include "elf/eh_frame.h"
#include "elf/patch.h"
#include "record/heap.h"
#include "sources/python/python.h"
#include "sources/source.h"
#include "store/catalog.h"
#include "unwind/modules.h"

struct python python;

void *python_find_data(const struct link_map *module, const char *name) {
    size_t position = 0;
    void **bound = dynamic_next_slot(module, name, &position);
    return bound ? *bound : dynamic_find_in(module, name).address;
}

/* A compiler may move a function's cold code far away, where a stripped build has no name for it.
 * That part is where a conditional branch out of the function leads. */
static bool find_loop_parts(const struct link_map *module) {
    struct symbol loop = dynamic_find_in(module, "_PyEval_EvalFrameDefault");
    uintptr_t start = (uintptr_t)loop.address, cursor = start;
    python.loop_parts[0] = (struct code_range){start, loop.size};
    struct fde_index index;
    struct fde cold;
    if (!fde_index_init(&index, python.image.unwind_index))
        return loop.size != 0;
    for (struct instruction each; decoder_next(&cursor, start + loop.size, &each);)
        if (each.flow == FLOW_BRANCH && each.target - start >= loop.size &&
            fde_index_find(&index, each.target, &cold)) {
            python.loop_parts[1] = (struct code_range){cold.start, cold.size};
            break;
        }
    return loop.size != 0;
}

/* Returns what went wrong, or NULL. */
static const char *follow_frames(const struct link_map *module) {
    if (python.dealloc_code)
        return "another Python is loaded already";
    struct python_layout layout;
    const char *obstacle = python_layout_find(&layout, module);
    if (obstacle)
        return obstacle;
    python = (struct python){
        .layout = layout,
        .code_type = python_find_data(module, "PyCode_Type"),
        .thread_state = dynamic_find_in(module, "PyGILState_GetThisThreadState").address,
        .line_at = dynamic_find_in(module, "PyCode_Addr2Line").address,
        .is_finalizing = dynamic_find_in(module, layout.minor_version < 13 ? "_Py_IsFinalizing"
                                                                           : "Py_IsFinalizing")
                             .address,
        .allocator_name = dynamic_find_in(module, "_PyMem_GetCurrentAllocatorName").address,
    };
    if (!python.code_type || !python.thread_state || !python.line_at || !python.is_finalizing ||
        !image_find((uintptr_t)python.line_at, &python.image) ||
        (layout.style == FRAMES_AS_OBJECTS && !find_loop_parts(module)))
        return "it lacks functions that we need";
    if (layout.is_free_threaded)
        python.line_at = python_line_at;
    void **destructor = (void **)((char *)python.code_type + layout.object_header + TYPE_DEALLOC);
    python.dealloc_code = *destructor;
    if (!patch_bytes(destructor, &(void *){python_forget_code}, WORD) ||
        !stacks_annotate_all_with(python_annotate))
        return "it could not be hooked";
    modules_mark_interpreter(module);
    python_find_roots(module);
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
    if (obstacle ? setting_is_on(SETTING_OBJECTS) : !python_hook_allocators(module))
        catalog_gap(GAP_ALLOCATOR,
                    "This Python's allocator could not be hooked, so its objects are not counted. "
                    "Use a Python that has the GIL, and set PYTHONMALLOC=malloc.");
}

const struct source python_source = {.on_module = attach, .name_roots = python_name_roots};
