#include "cli/diagnosis.h"

#include <alloctrace/programs.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/files.h"
#include "base/intern.h"
#include "base/patterns.h"
#include "symbols/allocators.h"

static char *find_command(const char *command) {
    return strchr(command, '/') ? g_strdup(command) : g_find_program_in_path(command);
}

/* Returns the program that a script's first line names, also through env. NULL for other files. */
static char *interpreter_of(int fd) {
    char line[256] = "";
    if (read_at(fd, line, sizeof line - 1, 0) < 2 || !g_str_has_prefix(line, "#!"))
        return NULL;
    line[strcspn(line, "\n")] = '\0';
    g_auto(GStrv) words = g_strsplit_set(line + 2, " \t", -1);
    for (char **word = words; *word; word++)
        if (**word && !patterns_match("*/env|-*|*=*", *word))
            return g_strdup(*word);
    return NULL;
}

struct contents {
    const char *sanitizer;
    const struct private_allocator *allocator;
    bool has_debug_data;
    bool is_julia;
};

static void see_symbol(struct contents *contents, const char *name) {
    contents->is_julia |= strcmp(name, "jl_load_repl") == 0;
    const char *sanitizer, *symbol;
    for (size_t i = 0; (sanitizer = sanitizer_at(i, &symbol)) && !contents->sanitizer; i++)
        if (strcmp(name, symbol) == 0)
            contents->sanitizer = sanitizer;
}

static struct contents read_contents(int fd) {
    struct contents contents = {0};
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        contents.has_debug_data |= patterns_match(".debug_info|.zdebug_info|.gnu_debuglink",
                                                  elf_strptr(elf, names, header.sh_name));
        Elf_Data *data = header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM
                             ? elf_getdata(section, NULL)
                             : NULL;
        GElf_Sym symbol;
        GElf_Dyn tag;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            see_symbol(&contents, name ? name : "");
        }
        data = header.sh_type == SHT_DYNAMIC ? elf_getdata(section, NULL) : NULL;
        for (int i = 0; data && gelf_getdyn(data, i, &tag); i++)
            if (tag.d_tag == DT_NEEDED &&
                patterns_match("liblsan.so*", elf_strptr(elf, header.sh_link, tag.d_un.d_val)))
                see_symbol(&contents, "__lsan_init");
    }
    /* A usual Python does not use its mimalloc, and the preload hooks a free-threaded one's. */
    unsigned kinds = private_allocators_untraceable_in(elf) &
                     ~(1U << ALLOCATOR_CPYTHON | 1U << ALLOCATOR_FREE_THREADED);
    contents.allocator = kinds ? &private_allocators[__builtin_ctz(kinds)] : NULL;
    elf_end(elf);
    return contents;
}

/* juliaup's launcher finds juliaup beside its own file. */
static bool lies_beside_juliaup(const char *path) {
    g_autofree char *file = realpath(path, NULL);
    if (!patterns_match("*/julia|*/julialauncher", file))
        return false;
    g_autofree char *folder = g_path_get_dirname(file);
    g_autofree char *juliaup = g_build_filename(folder, "juliaup", NULL);
    return access(juliaup, X_OK) == 0;
}

static void examine(struct diagnosis *diagnosis, int fd, const struct stat *status) {
    const char *path = diagnosis->path;
    const char *obstacle = program_obstacle(fd, status, getuid(), getgid(), read_at);
    struct contents contents = read_contents(fd);
    if (!contents.is_julia && lies_beside_juliaup(path)) {
        diagnosis->advice = intern_printf(
            "%s is juliaup's launcher. Tracing begins with the Julia that it starts.", path);
        return;
    }
    char magic[SELFMAG] = "";
    if (read_at(fd, magic, SELFMAG, 0) < 0 || memcmp(magic, ELFMAG, SELFMAG) != 0)
        obstacle = "is neither a Linux program nor a script that begins with #!. Name its "
                   "interpreter first.";
    else if (!obstacle && getuid() != 0 && fgetxattr(fd, "security.capability", NULL, 0) > 0)
        obstacle = "has file capabilities, so the loader ignores LD_PRELOAD. Trace a copy, which "
                   "has none.";
    if (obstacle)
        diagnosis->obstacle = intern_printf("%s %s", path, obstacle);
    else if (contents.sanitizer)
        diagnosis->obstacle = intern_printf("%s " SANITIZER_OBSTACLE, path, contents.sanitizer);
    else if (contents.allocator)
        diagnosis->obstacle = intern_printf(
            "%s has an allocator linked into it (%s), whose blocks are not traced. %s", path,
            contents.allocator->name, contents.allocator->remedy);
    else if (status->st_mode & (S_ISUID | S_ISGID))
        diagnosis->advice =
            intern_printf("%s is setuid or setgid, so only its owner can trace it.", path);
    else if (!contents.has_debug_data)
        diagnosis->advice = intern_printf(
            "%s has no debug data. If it is yours, build it with -g to get files and lines.", path);
}

struct diagnosis diagnose(const char *command) {
    enum { MOST_INTERPRETERS = 4 };
    struct diagnosis diagnosis = {0};
    g_autofree char *name = g_strdup(command);
    for (int depth = 0; name; depth++) {
        g_autofree char *path = find_command(name);
        struct stat status;
        errno = ENOENT;
        int fd =
            path && access(path, X_OK) == 0 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
        diagnosis.path = intern(path ? path : name);
        if (fd < 0 || fstat(fd, &status) != 0) {
            diagnosis.obstacle = intern_printf(
                "%s cannot be run and read: %s. Give its path, as in ./prog, and check its mode.",
                diagnosis.path, g_strerror(errno));
            break;
        }
        g_free(name);
        name = depth < MOST_INTERPRETERS ? interpreter_of(fd) : NULL;
        if (!name)
            examine(&diagnosis, fd, &status);
        close(fd);
    }
    return diagnosis;
}
