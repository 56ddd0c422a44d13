#include "loading/ir_input.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <glob.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/intern.h"

/* The magic number, and the start of the block that names the producer. */
static const char bitcode_start[8] = "BC\xc0\xde\x35\x14\0\0";

static bool read_all(int fd, const char *name, char **text, size_t *size, GError **error) {
    struct stat status = {0};
    fstat(fd, &status);
    size_t capacity = (size_t)MIN(status.st_size, INT32_MAX) + (64 << 10);
    g_autofree char *bytes = status.st_size > INT32_MAX ? NULL : g_malloc(capacity + 1);
    ssize_t got = 0;
    for (*size = 0;
         bytes && *size <= INT32_MAX && (got = read(fd, bytes + *size, capacity - *size)) > 0;)
        if ((*size += (size_t)got) == capacity)
            bytes = g_realloc(bytes, (capacity *= 2) + 1);
    if (got < 0)
        return FAIL(error, "cannot read %s: %s.", name, g_strerror(errno));
    if (!bytes || *size > INT32_MAX)
        return FAIL(error,
                    "%s:1: the file is larger than 2 GiB. Take a part of it with llvm-extract.",
                    name);
    bytes[*size] = '\0';
    *text = g_steal_pointer(&bytes);
    return true;
}

/* Newest first, since an llvm-dis reads older bitcode but no newer. */
static GPtrArray *disassemblers(void) {
    enum { OLDEST = 14, NEWEST = 40 };
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    if (g_getenv("ALLOCTRACE_LLVM_DIS"))
        g_ptr_array_add(found, g_strdup(g_getenv("ALLOCTRACE_LLVM_DIS")));
    for (int version = NEWEST + 1; version >= OLDEST; version--) {
        char *path = g_find_program_in_path(
            version > NEWEST ? "llvm-dis" : intern_printf("llvm-dis-%d", version));
        if (path)
            g_ptr_array_add(found, path);
    }
    glob_t rust = {0};
    glob("~/.rustup/toolchains/*/lib/rustlib/*/bin/llvm-dis", GLOB_TILDE, NULL, &rust);
    for (size_t i = 0; i < rust.gl_pathc; i++)
        g_ptr_array_add(found, g_strdup(rust.gl_pathv[i]));
    globfree(&rust);
    return found;
}

static bool add_bitcode_module(struct ir *ir, const char *name, const char *bytes, size_t size,
                               GPtrArray *programs, GError **error) {
    int fd = memfd_create("bitcode", 0);
    bool written = fd >= 0 && write(fd, bytes, size) == (ssize_t)size;
    g_autofree char *input = g_strdup_printf("/proc/self/fd/%d", fd), *complaint = NULL;
    char *text = NULL;
    for (guint i = 0; written && i < programs->len && !text; i++) {
        int status = -1;
        g_clear_pointer(&complaint, g_free);
        g_spawn_sync(NULL, (char *[]){programs->pdata[i], input, "-o", "-", NULL}, NULL,
                     G_SPAWN_LEAVE_DESCRIPTORS_OPEN | G_SPAWN_SEARCH_PATH, NULL, NULL, &text,
                     &complaint, &status, NULL);
        if (status != 0)
            g_clear_pointer(&text, g_free);
    }
    if (fd >= 0)
        close(fd);
    if (text)
        return ir_add_text(ir, name, text, strlen(text), error);
    return FAIL(
        error,
        "%s is bitcode that no llvm-dis here can read (%.*s). Install one at least as new as "
        "its compiler, name it in ALLOCTRACE_LLVM_DIS, or give a .ll file.",
        name, complaint ? (int)strcspn(complaint, "\n") : INT_MAX,
        complaint ? complaint : "none was found");
}

/* A linker puts the modules of its objects one after another. */
static bool add_bitcode(struct ir *ir, const char *name, const char *bytes, size_t size,
                        GError **error) {
    g_autoptr(GPtrArray) programs = disassemblers();
    for (const char *end = bytes + size, *next; bytes < end; bytes = next) {
        next = memmem(bytes + 1, (size_t)(end - bytes - 1), bitcode_start, sizeof bitcode_start);
        next = next ? next : end;
        if (!add_bitcode_module(ir, name, bytes, (size_t)(next - bytes), programs, error))
            return false;
    }
    return true;
}

static bool add_embedded(struct ir *ir, const char *binary, GError **error) {
    int fd = open(binary, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return true;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    bool succeeded = true;
    for (Elf_Scn *section = NULL; succeeded && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        const Elf_Data *data = g_strcmp0(name, ".llvmbc") == 0 ? elf_rawdata(section, NULL) : NULL;
        if (data && data->d_buf && data->d_size > sizeof bitcode_start)
            succeeded = add_bitcode(ir, binary, data->d_buf, data->d_size, error);
    }
    elf_end(elf);
    close(fd);
    return succeeded;
}

static bool add_copy(struct ir *ir, const char *name, const void *text, size_t size,
                     GError **error) {
    return ir_add_text(ir, name, g_string_free(g_string_new_len(text, (gssize)size), false), size,
                       error);
}

bool ir_input_add_binaries(struct ir *ir, const struct profile *profile, GError **error) {
    g_autoptr(GPtrArray) binaries = symbolizer_list_binaries(profile->symbolizer);
    for (guint i = 0; i < binaries->len; i++)
        if (!add_embedded(ir, binaries->pdata[i], error))
            return false;
    for (guint i = 0; i < profile->bundles->len; i++) {
        const GArray *modules = ((const struct bundle *)profile->bundles->pdata[i])->ir;
        for (guint n = 0; n < modules->len; n++) {
            struct cursor fields = g_array_index(modules, struct cursor, n);
            const char *name = cursor_text(&fields);
            struct cursor text = cursor_block(&fields);
            if (!add_copy(ir, name, text.at, cursor_left(&text), error))
                return false;
        }
    }
    return true;
}

bool ir_input_add_profile(struct ir *ir, const struct profile *profile, bool embedded_too,
                          GError **error) {
    g_autoptr(GHashTable) seen = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    for (guint i = 0; i < profile->ir_texts->len; i++) {
        if (!g_hash_table_add(seen, profile->ir_texts->pdata[i]))
            continue;
        size_t size;
        const char *text = g_bytes_get_data(profile->ir_texts->pdata[i], &size);
        g_autofree char *name = g_strdup_printf("the trace's module %u", i + 1);
        if (!add_copy(ir, name, text, size, error))
            return false;
        ((struct ir_module *)ir->modules->pdata[ir->modules->len - 1])->hash =
            trace_ir_hash(text, size);
    }
    return !embedded_too || ir_input_add_binaries(ir, profile, error);
}

static bool add_file(struct ir *ir, const char *path, GError **error) {
    bool is_input = strcmp(path, "-") == 0;
    const char *name = is_input ? "(standard input)" : path;
    int fd = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FAIL(error, "cannot open %s: %s.", name, g_strerror(errno));
    g_autofree char *text = NULL;
    size_t size;
    bool was_read = read_all(fd, name, &text, &size, error);
    close(fd);
    if (!was_read)
        return false;
    if (size >= 4 && memcmp(text, bitcode_start, 4) == 0)
        return add_bitcode(ir, name, text, size, error);
    if (size < SELFMAG || memcmp(text, ELFMAG, SELFMAG) != 0)
        return ir_add_text(ir, name, g_steal_pointer(&text), size, error);
    guint before = ir->modules->len;
    return add_embedded(ir, path, error) &&
           (ir->modules->len > before || FAIL(error,
                                              "%s has no embedded bitcode. Give its .ll file; or, "
                                              "for C or C++, build it with clang -fembed-bitcode.",
                                              name));
}

static int compare_paths(gconstpointer a, gconstpointer b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void find_files(const char *folder, GPtrArray *paths) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_DIR) && !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
            find_files(path, paths);
        else if (name[0] != '.' && (g_str_has_suffix(name, ".ll") || g_str_has_suffix(name, ".bc")))
            g_ptr_array_add(paths, g_steal_pointer(&path));
    }
}

bool ir_input_add_path(struct ir *ir, const char *path, GError **error) {
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return add_file(ir, path, error);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    find_files(path, paths);
    g_ptr_array_sort(paths, compare_paths);
    for (guint i = 0; i < paths->len; i++) {
        const char *file = paths->pdata[i];
        g_autofree char *as_text = g_strdup_printf("%.*sll", (int)strlen(file) - 2, file);
        bool has_twin = g_str_has_suffix(file, ".bc") && g_file_test(as_text, G_FILE_TEST_EXISTS);
        if (!has_twin && !add_file(ir, file, error))
            return false;
    }
    return paths->len || FAIL(error, "%s holds no .ll or .bc file.", path);
}

bool ir_input_add_all(struct ir *ir, const struct profile *profile, char *const *paths,
                      GError **error) {
    bool fine = ir_input_add_profile(ir, profile, !paths, error);
    for (; fine && paths && *paths; paths++)
        fine = ir_input_add_path(ir, *paths, error);
    return fine;
}
