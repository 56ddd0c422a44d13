#include <errno.h>
#include <glib/gstdio.h>

#include "cli/session.h"
#include "views/json_writer.h"
#include "views/terminal.h"

static char *name, *prefix;

static const GOptionEntry options[] = {
    {"name", 0, 0, G_OPTION_ARG_FILENAME, &name, "Call the kernel this, and not alloctrace",
     "NAME"},
    {"prefix", 0, 0, G_OPTION_ARG_FILENAME, &prefix,
     "Install under DIR/share/jupyter, and not for the user", "DIR"},
    {0},
};

static bool check_python(char *python, GError **error) {
    int status = -1;
    g_spawn_sync(NULL, (char *[]){python, "-c", "import ipykernel", NULL}, NULL,
                 G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, NULL, NULL, &status, NULL);
    return status == 0 ||
           FAIL(error, "%s has no ipykernel. Run: %s -m pip install ipykernel", python, python);
}

static bool write_specification(const char *path, const char *python, GError **error) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *title = g_strdup_printf("Python (%s)", name ? name : "alloctrace");
    const char *const words[] = {
        self, "python", "-m", "ipykernel_launcher", "-f", "{connection_file}", "--ext=alloctrace"};
    struct json *json = &(struct json){yajl_gen_alloc(NULL)};
    yajl_gen_config(json->generator, yajl_gen_beautify, 1);
    json_object(json, NULL);
    json_array(json, "argv");
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        json_text(json, NULL, words[i]);
    json_end_array(json);
    json_text(json, "display_name", title);
    json_text(json, "language", "python");
    json_object(json, "env");
    json_text(json, "ALLOCTRACE_PYTHON", python);
    json_end_object(json);
    json_end_object(json);
    const unsigned char *text;
    size_t size;
    yajl_gen_get_buf(json->generator, &text, &size);
    bool written = g_file_set_contents(path, (const char *)text, (gssize)size, error);
    yajl_gen_free(json->generator);
    return written;
}

static bool install(char *python, GError **error) {
    if (name && (!*name || name[0] == '.' ||
                 name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-")]))
        return FAIL(error,
                    "--name: '%s' is no name for a kernel. Use letters, digits, '.', '_' and '-'.",
                    name);
    const char *chosen = g_getenv("JUPYTER_DATA_DIR");
    g_autofree char *data = prefix ? g_build_filename(prefix, "share/jupyter", NULL)
                            : chosen && *chosen
                                ? g_strdup(chosen)
                                : g_build_filename(g_get_user_data_dir(), "jupyter", NULL);
    g_autofree char *folder = g_build_filename(data, "kernels", name ? name : "alloctrace", NULL);
    g_autofree char *path = g_build_filename(folder, "kernel.json", NULL);
    if (!check_python(python, error))
        return false;
    if (g_mkdir_with_parents(folder, 0755) != 0)
        return FAIL(error, "cannot make %s: %s. Name another place with --prefix.", folder,
                    g_strerror(errno));
    if (!write_specification(path, python, error))
        return false;
    print(
        PLAIN,
        "%s starts %s under the tracer. Choose that kernel, and begin a cell with %%%%alloctrace.",
        path, python);
    newline();
    return true;
}

static int run(struct invocation *invocation, GError **error) {
    g_autofree char *python = session_find_python(error);
    return python && install(python, error) ? 0 : EXIT_ERROR;
}

const struct command kernel_command = {
    .name = "kernel",
    .arguments = "",
    .summary = "Install a Jupyter kernel that starts as alloctrace python does.",
    .examples = "  alloctrace kernel\n"
                "  alloctrace kernel --name numba-env --prefix .venv\n",
    .options = options,
    .run = run,
};
