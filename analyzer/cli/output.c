#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "trace/family.h"

static bool fail_to_write(const char *path, GError **error) {
    return FAIL(error, "cannot write %s: %s. Name another place with -o.", path, g_strerror(errno));
}

bool output_init(struct output *output, const char *path, GError **error) {
    *output = (struct output){.path = g_strcmp0(path, "-") == 0 ? NULL : path};
    if (!output->path)
        return true;
    if (family_recognize(path))
        return FAIL(error, "%s is a trace. Name another file with -o.", path);
    bool is_special =
        g_file_test(path, G_FILE_TEST_EXISTS) &&
        (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || g_str_has_prefix(path, "/dev/"));
    output->draft = is_special ? NULL : g_strconcat(path, ".XXXXXX", NULL);
    int fd = is_special ? open(path, O_WRONLY) : g_mkstemp_full(output->draft, O_WRONLY, 0666);
    if (fd < 0) {
        g_clear_pointer(&output->draft, g_free);
        return fail_to_write(path, error);
    }
    (void)fflush(stdout);
    output->terminal = dup(STDOUT_FILENO);
    dup2(fd, STDOUT_FILENO);
    close(fd);
    return true;
}

bool output_deinit(struct output *output, bool keeps, GError **error) {
    if (!output->path)
        return keeps;
    bool is_whole = fflush(stdout) == 0 && !ferror(stdout);
    if (keeps && (!is_whole || (output->draft && g_rename(output->draft, output->path) != 0)))
        keeps = fail_to_write(output->path, error);
    if (!keeps && output->draft)
        g_unlink(output->draft);
    clearerr(stdout);
    dup2(output->terminal, STDOUT_FILENO);
    close(output->terminal);
    g_free(output->draft);
    return keeps;
}
