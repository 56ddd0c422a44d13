#include "trace/input.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#include "base/containers.h"
#include "trace/trace.h"

/* A file that is cut short gives what it has, and the reader of its content then says so. */
static int unpack(gzFile packed, const char *path, GError **error) {
    g_autofree char *name = NULL;
    int fd = g_file_open_tmp("alloctrace-XXXXXX", &name, error);
    if (fd < 0)
        return -1;
    g_unlink(name);
    char block[64 << 10];
    const char *problem = NULL;
    for (int size; !problem && (size = gzread(packed, block, sizeof block)) > 0;) {
        errno = ENOSPC;
        if (!trace_growth_is_plausible((uint64_t)gztell(packed), (uint64_t)gzoffset(packed)))
            problem = "it grows more than any trace does";
        else if (write(fd, block, (size_t)size) != size)
            problem = g_strerror(errno);
    }
    if (!problem)
        return fd;
    close(fd);
    g_set_error(error, ALLOCTRACE_ERROR, 0, "cannot unpack %s into %s: %s. Unpack it with gunzip.",
                path, g_get_tmp_dir(), problem);
    return -1;
}

static gzFile open_regular(const char *path) {
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? gzopen(path, "rbe") : NULL;
}

int input_open(const char *path, GError **error) {
    gzFile file = open_regular(path);
    bool is_packed = file && !gzdirect(file);
    int fd = is_packed ? unpack(file, path, error) : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && !is_packed)
        g_set_error(error, ALLOCTRACE_ERROR, 0, "cannot open %s: %s. %s", path, g_strerror(errno),
                    errno == ENOENT ? "Check the name; a traced program prints it at exit."
                                    : "A trace is private to the user who recorded it.");
    gzclose(file);
    return fd;
}

bool input_peek(const char *path, void *into, size_t size) {
    gzFile file = open_regular(path);
    bool is_whole = file && gzfread(into, size, 1, file) == 1;
    gzclose(file);
    return is_whole;
}

/* Says why a file that may be a trace cannot be read. Returns NULL for any other file. */
static char *problem_of(const char *path) {
    static const char *const endings[] = {".trace", ".trace.gz", ".trace.xz", ".trace.zst",
                                          ".trace.bz2"};
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return NULL;
    if (faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) != 0)
        return g_strdup_printf(
            "%s is left out, since it cannot be read: %s. A trace is private to "
            "the user who recorded it: read it as that user, or change its mode.",
            path, g_strerror(errno));
    char magic[sizeof TRACE_MAGIC] = "";
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (g_str_has_suffix(path, endings[i]) &&
            !(input_peek(path, magic, strlen("ALLOC")) && strcmp(magic, "ALLOC") == 0))
            return g_strdup_printf("%s is left out, since it is named like a trace and does not "
                                   "begin like one. Unpack it, copy it again, or move it away.",
                                   path);
    return NULL;
}

GPtrArray *input_problems_in(const char *folder, const char *prefix) {
    GPtrArray *problems = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        char *problem = name[0] != '.' && g_str_has_prefix(name, prefix) ? problem_of(path) : NULL;
        if (problem)
            g_ptr_array_add(problems, problem);
    }
    g_ptr_array_sort(problems, compare_texts);
    return problems;
}
