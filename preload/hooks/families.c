#include "hooks/families.h"

#include <errno.h>

#include "api/itt.h"
#include "base/environment.h"
#include "code/discovery.h"
#include "code/modules.h"
#include "hooks/allocator.h"
#include "hooks/call.h"
#include "hooks/rivals.h"
#include "log/catalog.h"
#include "log/events.h"
#include "log/file.h"
#include "log/run.h"
#include "unwind/reference.h"

enum { MAX_SYMBOLS = 32 };

/* The first call comes before there is a second thread: making one allocates. */
void families_resolve(void) {
    static bool resolved;
    if (resolved)
        return;
    modules_init();
    malloc_resolve();
    strings_resolve();
    new_resolve();
    jemalloc_resolve();
    mmap_resolve();
    process_resolve();
    children_resolve();
    threads_resolve();
    rights_resolve();
    resolved = true;
}

void families_divert_libc(const struct hook *hooks, size_t count) {
    const struct link_map *libc = dynamic_module_named("libc.so");
    struct redirection redirections[MAX_SYMBOLS];
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        redirections[found] =
            (struct redirection){dynamic_find_in(libc, hooks[i].name), hooks[i].function};
        found += redirections[found].symbol.address != NULL;
    }
    if (!patch_symbols(redirections, found))
        catalog_gap(GAP_ALLOCATOR,
                    "libc's symbol table could not be changed, so calls of %s and its kin from "
                    "libraries opened with RTLD_DEEPBIND are not traced. Allow "
                    "the program to call mprotect.",
                    hooks[0].name);
}

void families_divert_if_next(const struct hook *hooks, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (dynamic_find_next(hooks[i].name).module != dynamic_module_named("libc.so"))
            return;
    families_divert_libc(hooks, count);
}

void families_withdraw_unbacked(const char *const *names, size_t count) {
    struct redirection redirections[MAX_SYMBOLS];
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (!dynamic_find_next(names[i]).address)
            redirections[found++] =
                (struct redirection){dynamic_find_in(tracer_image.module, names[i]), NULL};
    if (found && patch_symbols(redirections, found))
        patch_weak_references(redirections, found);
}

__attribute__((constructor)) static void install(void) {
    if (!tracer_is_preloaded())
        return;
    int program_errno = errno;
    families_resolve();
    call_enter(&callee_tracer);
    new_install();
    jemalloc_install();
    const char *sanitizer = rivals_sanitizer();
    if (tracer_start() || run_has_complained())
        run_publish(file_header ? file_header->start_unix_ns : 0);
    if (tracer_start() && sanitizer) {
        rivals_note_sanitizer(sanitizer);
        process_install();
    } else if (tracer_start()) {
        allocator_switch();
        if (!reference_load())
            catalog_note("libunwind could not be loaded from " LIBUNWIND_FOLDER ", so stacks "
                         "through unusual frames are cut. Install libunwind8.");
        events_extras |= environment_flag("ALLOCTRACE_VERIFY") ? EXTRA_VERIFY : 0;
        if (environment_get("ALLOCTRACE_COMPILER_STACKS") &&
            !environment_flag("ALLOCTRACE_COMPILER_STACKS"))
            events_extras |= EXTRA_NO_COMPILER;
        malloc_install();
        mmap_install();
        process_install();
        exec_install();
        children_install();
        discovery_meet_loaded_modules();
        modules_announce_all(true);
        itt_offer();
        threads_install();
    }
    call_enter(NULL);
    errno = program_errno;
}
