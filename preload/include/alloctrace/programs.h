/* What keeps the loader from preloading the tracer into a program. */
#ifndef ALLOCTRACE_PROGRAMS_H
#define ALLOCTRACE_PROGRAMS_H

#include <elf.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "../../arch/machine.h"
#include "alloctrace/format.h"

/* The cause and the remedy, as the rest of a sentence that begins with the program's name; or NULL,
 * also for a file that is no ELF. `user` and `group` are the real ones. */
static inline const char *program_obstacle(int fd, const struct stat *status, uid_t user,
                                           gid_t group, fingerprint_reader *read_at) {
    enum { MOST_SEGMENTS = 32 };
    Elf64_Ehdr header = {0};
    Elf64_Phdr segments[MOST_SEGMENTS];
    if (read_at(fd, &header, sizeof header, 0) < 0 || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != ARCH_ELF_MACHINE)
        return "is built for another architecture than " ARCH_NAME ". Build it for that.";
    if ((status->st_mode & S_ISUID && status->st_uid != user) ||
        (status->st_mode & S_ISGID && status->st_gid != group))
        return "is setuid or setgid, so the loader ignores LD_PRELOAD. Trace a copy that is not, "
               "as the user that it needs.";
    long size = read_at(fd, segments, sizeof segments, header.e_phoff);
    char text[256] = "";
    for (long i = 0; i < header.e_phnum && (i + 1) * (long)sizeof *segments <= size; i++) {
        if (segments[i].p_type == PT_INTERP) {
            read_at(fd, text, sizeof text - 1, segments[i].p_offset);
            return strstr(text, "ld-musl") ? "is built for musl. Build it for glibc." : NULL;
        }
        /* The loader itself may be run as a program. Unlike a static one, it has a soname. */
        Elf64_Dyn tags[2] = {0};
        if (segments[i].p_type == PT_DYNAMIC)
            read_at(fd, tags, sizeof tags, segments[i].p_offset);
        if (tags[0].d_tag == DT_SONAME || tags[1].d_tag == DT_SONAME)
            return NULL;
    }
    return "is linked statically, and so takes no preload. Link it dynamically.";
}

/* The name of the sanitizer whose runtime defines the symbol with that index; NULL after the last.
 */
static inline const char *sanitizer_at(size_t index, const char **symbol) {
    static const char *const known[][2] = {
        {"__asan_init", "AddressSanitizer"}, {"__tsan_init", "ThreadSanitizer"},
        {"__msan_init", "MemorySanitizer"},  {"__hwasan_init", "HWAddressSanitizer"},
        {"__lsan_init", "LeakSanitizer"},    {NULL, NULL},
    };
    *symbol = known[index][0];
    return known[index][1];
}

#define SANITIZER_OBSTACLE                                                                         \
    "is built with %s, which has an allocator of its own. Build it without -fsanitize."

#endif
