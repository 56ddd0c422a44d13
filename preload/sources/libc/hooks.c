#include "sources/libc/hooks.h"

#include <alloctrace/programs.h>

#include "base/late.h"
#include "store/catalog.h"
#include "unwind/modules.h"

enum { MAX_SYMBOLS = 32 };

static void divert(const struct link_map *libc, const struct hook *hooks, size_t count) {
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

void hooks_divert_libc(const struct hook *hooks, size_t count) {
    divert(dynamic_module_named("libc.so"), hooks, count);
}

void hooks_divert_if_next(const struct hook *hooks, size_t count) {
    if (began_late) /* libc's functions themselves lead to the hooks */
        return;
    const struct link_map *next = dynamic_find_next(hooks[0].name).module;
    for (size_t i = 1; i < count; i++)
        if (dynamic_find_next(hooks[i].name).module != next)
            return;
    /* Before glibc 2.34, a part of libc is in libpthread. */
    if (next &&
        (next == dynamic_module_named("libc.so") || next == dynamic_module_named("libpthread.so")))
        divert(next, hooks, count);
}

void hooks_clear_weak_references(const char *const *names, size_t count) {
    struct redirection redirections[MAX_SYMBOLS];
    for (size_t i = 0; i < count; i++)
        redirections[i] = (struct redirection){dynamic_find_in(tracer_image.module, names[i])};
    patch_weak_references(redirections, count);
}

void hooks_withdraw_unbacked(const char *const *names, size_t count) {
    struct redirection redirections[MAX_SYMBOLS];
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (!dynamic_find_next(names[i]).address)
            redirections[found++] =
                (struct redirection){dynamic_find_in(tracer_image.module, names[i]), NULL};
    if (found && patch_symbols(redirections, found))
        patch_weak_references(redirections, found);
}

const char *hooks_sanitizer(void) {
    if (began_late) /* such a program would have been refused */
        return NULL;
    const char *name, *symbol;
    for (size_t i = 0; (name = sanitizer_at(i, &symbol)); i++)
        if (dynamic_find_first(symbol).address)
            break;
    return name;
}
