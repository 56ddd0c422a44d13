/* ALLOCTRACE_ALLOCATOR, where the user set LD_PRELOAD and `alloctrace record` did not. */
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/settings.h"
#include "elf/dynamic.h"
#include "sources/source.h"
#include "store/catalog.h"

/* An allocator cannot be loaded late, so this starts the program anew with it, before main. */
static void restart_on_allocator(void) {
    const char *name = setting_text(SETTING_ALLOCATOR);
    const char *preloads = environment_get("LD_PRELOAD");
    if (!name || !preloads || strcmp(name, "glibc") == 0)
        return;
    const struct known_allocator *known = allocator_named(name);
    if (known && dynamic_module_named(known->file))
        return;
    static char entry[2 * PATH_MAX], program[PATH_MAX];
    if (known && !strstr(preloads, known->file) &&
        snprintf(entry, sizeof entry, "LD_PRELOAD=%s:%s", preloads, known->file) <
            (int)sizeof entry &&
        sys_readlink("/proc/self/exe", program, sizeof program - 1) > 0) {
        environment_put(entry);
        SYS(SYS_execve, program, environment_arguments(), environ);
    }
    catalog_note("ALLOCTRACE_ALLOCATOR=%s is unknown or not installed, so the program kept its own "
                 "allocator.",
                 name);
}

const struct source allocator_choice_source = {.install = restart_on_allocator};
