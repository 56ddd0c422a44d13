/* Allocators that take the program's calls before they can reach us. */
#include <alloctrace/programs.h>

#include "sources/libc/hooks.h"
#include "store/catalog.h"
#include "store/file.h"
#include "store/run.h"
#include "store/tracer.h"
#include "unwind/modules.h"

/* gcc's AddressSanitizer would refuse to start behind a preload. */
EXPORT const char *asan_default_options(void) __asm__("__asan_default_options");
const char *asan_default_options(void) { return "verify_asan_link_order=0"; }

static void mark_blind(void) {
    __atomic_or_fetch(&file_header->modes, MODE_BLIND, __ATOMIC_SEQ_CST);
}

static void note_sanitizer(const char *name) {
    catalog_gap(GAP_ALLOCATOR, "Not traced: %s " SANITIZER_OBSTACLE, run_program(), name);
    mark_blind();
}

static void note_earlier_allocator(void) {
    const struct link_map *module = dynamic_find_earlier("malloc").module;
    if (module == dynamic_first_module())
        catalog_gap(GAP_ALLOCATOR,
                    "The executable defines malloc itself, so the calls that it does not pass on "
                    "are not traced. Link its allocator as a shared library.");
    else if (module)
        catalog_gap(GAP_ALLOCATOR,
                    "%s defines malloc and comes before the tracer, so the calls that it does "
                    "not pass on are not traced. Put liballoctrace.so first in LD_PRELOAD.",
                    module->l_name);
    if (module)
        mark_blind();
}

static bool was_loaded_at_start(const struct link_map *module) {
    const struct link_map *each = dynamic_first_module();
    while (each && each != module && each != loader_image.module)
        each = each->l_next;
    return each == module;
}

static void meet_module(const struct link_map *module) {
    /* This is only a note, as the module may never use its malloc. If that maps memory, the
     * analyzer sees it and adds a gap. */
    if (dynamic_find_in(module, "malloc").address && !was_loaded_at_start(module) &&
        module != tracer_image.module && !(modules_flags_of(module) & MODULE_MALLOC) &&
        !strstr(module->l_name, "/libc.so"))
        catalog_note("%s has a malloc of its own, whose blocks are not traced if it uses that. "
                     "Link it against the program's allocator; or see --heap mmap.",
                     module->l_name);
}

static void install(void) {
    if (hooks_sanitizer())
        note_sanitizer(hooks_sanitizer());
    else if (!(modules_flags_of(dynamic_first_module()) & MODULE_MALLOC))
        note_earlier_allocator();
}

const struct source rivals_source = {
    .install = install, .installs_under_sanitizer = true, .on_module = meet_module};
