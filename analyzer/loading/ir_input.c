#include "loading/ir_input.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "ir/bitcode.h"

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

static bool add_copy(struct ir *ir, const char *name, const void *text, size_t size,
                     GError **error) {
    return ir_add_text(ir, name, g_string_free(g_string_new_len(text, (gssize)size), false), size,
                       error);
}

bool ir_input_add_binaries(struct ir *ir, const struct profile *profile, GError **error) {
    g_autoptr(GPtrArray) binaries = symbolizer_list_binaries(profile->symbolizer);
    for (guint i = 0; i < binaries->len; i++)
        if (!bitcode_add_embedded(ir, binaries->pdata[i], error))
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
    if (bitcode_recognize(text, size))
        return bitcode_add(ir, name, text, size, error);
    if (size < SELFMAG || memcmp(text, ELFMAG, SELFMAG) != 0)
        return ir_add_text(ir, name, g_steal_pointer(&text), size, error);
    guint before = ir->modules->len;
    return bitcode_add_embedded(ir, path, error) &&
           (ir->modules->len > before || FAIL(error,
                                              "%s has no embedded bitcode. Give its .ll file; or, "
                                              "for C or C++, build it with clang -fembed-bitcode.",
                                              name));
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
    g_ptr_array_sort(paths, compare_texts);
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
